"""Assets that run the trained models, and correct their blend at each gauge."""

import pandas as pd
import xarray as xr

from hydro_assets.catchments.descriptors import usable
from hydro_assets.daily import calibration, candidates
from hydro_assets.daily.basins import WARM_UP_DAYS
from hydro_assets.defs.assets.daily.flows import FLOWS_CODE, models_in, simulated_mm
from hydro_assets.defs.assets.daily.training import MODEL_CODE, load_model
from hydro_assets.defs.assets.daily.years import (
    is_cross_validated,
    scored_and_warm_up_years,
    training_years,
)
from hydro_assets.defs.build import Build, days_of
from hydro_assets.defs.step import Grain, step
from hydro_assets.errors import HydroError
from hydro_assets.project.settings import Region
from hydro_assets.store.manifest import Summary
from hydro_assets.store.store import Draft

_MODEL_ASSETS = {
    candidates.POOLED: "pooled_model",
    candidates.SCRATCH: "subgroup_models",
    candidates.FINE_TUNED: "finetuned_models",
}


@step(
    Grain.REGION,
    "results",
    kinds=("pytorch", "zarr"),
    inputs={
        **dict.fromkeys(_MODEL_ASSETS.values()),
        "xgboost_model": None,
        "catchment_descriptors": None,
        "reanalysis_forcing": scored_and_warm_up_years,
        "raw_gauges": training_years,
    },
    settings=("train", "validate", "test"),
    code=(*MODEL_CODE, "daily.candidates", "daily.climatology", "daily.boosting"),
    schema="simulations",
)
def simulations(build: Build) -> Draft:
    """Every candidate's flow over the validation and test periods, from the weather alone."""
    descriptors = usable(build.by_gauge("catchment_descriptors"))
    training_runoff_mm = build.runoff_mm(descriptors, build.region.train)
    models = {
        name: [load_model(build, manifest) for manifest in build.inputs[asset]]
        for name, asset in _MODEL_ASSETS.items()
    }
    boosted = None
    for manifest in build.inputs["xgboost_model"]:
        from hydro_assets.daily.boosting import BoostedModel

        boosted = BoostedModel.from_files(build.store.files(manifest))
    parts, notes = [], []
    for period_name, period in build.region.split.scored.items():
        forcing = build.forcing(period.extended_back(WARM_UP_DAYS))
        flows = candidates.simulate_candidates(
            models, descriptors, forcing, training_runoff_mm, days_of(period), boosted
        )
        if flows[candidates.BLEND].isna().all(axis=None):
            raise HydroError(
                f"Region {build.partition.region} has no forcing to simulate its {period_name} period "
                f"{period} from. Move the period inside the record, in hydro.toml."
            )
        notes += candidates.unsimulated_notes(flows[candidates.BLEND], period_name)
        parts += [(f"{name}-{period_name}", _as_dataset(flow)) for name, flow in flows.items()]
    return Draft(parts, {"gauges": len(descriptors), "models": ", ".join(flows)}, notes)


def _as_dataset(flow_mm: pd.DataFrame) -> xr.Dataset:
    return xr.Dataset(
        {"flow": (("gauge_id", "time"), flow_mm.to_numpy(), {"units": "mm d-1"})},
        {"gauge_id": flow_mm.index.to_numpy(object), "time": flow_mm.columns.to_numpy()},
    )


def _calibration_years(region: Region) -> range:
    return range(0) if is_cross_validated(region) else region.validation.water_years


@step(
    Grain.REGION,
    "results",
    inputs={"simulations": None, "catchment_descriptors": None, "raw_gauges": _calibration_years},
    settings=("validate",),
    code=(
        "daily.calibration",
        "daily.basins",
        "catchments.runoff",
        FLOWS_CODE,
        "defs.assets.daily.years",
    ),
    schema="gauge_corrections",
    table="gauge_corrections",
    fitted=True,
)
def gauge_corrections(build: Build) -> Draft:
    """Each gauge's correction to the blend, fitted on the validation period."""
    if is_cross_validated(build.region):
        return Draft([], {"caution": "The validation period is too short to calibrate on."})
    coefficients = calibration.fit(*_calibration_data(build))
    summary: Summary = {"dagster/row_count": len(coefficients)}
    return Draft([("corrections", build.labelled(coefficients.reset_index()))], summary)


def _blend_mm(build: Build, period_name: str) -> pd.DataFrame:
    [manifest] = build.inputs["simulations"]
    with_trees = candidates.XGBOOST_BLEND in models_in(manifest)
    model = candidates.XGBOOST_BLEND if with_trees else candidates.BLEND
    return simulated_mm(build, manifest, model, period_name)


def _calibration_data(build: Build) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    descriptors = usable(build.by_gauge("catchment_descriptors"))
    observed_mm = build.runoff_mm(descriptors, build.region.validation)
    return _blend_mm(build, "validation"), observed_mm, descriptors


@step(
    Grain.REGION,
    "results",
    kinds=("zarr",),
    inputs={**gauge_corrections.inputs, "gauge_corrections": None},
    settings=gauge_corrections.settings,
    code=gauge_corrections.code,
    schema="simulations",
)
def calibrated_simulations(build: Build) -> Draft:
    """The corrected blend. No validation day is corrected by a fit that saw it."""
    if not build.inputs["gauge_corrections"]:
        return Draft([], {"gauges": 0})
    flows = {
        "validation": calibration.cross_corrected(*_calibration_data(build)),
        "test": calibration.corrected(
            _blend_mm(build, "test"), build.by_gauge("gauge_corrections")
        ),
    }
    parts = [(f"{candidates.CALIBRATED}-{name}", _as_dataset(flow)) for name, flow in flows.items()]
    return Draft(parts, {"gauges": len(flows["test"])})
