"""Assets that train the forecasting models, choose which serve, and score them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd
import xarray as xr

from hydro_assets.catchments.descriptors import usable
from hydro_assets.catchments.runoff import runoff_mm_per_day
from hydro_assets.daily.basins import WARM_UP_DAYS, Basins
from hydro_assets.daily.forecasting import registry
from hydro_assets.daily.forecasting.registry import MODELS, REFITS, REGISTRY, Entry
from hydro_assets.daily.forecasting.weather import MEMBER_COUNT
from hydro_assets.defs.assets.daily.flows import (
    FLOWS_CODE,
    labels_for,
)
from hydro_assets.defs.assets.daily.training import (
    MODEL_CODE,
    TRAINING_DATA,
    TRAINING_SETTINGS,
    load_model,
    model_draft,
    subgroup_basins,
    subgroup_keys,
    training_basins,
)
from hydro_assets.defs.assets.daily.years import (
    scored_years,
)
from hydro_assets.defs.build import Build, days_of, water_year_of
from hydro_assets.defs.step import Grain, Inputs, step
from hydro_assets.errors import HydroError
from hydro_assets.periods import Period
from hydro_assets.project.settings import Region
from hydro_assets.store.content import decode_table, encode
from hydro_assets.store.manifest import Manifest, Summary
from hydro_assets.store.store import DamagedStoreError, Draft, Store

if TYPE_CHECKING:
    from hydro_assets.daily.forecasting.forecaster import Forecaster

FORECAST_CODE = (*MODEL_CODE, "daily.forecasting", "daily.climatology")
_METRICS_PART = "forecast_metrics"


def load_forecaster(store: Store, manifest: Manifest) -> Forecaster:
    from hydro_assets.daily.forecasting.forecaster import Forecaster

    return Forecaster.from_files(store.files(manifest))


def subgroup_of(manifest: Manifest) -> str:
    return manifest.partition.rpartition("/E_")[2]


def _with_earlier_years(period: Period) -> Period:
    return Period.of_water_years(period.water_years[0] - MEMBER_COUNT - 1, period.water_years[-1])


def _calibration_years(region: Region) -> list[int]:
    return [
        *_with_earlier_years(region.validation).water_years,
        *region.train.extended_back(WARM_UP_DAYS).water_years,
    ]


def _trusted_mm(
    build: Build, descriptors: pd.DataFrame, period: Period, approved_only: bool = False
) -> pd.DataFrame:
    from hydro_assets.daily.forecasting.issue import trusted

    rows = trusted(build.observations(period, "approved", "qualifier"))
    if approved_only:
        rows = rows[rows["approved"].astype("boolean").fillna(True)]
    return runoff_mm_per_day(rows, descriptors["area_km2"], days_of(period))


def _validation_data(build: Build) -> tuple[xr.Dataset, pd.DataFrame]:
    period = build.region.validation
    descriptors = usable(build.by_gauge("catchment_descriptors"))
    return build.forcing(_with_earlier_years(period)), _trusted_mm(build, descriptors, period)


@step(
    Grain.REGION,
    "forecasting",
    kinds=("pytorch",),
    inputs={**TRAINING_DATA, "pooled_model": None},
    settings=TRAINING_SETTINGS,
    code=MODEL_CODE,
    fitted=True,
)
def pooled_forecast_model(build: Build) -> Draft:
    """The pooled LSTMs, trained further with the last observed flow as an input, and gaps in it."""
    pooled = load_model(build, build.inputs["pooled_model"][0])
    seed = build.project.settings.seed
    return model_draft(pooled.with_flow_input(training_basins(build), seed, build.training_monitor))


@step(
    Grain.REGION_SUBGROUP,
    "forecasting",
    keys=subgroup_keys,
    kinds=("pytorch",),
    inputs={
        "raw_gauges": lambda region: [*region.train.water_years, *region.validation.water_years],
        "reanalysis_forcing": _calibration_years,
        **dict.fromkeys(("catchment_descriptors", "basin_sets", "pooled_forecast_model")),
    },
    settings=(*TRAINING_SETTINGS, "validate"),
    code=FORECAST_CODE,
    fitted=True,
)
def forecast_models(build: Build) -> Draft:
    """A subgroup's forecasting LSTMs, with their quantiles calibrated on the validation period."""
    from hydro_assets.daily.forecasting.forecaster import Forecaster

    if (basins := subgroup_basins(build)) is None:
        return Draft([], {"basins": 0})
    pooled = load_model(build, build.inputs["pooled_forecast_model"][0])
    model = pooled.fine_tune(basins, build.project.settings.seed, build.training_monitor)
    forecaster, nse = Forecaster.calibrate(model, basins, *build.once_for_region(_validation_data))
    summary: Summary = {"basins": len(basins.descriptors), "validation NSE": str(nse)}
    return Draft(forecaster.to_parts(), summary)


