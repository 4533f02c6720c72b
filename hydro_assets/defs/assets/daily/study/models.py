"""Assets that train, run, score and explain each variant of the study."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from hydro_assets.daily.basins import WARM_UP_DAYS, Basins
from hydro_assets.daily.presets import PRESETS
from hydro_assets.daily.study import ATTRIBUTED
from hydro_assets.defs.assets.daily.flows import (
    FLOWS_CODE,
    metric_rows,
    prediction_files,
)
from hydro_assets.defs.assets.daily.study.variants import (
    descriptors_of,
    gauge_sets_of,
    variant_of,
    variants_of,
    with_inputs,
)
from hydro_assets.defs.assets.daily.training import (
    MODEL_CODE,
    TRAINING_DATA,
    TRAINING_SETTINGS,
    subgroups_of_e,
    training_basins,
    validation_for_search,
)
from hydro_assets.defs.assets.daily.years import (
    scored_and_warm_up_years,
    scored_years,
)
from hydro_assets.defs.build import Build, days_of
from hydro_assets.defs.step import Grain, step
from hydro_assets.project.settings import Region
from hydro_assets.store.manifest import Manifest, Summary
from hydro_assets.store.store import Draft

if TYPE_CHECKING:
    from hydro_assets.daily.model import DailyModel

_VARIANT_CODE = (
    *MODEL_CODE,
    "daily.study",
    "daily.extra_inputs",
    "defs.assets.daily.study.variants",
)


def _load(build: Build, manifest: Manifest, number: int) -> DailyModel:
    from hydro_assets.daily.model import DailyModel

    files = build.store.files(manifest, f"^{number}/")
    return DailyModel.from_files({name.split("/")[1]: data for name, data in files.items()})


_SHARED_INPUTS = dict.fromkeys(("catchment_descriptors", "basin_sets", "anthropogenic_inputs"))


@step(
    Grain.REGION_VARIANT,
    "study",
    keys=variants_of,
    kinds=("pytorch",),
    inputs={**TRAINING_DATA, **_SHARED_INPUTS, "study_sets": None},
    settings=TRAINING_SETTINGS,
    code=_VARIANT_CODE,
    fitted=True,
)
def study_models(build: Build) -> Draft:
    """One variant's LSTMs: an ensemble from scratch for each subgroup, numbered in name order."""
    from hydro_assets.daily.search import train_groups

    variant, settings = variant_of(build), build.project.settings
    if variant.name == "A_ca" and not build.inputs["anthropogenic_inputs"]:
        return Draft([], {"subgroups": 0})
    plain = build.once_for_region(training_basins)
    basins = Basins(descriptors_of(build), with_inputs(build, plain.forcing), plain.runoff_mm)
    if validation := validation_for_search(build, basins.descriptors):
        validation = replace(validation, forcing=with_inputs(build, validation.forcing))
    fitted = train_groups(
        [basins.only(trained_on) for trained_on, _ in gauge_sets_of(build)],
        PRESETS[settings.preset],
        settings.seed + variant.seed_offset,
        build.training_monitor,
        validation,
        variant.gauged,
    )
    files = [
        (f"{number}/{name}", data)
        for number, each in enumerate(fitted)
        for name, data in each.model.to_files().items()
    ]
    sizes = (
        f"{e.model.about.preset.hidden_size} x {e.model.about.preset.sequence_days}" for e in fitted
    )
    return Draft(files, {"subgroups": len(fitted), "hidden size x sequence": ", ".join(sizes)})


@step(
    Grain.REGION_VARIANT,
    "study",
    keys=variants_of,
    inputs={
        **_SHARED_INPUTS,
        "study_sets": None,
        "study_models": None,
        "reanalysis_forcing": scored_and_warm_up_years,
    },
    settings=("validate", "test", "seed"),
    code=(*_VARIANT_CODE, "evaluation.tables", FLOWS_CODE),
    schema="predictions",
    table="predictions",
)
def study_predictions(build: Build) -> Draft:
    """One variant's simulated flow in mm/day."""
    descriptors, periods = descriptors_of(build), build.region.split.scored

    def files(manifest: Manifest) -> Iterator[tuple[str, pd.DataFrame]]:
        forcings = build.once_for_region(
            lambda _: {
                name: build.forcing(each.extended_back(WARM_UP_DAYS))
                for name, each in periods.items()
            }
        )
        for name, period in periods.items():
            forcing = with_inputs(build, forcings[name])
            flow_mm = pd.concat(
                _load(build, manifest, number).simulate(
                    forcing, descriptors.loc[gauges], days_of(period)
                )
                for number, (_, gauges) in enumerate(gauge_sets_of(build))
            )
            yield from prediction_files(build, flow_mm.sort_index(), build.partition.key, name)

    parts = (part for manifest in build.inputs["study_models"] for part in files(manifest))
    return Draft(parts, {"gauges": len(descriptors)})


@step(
    Grain.REGION_VARIANT,
    "study",
    keys=variants_of,
    inputs={
        "study_predictions": None,
        "raw_gauges": scored_years,
        "catchment_descriptors": None,
    },
    settings=("validate", "test"),
    code=("evaluation", "catchments.runoff", FLOWS_CODE),
    schema="metrics",
    table="metrics",
)
def study_metrics(build: Build) -> Draft:
    """One variant's scores at each gauge."""
    if not build.inputs["study_predictions"]:
        return Draft([], {"dagster/row_count": 0})
    table = metric_rows(build, [build.partition.key], "study_predictions")
    medians = table.query("metric == 'nse'").groupby("period")["value"].median().dropna()
    summary: Summary = {f"median {period} NSE": round(nse, 4) for period, nse in medians.items()}
    return Draft([("metrics", table)], summary | {"dagster/row_count": len(table)})


def _test_and_warm_up_years(region: Region) -> range:
    return region.test.extended_back(WARM_UP_DAYS).water_years


@step(
    Grain.REGION,
    "study",
    inputs={**_SHARED_INPUTS, "study_models": None, "reanalysis_forcing": _test_and_warm_up_years},
    settings=("test", "seed"),
    code=(*_VARIANT_CODE, "daily.attribution"),
    schema="attributions",
    table="attributions",
    fitted=True,
)
def attributions(build: Build) -> Draft:
    """SHAP values of the E_ca models on test days, by gauge, input and lag."""
    from hydro_assets.daily.attribution import attribute

    [manifest] = [m for m in build.inputs["study_models"] if m.partition.endswith(f"/{ATTRIBUTED}")]
    descriptors, period, seed = (
        descriptors_of(build),
        build.region.test,
        build.project.settings.seed,
    )
    forcing = with_inputs(build, build.forcing(period.extended_back(WARM_UP_DAYS)))
    gauge_sets = gauge_sets_of(build)
    monitors = build.training_monitor.shares(len(gauge_sets))
    tables = []
    for number, (_, gauges) in enumerate(gauge_sets):
        model, progress = _load(build, manifest, number), monitors[number].progress
        tables.append(
            attribute(model, forcing, descriptors.loc[gauges], days_of(period), seed, progress)
        )
    table = pd.concat(tables, ignore_index=True)
    table.insert(0, "subgroup", table["gauge_id"].map(subgroups_of_e(build)))
    summary: Summary = {
        "gauges": table["gauge_id"].nunique(),
        "leading input": str(table.groupby("input")["shap_mm_per_day"].sum().idxmax()),
        "worst additivity error": f"{table['additivity_error'].max():.1%}",
    }
    return Draft([("attributions", build.labelled(table))], summary)
