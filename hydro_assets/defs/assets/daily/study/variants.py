"""The basins and inputs of the variant that is being made."""

from typing import TYPE_CHECKING

import pandas as pd
import xarray as xr

from hydro_assets.catchments.descriptors import usable
from hydro_assets.daily.study import ATTRIBUTED, Variant, study_variants
from hydro_assets.defs.assets.daily.training import subgroups_of_e
from hydro_assets.defs.build import Build
from hydro_assets.project.settings import Settings

if TYPE_CHECKING:
    pass


def variants_of(settings: Settings) -> dict[str, Variant]:
    study = settings.study
    assert study
    variants = study_variants(
        [*dict.fromkeys(study.experiments), *study.groupings],
        study.random_repeats,
        has_slow_inputs=any(
            region.anthropogenic or region.yearly_rasters for region in settings.regions.values()
        ),
        ungauged=bool(study.ungauged_folds),
    )
    return {variant.name: variant for variant in variants}


def variant_of(build: Build) -> Variant:
    return variants_of(build.project.settings)[build.partition.key or ATTRIBUTED]


def gauge_sets_of(build: Build) -> list[tuple[pd.Index, pd.Index]]:
    variant = variant_of(build)
    classes = build.by_gauge("basin_sets" if variant.experiment in ("A", "E") else "study_sets")
    subgroups = classes.loc[classes["experiment"] == variant.experiment, "subgroup"]
    gauge_sets = list(variant.gauge_sets(subgroups).values())
    if (without_flow := descriptors_of(build).index.difference(subgroups.index)).size:
        gauge_sets.append((subgroups.index, without_flow))
    return gauge_sets


def descriptors_of(build: Build) -> pd.DataFrame:
    descriptors, variant = build.by_gauge("catchment_descriptors"), variant_of(build)
    if not variant.gauged:  # it also serves the basins that have forcing but too little flow
        return descriptors.dropna(subset="precipitation_mm_per_day")
    return variant.descriptors(usable(descriptors), subgroups_of_e(build))


def with_inputs(build: Build, forcing: xr.Dataset) -> xr.Dataset:
    slow_inputs = (
        build.table("anthropogenic_inputs") if build.inputs["anthropogenic_inputs"] else None
    )
    on_gauges = forcing.sel(gauge_id=list(descriptors_of(build).index))
    return variant_of(build).forcing(on_gauges, slow_inputs, build.project.settings.seed)