@step(
    Grain.REGION_SUBGROUP,
    "forecasting",
    keys=subgroup_keys,
    kinds=("pytorch",),
    is_wanted=lambda settings: settings.forecast.refit,
    inputs=dict.fromkeys(("raw_gauges", "reanalysis_forcing", MODELS)),
    settings=("seed",),
    code=FORECAST_CODE,
    fitted=True,
)
def refitted_models(build: Build) -> Draft:
    """The same, trained further on every approved flow. They serve, and are never scored."""
    if not build.inputs[MODELS]:
        return Draft([], {"basins": 0})
    twin = load_forecaster(build.store, build.inputs[MODELS][0])
    years = list(map(water_year_of, build.inputs["reanalysis_forcing"]))
    record = Period.of_water_years(min(years), max(years))
    runoff_mm = _trusted_mm(build, twin.descriptors, record, approved_only=True)
    basins = Basins(twin.descriptors, build.forcing(record), runoff_mm)
    model = twin.model.fine_tune(basins, build.project.settings.seed, build.training_monitor)
    summary: Summary = {
        "days of flow": basins.observed_days,
        "held-out twin": build.inputs[MODELS][0].version,
    }
    return Draft(replace(twin, model=model).to_parts(), summary)


def _periods_of(manifest: Manifest) -> list[Period]:
    return [Period.parse(manifest.recipe.settings[name]) for name in ("train", "validate")]


@step(
    Grain.REGION,
    "forecasting",
    inputs={
        **dict.fromkeys((MODELS, REFITS, "catchment_descriptors")),
        "raw_gauges": lambda region: region.validation.water_years,
        "reanalysis_forcing": lambda region: _with_earlier_years(region.validation).water_years,
    },
    settings=("validate", "test"),
    code=FORECAST_CODE,
    table=REGISTRY,
    fitted=True,
)
def model_registry(build: Build) -> Draft:
    """The version that serves each subgroup. A new one takes over if no worse on validation."""
    store, region = build.store, build.partition.region
    before, served = registry.entries(store, store.current(REGISTRY, region)), {}
    refits = {subgroup_of(each): each.version for each in build.inputs[REFITS]}
    for challenger in build.inputs[MODELS]:
        name = subgroup_of(challenger)

        def judge(entry: Entry, challenger: Manifest = challenger) -> float | str:
            return _validation_nse(
                build, registry.serving_manifest(store, region, entry, held_out=True), challenger
            )

        entry = registry.challenged(name, before.get(name), challenger, judge)
        if entry.version == challenger.version or not refits:
            entry = replace(entry, refit_version=refits.get(name, ""))
        served[name] = entry
    return registry.as_draft(store, region, served)


def _validation_nse(build: Build, incumbent: Manifest, challenger: Manifest) -> float | str:
    """Or why the two cannot be compared."""
    train, validation = _periods_of(incumbent)
    if train.overlap(build.region.validation) or any(
        each.overlap(build.region.test) for each in (train, validation)
    ):
        return "was fitted on days that are now held out"
    try:
        old, new = (load_forecaster(build.store, each) for each in (incumbent, challenger))
    except DamagedStoreError:
        return "is damaged"
    if not old.descriptors["area_km2"].equals(new.descriptors["area_km2"]):
        return "served other gauges, or other areas"
    if old.model.about.inputs.forcing_names != new.model.about.inputs.forcing_names:
        return "used other forcing"
    return old.validation_nse(*build.once_for_region(_validation_data))


