"""One row for each catchment: its attributes, climate, flow signatures and fitness for use."""

import pandas as pd
import xarray as xr

from hydro_assets.catchments.climate import by_gauge_and_day, climate_indices
from hydro_assets.catchments.signatures import flow_signatures
from hydro_assets.errors import HydroError, counted, listed
from hydro_assets.quality.plausibility import DAYS_PER_YEAR
from hydro_assets.quality.variables import REQUIRED_FORCING

FEWEST_TRAINING_DAYS = 270


def describe(
    attributes: pd.DataFrame, forcing: xr.Dataset, runoff_mm: pd.DataFrame
) -> pd.DataFrame:
    """Descriptors over the days of `runoff_mm`, which must be training days.

    A gauge that cannot be modelled keeps its row, with the reason in `excluded_because`.
    """
    forcing = forcing.reindex(gauge_id=attributes.index.to_numpy(object), time=runoff_mm.columns)
    climate = climate_indices(forcing, attributes["latitude_deg"])
    signatures = flow_signatures(runoff_mm, by_gauge_and_day(forcing, "precipitation"))
    computed = climate.join(signatures)
    if "dam_storage_mm" in attributes:  # storage in years of mean flow (Lehner and others 2011)
        yearly_flow_mm = computed["flow_mean_mm_per_day"] * DAYS_PER_YEAR
        yearly_flow_mm = yearly_flow_mm.where(yearly_flow_mm > 0)
        computed["degree_of_regulation"] = attributes["dam_storage_mm"] / yearly_flow_mm
    descriptors = attributes.drop(columns=computed.columns, errors="ignore").join(computed)

    has_forcing = forcing[list(REQUIRED_FORCING)].to_dataarray().notnull().all("variable")
    paired_days = (runoff_mm.notna() & has_forcing.to_numpy()).sum(axis=1)
    reasons = [
        _reason_to_exclude(*counts)
        for counts in zip(
            has_forcing.sum("time").to_numpy(),
            descriptors["observed_days"],
            paired_days,
            strict=True,
        )
    ]
    descriptors["excluded_because"] = pd.Series(reasons, descriptors.index, "str")
    if all(reasons):
        raise HydroError(
            f"No gauge can be trained on. Gauge {descriptors.index[0]}, for one, has {reasons[0]}. "
            "Choose a train period inside the record."
        )
    return descriptors


def _reason_to_exclude(forcing_days: int, flow_days: int, paired_days: int) -> str | None:
    counts = {"forcing": forcing_days, "flow": flow_days, "flow with forcing": paired_days}
    for what, days in counts.items():
        if days < FEWEST_TRAINING_DAYS:
            return (
                f"{counted(days, 'day')} of {what} in the train period, "
                f"where {FEWEST_TRAINING_DAYS} are needed"
            )
    return None


def usable(descriptors: pd.DataFrame) -> pd.DataFrame:
    return descriptors[descriptors["excluded_because"].isna()]


def exclusion_notes(descriptors: pd.DataFrame) -> list[str]:
    return [
        f"Left out: {listed(gauges.index, most=20)} ({reason})."
        for reason, gauges in descriptors.groupby("excluded_because", observed=True)
    ]


def missing_attribute_notes(attributes: pd.DataFrame) -> list[str]:
    """One sentence for each set of gauges that lack the same attributes."""
    missing = attributes.drop(columns="name").isna()
    lacking = pd.Series([tuple(missing.columns[row]) for row in missing.to_numpy()], missing.index)
    return [
        f"Missing attribute {listed(names)} at {listed(lacking.index[lacking == names])}: "
        "the models take the region's mean in its place."
        for names in lacking.unique()
        if names
    ]
