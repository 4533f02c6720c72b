"""What the assets that train LSTMs share: their inputs, their basins and their stored models."""

from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from hydro_assets.catchments.classes import SUBGROUPS
from hydro_assets.catchments.descriptors import usable
from hydro_assets.daily.basins import WARM_UP_DAYS, Basins
from hydro_assets.defs.assets.daily.years import training_years
from hydro_assets.defs.build import Build
from hydro_assets.defs.step import Step, WaterYears
from hydro_assets.project.settings import Region, Settings
from hydro_assets.reports.thumbnails import learning_curve_png
from hydro_assets.store.content import Attachment
from hydro_assets.store.manifest import Manifest, Summary
from hydro_assets.store.store import Draft

if TYPE_CHECKING:
    from hydro_assets.daily.model import DailyModel
    from hydro_assets.daily.search import Validation

MODEL_CODE = (
    *("learning", "catchments.runoff", "catchments.snow", "catchments.evaporation"),
    *("daily.basins", "daily.features", "daily.inputs", "daily.model"),
    *("daily.presets", "daily.search", "defs.assets.daily.training"),
)
TRAINING_SETTINGS = ("train", "preset", "seed", "grid_search")
_FEW_BASINS = 5


def _training_and_warm_up_years(region: Region) -> range:
    return region.train.extended_back(WARM_UP_DAYS).water_years


TRAINING_DATA: dict[str, WaterYears | None] = {
    "raw_gauges": training_years,
    "reanalysis_forcing": _training_and_warm_up_years,
    "catchment_descriptors": None,
}


def subgroup_keys(_: Settings) -> list[str]:
    return [f"E_{subgroup}" for subgroup in SUBGROUPS]


def with_validation_data(declared: Step) -> Step:
    """A grid search makes the assets that train from scratch depend on the validation period."""
    if declared.name not in ("pooled_model", "subgroup_models", "study_models"):
        return declared

    def years(warm_up_days: int) -> WaterYears:
        return lambda region: [
            year
            for period in (region.train, region.validation)
            for year in period.extended_back(warm_up_days).water_years
        ]

    inputs = {**declared.inputs, "raw_gauges": years(0), "reanalysis_forcing": years(WARM_UP_DAYS)}
    return replace(declared, inputs=inputs, settings=(*declared.settings, "validate"))


def validation_for_search(build: Build, descriptors: pd.DataFrame) -> Validation | None:
    from hydro_assets.daily.search import Validation

    if not build.project.settings.searches_grid:
        return None
    period = build.region.validation
    return Validation(
        build.forcing(period.extended_back(WARM_UP_DAYS)), build.runoff_mm(descriptors, period)
    )


def subgroups_of_e(build: Build) -> pd.Series[str]:
    classes = build.by_gauge("basin_sets")
    return classes.loc[classes["experiment"] == "E", "subgroup"]


def load_model(build: Build, manifest: Manifest) -> DailyModel:
    from hydro_assets.daily.model import DailyModel

    return DailyModel.from_files(build.store.files(manifest))


def training_basins(build: Build) -> Basins:
    descriptors, train = usable(build.by_gauge("catchment_descriptors")), build.region.train
    forcing = build.forcing(train.extended_back(WARM_UP_DAYS))
    return Basins(descriptors, forcing, build.runoff_mm(descriptors, train))


def subgroup_basins(build: Build) -> Basins | None:
    subgroups = subgroups_of_e(build)
    gauge_ids = subgroups.index[subgroups == build.partition.key.removeprefix("E_")]
    if gauge_ids.empty:
        return None
    return build.once_for_region(training_basins).only(gauge_ids)


def model_draft(model: DailyModel) -> Draft:
    summary: Summary = {
        "basins": len(model.about.gauge_ids),
        "ensemble members": len(model.networks),
        "hidden size": model.about.preset.hidden_size,
        "sequence in days": model.about.preset.sequence_days,
        "training steps": model.about.schedule.step_count,
        "final training loss": round(model.about.loss_curve[-1], 4),
        "inputs": ", ".join(model.about.inputs.forcing_names),
    }
    if len(model.about.gauge_ids) < _FEW_BASINS:
        summary["caution"] = "Few basins. This model serves only if it wins on validation."
    plot = Attachment(learning_curve_png(model.about.loss_curve))
    return Draft([*model.to_files().items(), ("plot.png", plot)], summary)