def serving_models(store: Store, inputs: Inputs, *, held_out: bool = False) -> Inputs:
    """The inputs, with the models that their registry names."""
    chosen = {name: manifests for name, manifests in inputs.items() if name not in (MODELS, REFITS)}
    for manifest in inputs.get(REGISTRY, []):
        for entry in registry.entries(store, manifest).values():
            model = registry.serving_manifest(store, manifest.partition, entry, held_out=held_out)
            chosen.setdefault(model.asset, []).append(model)
    return chosen


@step(
    Grain.REGION,
    "forecasting",
    inputs={
        **dict.fromkeys((REGISTRY, MODELS)),
        "raw_gauges": scored_years,
        "reanalysis_forcing": lambda region: [
            year
            for each in region.split.scored.values()
            for year in _with_earlier_years(each).water_years
        ],
    },
    narrow=lambda store, _, inputs: serving_models(store, inputs, held_out=True),
    settings=("validate", "test"),
    code=(*FORECAST_CODE, "evaluation", FLOWS_CODE),
    schema="predictions",
    table="predictions",
)
def forecast_predictions(build: Build) -> Draft:
    """The serving models' forecasts and hindcasts over the validation and test periods."""
    from hydro_assets.daily.forecasting.backtest import backtest

    for manifest in build.inputs[MODELS]:
        if any(each.overlap(build.region.test) for each in _periods_of(manifest)):
            name = subgroup_of(manifest)
            raise HydroError(
                f"The pinned {name} model was fitted on days of the test period, so it cannot be "
                f"scored. Move the period, or pin another: see `hydro models`."
            )
    forecasters = {
        subgroup_of(each): load_forecaster(build.store, each) for each in build.inputs[MODELS]
    }

    def parts() -> Iterator[tuple[str, pd.DataFrame | bytes]]:
        scores = []
        for period_name, period in build.region.split.scored.items():
            forcing = build.forcing(_with_earlier_years(period))
            labels = labels_for(build, "", period_name)
            for subgroup, forecaster in forecasters.items():
                observed_mm = build.runoff_mm(forecaster.descriptors, period)
                trusted_mm = _trusted_mm(build, forecaster.descriptors, period)
                for name, rows, metric_rows in backtest(
                    forecaster, forcing, observed_mm, trusted_mm, labels
                ):
                    scores.append(metric_rows)
                    yield f"{name}-{period_name}-{subgroup}", rows
        # CRPS needs quantiles that the table does not keep, so the scores are made here.
        [data] = encode(_METRICS_PART, pd.concat(scores, ignore_index=True)).values()
        yield _METRICS_PART, data

    return Draft(parts(), {"subgroups": ", ".join(forecasters)})


@step(
    Grain.REGION,
    "forecasting",
    inputs={"forecast_predictions": None},
    schema="metrics",
    table="metrics",
)
def forecast_metrics(build: Build) -> Draft:
    """NSE, KGE, RMSE, bias, CRPS and the 90% band's coverage, by model, gauge and lead."""
    [manifest] = build.inputs["forecast_predictions"]
    [data] = build.store.files(manifest, f"^{_METRICS_PART}$").values()
    table = decode_table(data).to_pandas().astype({"lead_hours": "Int32"})
    nse = table.query("period == 'test' and metric == 'nse' and lead_hours in (24, 168)")
    summary: Summary = {"dagster/row_count": len(table)}
    for (kind, model, hours), values in nse.groupby(["kind", "model", "lead_hours"])["value"]:
        if values.count():
            summary[f"median test NSE of {model}'s {kind} at {hours} h"] = round(values.median(), 4)
    return Draft([("metrics", table)], summary)
