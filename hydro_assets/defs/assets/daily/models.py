"""Assets that train the daily models. Only a grid search reads any but the training flow."""

from typing import TYPE_CHECKING

from hydro_assets.daily.basins import Basins
from hydro_assets.daily.presets import PRESETS
from hydro_assets.defs.assets.daily.training import (
    MODEL_CODE,
    TRAINING_DATA,
    TRAINING_SETTINGS,
    load_model,
    model_draft,
    subgroup_basins,
    subgroup_keys,
    training_basins,
    validation_for_search,
)
from hydro_assets.defs.build import Build
from hydro_assets.defs.progress import duration_text
from hydro_assets.defs.step import Grain, step
from hydro_assets.store.manifest import Summary
from hydro_assets.store.store import Draft

if TYPE_CHECKING:
    pass


def _train(build: Build, basins: Basins, seed_offset: int) -> Draft:
    from hydro_assets.daily.search import train_groups

    settings = build.project.settings
    validation = validation_for_search(build, basins.descriptors)
    preset, seed = PRESETS[settings.preset], settings.seed + seed_offset
    [fitted] = train_groups([basins], preset, seed, build.training_monitor, validation)
    draft = model_draft(fitted.model)
    draft.summary |= {
        f"validation NSE at {size}": f"{nse:.4f}" for size, nse in fitted.grid_nse.items()
    }
    return draft


def _tell_search_time(build: Build, basins: Basins) -> None:
    from hydro_assets.daily.search import grid_training_s

    settings = build.project.settings
    pooled_s = grid_training_s(PRESETS[settings.preset], basins.observed_days)
    build.listener.say(
        f"The grid search in {build.partition.region} will take about {duration_text(pooled_s)} for "
        "the pooled model. Experiment E, and each variant of a study, will take at least as long "
        "again. You can stop with Ctrl-C and resume later."
    )


@step(
    Grain.REGION,
    "models",
    kinds=("pytorch",),
    inputs=TRAINING_DATA,
    settings=TRAINING_SETTINGS,
    code=MODEL_CODE,
    fitted=True,
)
def pooled_model(build: Build) -> Draft:
    """Experiment A: LSTMs trained on all of the region's basins."""
    basins = training_basins(build)
    if build.project.settings.searches_grid:
        _tell_search_time(build, basins)
    return _train(build, basins, seed_offset=0)


@step(
    Grain.REGION_SUBGROUP,
    "models",
    keys=subgroup_keys,
    kinds=("pytorch",),
    inputs={**TRAINING_DATA, "basin_sets": None},
    settings=TRAINING_SETTINGS,
    code=MODEL_CODE,
    fitted=True,
)
def subgroup_models(build: Build) -> Draft:
    """LSTMs trained from scratch on one subgroup's basins, as in the paper."""
    if (basins := subgroup_basins(build)) is None:
        return Draft([], {"basins": 0})
    # Another seed, so that a subgroup of all the basins still adds something to the blend.
    return _train(build, basins, seed_offset=1)


@step(
    Grain.REGION_SUBGROUP,
    "models",
    keys=subgroup_keys,
    kinds=("pytorch",),
    inputs={**TRAINING_DATA, "basin_sets": None, "pooled_model": None},
    settings=TRAINING_SETTINGS,
    code=MODEL_CODE,
    fitted=True,
)
def finetuned_models(build: Build) -> Draft:
    """The pooled LSTMs, trained further on one subgroup's basins."""
    settings = build.project.settings
    if (basins := subgroup_basins(build)) is None:
        return Draft([], {"basins": 0})
    pooled = load_model(build, build.inputs["pooled_model"][0])
    return model_draft(pooled.fine_tune(basins, settings.seed, build.training_monitor))


@step(
    Grain.REGION,
    "models",
    kinds=("xgboost",),
    is_wanted=lambda settings: settings.study or settings.preset == "best",
    inputs=TRAINING_DATA,
    settings=("train", "seed"),
    code=(*MODEL_CODE, "daily.boosting"),
    fitted=True,
)
def xgboost_model(build: Build) -> Draft:
    """Boosted trees on all basins, as a baseline. Made for preset `best` and for the study."""
    from hydro_assets.daily.boosting import BoostedModel

    basins = training_basins(build)
    model = BoostedModel.train(basins, build.project.settings.seed)
    summary: Summary = {
        "basins": len(basins.descriptors),
        "trees": model.booster.num_boosted_rounds(),
    }
    return Draft(model.to_files().items(), summary)
