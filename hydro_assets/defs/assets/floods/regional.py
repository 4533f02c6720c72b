"""Assets that train and judge the regional models, and estimate floods where there is no gauge."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from hydro_assets.defs.assets.floods.shared import (
    files_of,
    flood_step,
    stored_catchments,
    stored_fit,
    stored_headings,
    stored_model,
    stored_paper_model,
)
from hydro_assets.defs.build import Build
from hydro_assets.errors import HydroError
from hydro_assets.floods.regional.gauged import FEWEST_GAUGES, MOST_GAUGES, Gauged
from hydro_assets.floods.regional.presets import PRESETS, Effort
from hydro_assets.quality.catchment_columns import KOPPEN
from hydro_assets.sources.descriptor_tables import DescriptorTable
from hydro_assets.store.content import Part
from hydro_assets.store.store import Draft

TRAINING = dict.fromkeys(("flood_screening", "flood_fits", "flood_descriptors"))
MODELS = dict.fromkeys(("flood_model", "flood_paper_model"))
_CODE = ("floods.regional", "floods.at_site.pearson", "learning.scaling")
_training_step = partial(flood_step, code=_CODE, fitted=True)


def _gauged(build: Build) -> Gauged:
    gauges = build.table("flood_screening")
    used = gauges.loc[gauges["is_used"], "gauge_id"]
    if len(used) > MOST_GAUGES:
        raise HydroError(f"A region trains on at most {MOST_GAUGES:,} gauges. Split it in two.")
    return Gauged.join(stored_catchments(build).loc[used], stored_fit(build).quantiles)


def _usable_count(build: Build) -> int:
    return int(build.table("flood_screening")["is_used"].sum())


def _effort_and_seed(build: Build) -> tuple[Effort, int]:
    return PRESETS[build.project.settings.preset], build.project.settings.seed


@_training_step(kinds=("pytorch", "xgboost"), inputs=TRAINING, settings=("preset", "seed"))
def flood_model(build: Build) -> Draft:
    """The `selected` blend of a Gaussian process, XGBoost, networks and log-linear regression."""
    from hydro_assets.floods.regional.model import RegionalModel
    from hydro_assets.floods.regional.training import on_cores

    if (count := _usable_count(build)) < FEWEST_GAUGES:
        why = f"{count} gauges pass screening, and it takes {FEWEST_GAUGES}"
        return Draft([], notes=[f"There is no regional model, and so no ungauged estimate: {why}."])
    train = partial(RegionalModel.train, _gauged(build), *_effort_and_seed(build))
    ((model, left_out),) = on_cores([train], build.listener.progress)
    weights = {f"weight of {name}": round(each, 2) for name, each in model.member_weights.items()}
    return Draft([*model.to_files().items(), ("left_out", left_out)], dict(weights))


@_training_step(
    kinds=("pytorch",), inputs=TRAINING, settings=("preset", "seed", "fewest_region_gauges")
)
def flood_paper_model(build: Build) -> Draft:
    """The paper's networks, trained on three quarters of the gauges."""
    from hydro_assets.floods.regional.paper.model import PaperModel
    from hydro_assets.floods.regional.validation import random_quarter

    if _usable_count(build) < FEWEST_GAUGES:
        return Draft([])
    gauged, (effort, seed) = _gauged(build), _effort_and_seed(build)
    training = gauged.without(random_quarter(len(gauged), seed))
    model = PaperModel.train(
        training, effort, seed, build.place.fewest_region_gauges, build.listener.progress
    )
    return Draft(model.to_files().items(), {"networks": len(model.fits)})


@_training_step(
    inputs={**TRAINING, "flood_paper_model": None},
    settings=("preset", "seed"),
    schema="flood_validation",
    table="flood_validation",
)
def flood_validation(build: Build) -> Draft:
    """Estimates at gauges that the models did not see: a random quarter, and blocks of the map."""
    from hydro_assets.floods.regional import validation
    from hydro_assets.floods.regional.training import as_if_ungauged, on_cores

    if not build.inputs["flood_paper_model"]:
        return Draft([])
    gauged, (effort, seed) = _gauged(build), _effort_and_seed(build)
    quarter = validation.random_quarter(len(gauged), seed)
    folds = [quarter, *validation.spatial_folds(gauged.catchments, seed)]
    jobs = [partial(as_if_ungauged, gauged, rows, effort, seed) for rows in folds]
    random, *spatial = on_cores(jobs, build.listener.progress)
    paper = stored_paper_model(build).estimate(gauged.catchments.iloc[quarter])
    schemes = [validation.RANDOM] * 2 + [validation.SPATIAL] * len(spatial)
    tables = [validation.beside_at_site(each, gauged) for each in (random, paper, *spatial)]
    rows = pd.concat(tables, keys=schemes, names=["scheme"]).reset_index("scheme")
    rows[KOPPEN] = rows["catchment_id"].map(gauged.catchments[KOPPEN])
    notes = [] if spatial else ["With no coordinates, there is no spatial cross-validation."]
    return Draft([("estimates", build.labelled(rows))], notes=notes)


@flood_step(
    inputs=dict.fromkeys(("flood_validation", "flood_descriptors")),
    code=_CODE,
    table="flood_scores",
)
def flood_scores(build: Build) -> Draft:
    """Each model's errors, its intervals' coverage, and Moran's I of its errors."""
    from hydro_assets.floods.regional.validation import scores_with_clustering

    if not build.inputs["flood_validation"]:
        return Draft([])
    table = scores_with_clustering(build.table("flood_validation"), stored_catchments(build))
    return Draft([("scores", build.labelled(table))])


@flood_step(
    inputs={**MODELS, "flood_screening": None, "flood_descriptors": None},
    source=files_of("descriptors", "ungauged"),
    code=(*_CODE, "catchments.snow", "sources"),
    schema="flood_quantiles",
    table="flood_quantiles",
)
def flood_estimates(build: Build) -> Draft:
    """Floods at ungauged catchments, and at each gauge as if it were ungauged."""
    from hydro_assets.floods.regional.estimates import Tally, estimates

    if not build.inputs["flood_model"]:
        return Draft([])
    place, path, gauges = build.place, build.project.path, build.table("flood_screening")
    trained_on, left_out = gauges[gauges["is_used"]], build.table("flood_model", part="left_out")
    taken: set[str] = set()

    def blocks() -> Iterator[pd.DataFrame]:
        ids, like = pd.Index(trained_on["gauge_id"]), stored_headings(build)
        if place.ungauged:  # its ids are its own, even where one is also a gauge's
            for block in DescriptorTable(path(place.ungauged), like=like).blocks():
                taken.update(ids.intersection(block.index))
                yield block
        elif place.descriptors:
            table = DescriptorTable(path(place.descriptors), gauges["gauge_id"].tolist(), like=like)
            yield from (block[~block.index.isin(ids)] for block in table.blocks())
        else:
            yield stored_catchments(build).drop(ids)

    def tables(tally: Tally) -> Iterator[pd.DataFrame]:
        yield from estimates(blocks(), stored_model(build), stored_paper_model(build), tally)
        yield left_out[~left_out["catchment_id"].isin(taken)]
        draft.summary |= {"catchments": tally.estimated, "outside range": tally.cautions.total()}
        draft.notes += tally.notes

    is_daily_mean = bool(trained_on["is_daily_mean"].any())
    parts: Iterator[tuple[str, Part]] = (
        (f"estimates_{number:04}", build.labelled(rows.assign(is_daily_mean=is_daily_mean)))
        for number, rows in enumerate(filter(len, tables(Tally())))
    )
    draft = Draft(parts)
    return draft
