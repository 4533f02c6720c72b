"""Simulated flows as the assets store them: as arrays, as rows of `predictions`, and scored."""

from collections.abc import Iterable, Iterator

import pandas as pd

from hydro_assets.catchments.descriptors import usable
from hydro_assets.catchments.runoff import runoff_mm_per_day
from hydro_assets.defs.build import Build, days_of
from hydro_assets.evaluation.tables import simulation_metric_rows, simulation_rows
from hydro_assets.store.manifest import Manifest

CANDIDATE_ASSETS = dict.fromkeys(("simulations", "calibrated_simulations"))
FLOWS_CODE = "defs.assets.daily.flows"
_GAUGES_PER_FILE = 500


def models_in(manifest: Manifest) -> list[str]:
    """The models of a version whose files are named `MODEL-PERIOD...`."""
    return list(dict.fromkeys(name.split("-")[0] for name in manifest.files))


def simulated_mm(build: Build, manifest: Manifest, model: str, period_name: str) -> pd.DataFrame:
    flow = build.store.dataset(manifest, f"^{model}-{period_name}")["flow"]
    return pd.DataFrame(flow.to_pandas())


def candidate_flows(build: Build, period_name: str) -> dict[str, pd.DataFrame]:
    return {
        model: simulated_mm(build, manifest, model, period_name)
        for asset in CANDIDATE_ASSETS
        for manifest in build.inputs[asset]
        for model in models_in(manifest)
    }


def labels_for(build: Build, model: str, period_name: str) -> dict[str, str]:
    return {
        "region": build.partition.region,
        "product": "daily",
        "model": model,
        "period": period_name,
    }


def prediction_files(
    build: Build, flow_mm: pd.DataFrame, model: str, period_name: str
) -> Iterator[tuple[str, pd.DataFrame]]:
    for start in range(0, len(flow_mm), _GAUGES_PER_FILE):
        gauges = flow_mm.iloc[start : start + _GAUGES_PER_FILE]
        rows = simulation_rows(gauges, "mm/day", labels_for(build, model, period_name))
        yield f"{model}-{period_name}-{start}", rows


def predicted_mm(
    build: Build, catchments: pd.DataFrame, model: str, period_name: str, asset: str = "predictions"
) -> pd.DataFrame:
    """One model's rows of `predictions`, as catchments (rows) by days (columns)."""
    columns = ["gauge_id", "valid_time", "value", "unit"]
    rows = build.table(asset, columns, part=f"^{model}-{period_name}-")
    days = days_of(build.region.split.scored[period_name])
    return runoff_mm_per_day(
        rows.rename(columns={"valid_time": "time"}), catchments["area_km2"], days
    )


def metric_rows(build: Build, models: Iterable[str], asset: str) -> pd.DataFrame:
    descriptors = usable(build.by_gauge("catchment_descriptors"))
    tables = []
    for period_name, period in build.region.split.scored.items():
        observed_mm = build.runoff_mm(descriptors, period)
        for model in models:
            predicted = predicted_mm(build, descriptors, model, period_name, asset)
            labels = labels_for(build, model, period_name)
            tables.append(simulation_metric_rows(observed_mm, predicted, labels))
    return pd.concat(tables, ignore_index=True)
