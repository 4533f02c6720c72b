"""Bulletin 17C from peak records to plain tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from hydro_assets.errors import HydroError
from hydro_assets.floods.at_site import reasons
from hydro_assets.floods.at_site.censoring import with_low_outliers
from hydro_assets.floods.at_site.curves import fit_curves
from hydro_assets.floods.at_site.ema import LEAST_SKEW
from hydro_assets.floods.at_site.options import with_options
from hydro_assets.floods.at_site.pearson import Floats
from hydro_assets.floods.at_site.positions import fit_correlation, plotting_positions
from hydro_assets.floods.at_site.years import Notes, known_years, numbered_peaks
from hydro_assets.sources.peak_files import read_peak_records
from hydro_assets.sources.peak_records import PeakRecords

RETURN_PERIODS_YEARS = (2, 5, 10, 25, 50, 100, 200, 500, 1000, 1500)
_GAUGES_AT_ONCE = 500
_USUAL_SKEW = 1.5
_NO_CONVERGENCE = (
    "The fit does not converge on a curve with limits: the exactly known peaks are too few among "
    "the censored years. Check the thresholds and intervals."
)
_FACTS = [
    *("gauge_id", "name", "latitude_deg", "longitude_deg", "area_km2", "is_daily_mean"),
    *("skew_option", "skew_source", "regional_skew", "skew_se", "confidence", "given_unit"),
]
_POSITIONS = [
    *("water_year", "flow_cfs", "lower_cfs", "upper_cfs", "aep"),
    *("is_historic", "is_low_outlier", "p_value"),
]


@dataclass(frozen=True)
class FloodFrequency:
    """`statistics` has a row for every gauge. One with a `reason` is in neither other table."""

    statistics: pd.DataFrame
    quantiles: pd.DataFrame
    positions: pd.DataFrame


def flood_frequency(
    path: Path | str,
    regional_skew: float | None = None,
    skew_se: float | None = None,
    skew_grid: Path | str | None = None,
    confidence: float | None = None,
    weighting: str | None = None,
    return_periods_years: Sequence[float] = RETURN_PERIODS_YEARS,
) -> FloodFrequency:
    """Every gauge in a peak file, a .psf or a folder of them, as `hydro flood` fits it."""
    records = read_peak_records(Path(path))
    return fit_gauges(
        records, regional_skew, skew_se, skew_grid, confidence, weighting, return_periods_years
    )


def fit_gauges(
    records: PeakRecords,
    regional_skew: float | None = None,
    skew_se: float | None = None,
    skew_grid: Path | str | None = None,
    confidence: float | None = None,
    weighting: str | None = None,
    return_periods_years: Sequence[float] = RETURN_PERIODS_YEARS,
) -> FloodFrequency:
    """An option that is not given comes from the gauge's .psf, or else takes its default."""
    periods = np.unique(np.array(return_periods_years, dtype=float))
    if not (len(periods) and ((periods > 1) & np.isfinite(periods)).all()):
        raise HydroError("Return periods must be longer than 1 year.")
    grid = None if skew_grid is None else Path(skew_grid)
    gauges = records.gauges.reset_index(drop=True)
    gauges = with_options(gauges, regional_skew, skew_se, grid, confidence, weighting)

    peaks = numbered_peaks(records)
    refused = reasons.faulty_peaks(peaks)
    years, notes = known_years(peaks[~peaks["gauge"].isin(refused.index)], records)
    refused = pd.concat([refused, reasons.thin_records(years, gauges.index)])
    counts = _counts(years, peaks, gauges.index)

    years = years[~years["gauge"].isin(refused.index)]
    batches = [rows for _, rows in years.groupby(years["gauge"] // _GAUGES_AT_ONCE)] or [years]
    parts = zip(*(_fit_batch(rows, gauges, periods) for rows in batches), strict=True)
    moments, quantiles, positions, failed = (pd.concat(list[pd.DataFrame](each)) for each in parts)
    refused = pd.concat([refused, failed])
    refused = refused[~refused.index.duplicated()].reindex(gauges.index).fillna("")

    statistics = pd.concat([gauges[_FACTS], counts, moments, refused], axis=1)
    statistics["notes"] = _joined(notes + _cautions(statistics, quantiles), gauges)
    return FloodFrequency(
        statistics.reset_index(drop=True), _named(quantiles, gauges), _named(positions, gauges)
    )


def _fit_batch(years: pd.DataFrame, gauges: pd.DataFrame, periods: Floats) -> list[pd.DataFrame]:
    """Moments, quantiles, plotting positions and refusals, each indexed by gauge."""
    years = with_low_outliers(years, gauges)
    emptied = reasons.emptied_by_outliers(years)
    years = years[~years["gauge"].isin(emptied.index)]
    with np.errstate(all="ignore"):  # a fit that runs away is named below
        moments, quantiles = fit_curves(years, gauges, periods)
    is_number = quantiles.abs().lt(np.inf).all(axis=1) & (quantiles["lower_cfs"] > 0)
    is_sound = is_number.groupby(level=0).all() & moments.notna().all(axis=1)
    unsettled = reasons.refusals(moments.index[~is_sound], "no_convergence", _NO_CONVERGENCE)

    moments["low_outlier_threshold"] = years.groupby("gauge")["threshold_cfs"].first()
    positions = years.join(plotting_positions(years))[years["has_peak"]].set_index("gauge")
    moments["low_outliers"] = positions.groupby("gauge")["is_low_outlier"].sum().astype(float)
    moments["fit_correlation"] = fit_correlation(positions, moments["skew_used"].dropna())
    tables = (moments, quantiles, positions[_POSITIONS])
    sound = [table[~table.index.isin(unsettled.index)] for table in tables]
    return [*sound, pd.concat([emptied, unsettled])]


def _counts(years: pd.DataFrame, peaks: pd.DataFrame, gauges: pd.Index) -> pd.DataFrame:
    tallies = {
        "years": True,
        "gauged_peaks": years["has_peak"] & ~years["is_historic"],
        "historic_peaks": years["is_historic"],
        "zero_peaks": years["upper_cfs"] == 0,
    }
    counts = pd.DataFrame(tallies).groupby(years["gauge"]).sum().reindex(gauges, fill_value=0)
    span = years.groupby("gauge")["water_year"].agg(first_year="min", last_year="max")
    flags = peaks.groupby("gauge")[["is_regulated", "is_urban"]].any()
    return counts.join(span.astype(float)).join(flags.reindex(gauges, fill_value=False))


def _cautions(statistics: pd.DataFrame, quantiles: pd.DataFrame) -> Notes:
    two_year_cfs = quantiles.query("return_period_years == 2")["flow_cfs"]
    is_at_floor = statistics["station_skew"] <= LEAST_SKEW
    is_large = statistics["skew_used"] > _USUAL_SKEW
    cautions = {
        "These are daily means, which lie below instantaneous peaks.": statistics["is_daily_mean"],
        "Flagged as regulated: some peaks have code 5 or 6.": statistics["is_regulated"],
        "Flagged as urban: some peaks have code C.": statistics["is_urban"],
        f"The station skew is held at its floor of {LEAST_SKEW}.": is_at_floor,
        "So large a skew is suspect. Check the largest peaks.": is_large,
        "The 2-year flood lies among the low outliers, where the curve is not fitted.": (
            statistics["low_outlier_threshold"].gt(two_year_cfs)
            | statistics["low_outliers"].gt(statistics["gauged_peaks"] / 2)
        ),
    }
    return [(gauge, note) for note, holds in cautions.items() for gauge in holds.index[holds]]


def _joined(notes: Notes, gauges: pd.DataFrame) -> pd.Series[str]:
    lines = [[*given] for given in zip(gauges["remarks"], gauges["skew_note"], strict=True)]
    for gauge, note in notes:
        lines[gauge].append(note)
    return pd.Series(["\n".join(filter(None, each)) for each in lines], dtype="str")


def _named(rows: pd.DataFrame, gauges: pd.DataFrame) -> pd.DataFrame:
    return rows.set_axis(pd.Index(gauges["gauge_id"]).take(rows.index.to_numpy())).reset_index()
