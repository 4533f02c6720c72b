"""Assets that give the study its slow inputs and its groupings."""

from typing import TYPE_CHECKING

import pandas as pd

from hydro_assets.catchments import groupings
from hydro_assets.catchments.descriptors import usable
from hydro_assets.daily.candidates import POOLED
from hydro_assets.defs.assets.daily.study.variants import variant_of, variants_of
from hydro_assets.defs.build import Build
from hydro_assets.defs.step import Grain, SourceFiles, step
from hydro_assets.downloads import surface
from hydro_assets.downloads.mirror import Mirror
from hydro_assets.errors import HydroError
from hydro_assets.sources import user_tables
from hydro_assets.store import sql
from hydro_assets.store.manifest import Summary
from hydro_assets.store.store import Draft

if TYPE_CHECKING:
    pass

# What a grouping in SQL may read: nothing here has seen the test period.
_GROUPING_TABLES = {"catchment_descriptors": "catchment_descriptors", "basin_classes": "basin_sets"}


def _slow_input_files(mirror: Mirror) -> SourceFiles:
    region, paths = mirror.region, []
    if region.anthropogenic:
        paths.append(mirror.project.path(region.anthropogenic))
    if region.yearly_rasters:
        mirror.require(surface.YEARLY_RASTERS, surface.yearly_wanted(mirror))
        paths.append(mirror.folder / "yearly.parquet")
    return SourceFiles(", ".join(map(str, paths)), {path.name: path for path in paths}, [])


@step(
    Grain.REGION,
    "study",
    inputs={"catchment_descriptors": None},
    code=("sources",),
    source=_slow_input_files,
    downloads=(surface.YEARLY_RASTERS,),
    schema="slow_inputs",
    table="anthropogenic_inputs",
    fitted=True,
)
def anthropogenic_inputs(build: Build) -> Draft:
    """Yearly and monthly climate and human inputs for each basin, from a table or rasters."""
    if not (paths := _slow_input_files(build.mirror).files.values()):
        return Draft([], {"dagster/row_count": 0})
    gauge_ids = list(usable(build.by_gauge("catchment_descriptors")).index)
    tables = [user_tables.read_slow_inputs(path, gauge_ids) for path in paths]
    if len(tables) > 1 and (both := set(tables[0]["variable"]) & set(tables[1]["variable"])):
        raise HydroError(f"`anthropogenic` and `yearly_rasters` both give {min(both)}. Rename one.")
    rows = pd.concat(tables, ignore_index=True)
    summary: Summary = {
        "dagster/row_count": len(rows),
        "variables": ", ".join(rows["variable"].unique()),
    }
    return Draft([("inputs", build.labelled(rows))], summary)


def _grouping_files(mirror: Mirror) -> SourceFiles:
    project = mirror.project
    assert project.settings.study
    paths = {name: project.path(path) for name, path in project.settings.study.groupings.items()}
    return SourceFiles(str(project.root), paths, [])


@step(
    Grain.REGION_VARIANT,
    "study",
    keys=variants_of,
    inputs=dict.fromkeys(("catchment_descriptors", "basin_sets", "metrics")),
    settings=("seed", "water_balance_thresholds", "ungauged_folds"),
    code=("catchments", "sources", "store.sql", "defs.assets.daily.study.variants"),
    source=_grouping_files,
    schema="basin_classes",
    table="basin_classes",
    fitted=True,
)
def study_sets(build: Build) -> Draft:
    """Each basin's subgroup in one experiment. Empty for variants of A and E."""
    experiment = variant_of(build).experiment
    if experiment in ("A", "E"):
        return Draft([], {"classes": f"those of experiment {experiment}, in basin_sets"})
    subgroups = _grouped(build, experiment, usable(build.by_gauge("catchment_descriptors")))
    table = subgroups.rename("subgroup").reset_index()
    table.insert(0, "experiment", experiment)
    counts: Summary = {f"{name} basins": int(n) for name, n in subgroups.value_counts().items()}
    return Draft([("classes", build.labelled(table))], counts)


def _grouped(build: Build, experiment: str, descriptors: pd.DataFrame) -> pd.Series[str]:
    study = build.project.settings.study
    seed = build.project.settings.seed
    gauge_ids = descriptors.index
    assert study
    match experiment:
        case "C":
            query = f"model == '{POOLED}' and period == 'validation' and metric == 'nse'"
            return groupings.by_skill(
                build.by_gauge("metrics").query(query)["value"].loc[gauge_ids]
            )
        case "D":
            return groupings.by_water_balance(descriptors, study.water_balance_thresholds)
        case "F":
            return groupings.ephemeral_then_water_balance(
                descriptors, study.water_balance_thresholds
            )
        case "ungauged":
            if len(gauge_ids) < 2:
                raise HydroError("Ungauged skill needs two basins or more. Set ungauged_folds = 0.")
            return groupings.in_folds(gauge_ids, study.ungauged_folds, seed)
        case _ if experiment not in study.groupings:
            return groupings.at_random(gauge_ids, seed, repeat=int(experiment.removeprefix("B")))

    path = build.project.path(study.groupings[experiment])
    if path.suffix.lower() != ".sql":
        return user_tables.subgroups_from(user_tables.read_grouping(path), gauge_ids, path)
    model = sql.read_model(path)
    if model.fault or not set(model.tables) <= set(_GROUPING_TABLES):
        fault = model.fault or f"may read only {' and '.join(_GROUPING_TABLES)}."
        raise HydroError(f"{path} {fault}")
    files = {t: build.store.parquet_addresses(build.inputs[a]) for t, a in _GROUPING_TABLES.items()}
    return user_tables.subgroups_from(sql.run_model(model, files), gauge_ids, path)
