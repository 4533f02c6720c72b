"""Choosing a live region's gauges and periods from what USGS lists."""

import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pandas as pd

from hydro_assets.errors import HydroError, listed
from hydro_assets.periods import (
    LIVE_HELD_OUT_YEARS,
    Period,
    Split,
    busy_years,
    water_year,
    water_year_start,
)
from hydro_assets.sources.gauge_ids import read_gauge_list, usgs_number
from hydro_assets.sources.region import MOST_GAUGES
from hydro_assets.sources.usgs import Usgs

_RECORD_YEARS = 30
_FEWEST_LISTED_DAYS = 2 * 365
GRIDMET_FIRST_DAY = date(1979, 1, 1)


@dataclass(frozen=True)
class RegionPlan:
    gauge_ids: list[str]
    first_water_year: int
    split: Split


def huc_codes(text: str) -> list[str]:
    """A code has an even number of digits, so an odd one has lost its leading zero."""
    words = [word for word in re.split(r"[\s,;]+", re.sub(r"(?i)huc[-_ ]?", "", text)) if word]
    codes = [word.zfill(len(word) + len(word) % 2) for word in words]
    if not codes or not all(
        re.fullmatch(r"(0[1-9]|1\d|2[0-2])([0-9]{2}){0,5}", each) for each in codes
    ):
        raise HydroError(
            f"--huc {text} is not a list of hydrologic unit codes, such as 14,15 or 1401."
        )
    return codes


def plan_live_region(
    usgs: Usgs, huc: str | None, gauges: Path | None, split: Split | None
) -> RegionPlan:
    """A list's gauges are all kept. A hydrologic unit's need two years of flow in the span."""
    if gauges:
        try:
            asked = sorted({usgs_number(each) for each in read_gauge_list(gauges)})
        except HydroError as error:
            raise HydroError(
                str(error) if str(gauges) in str(error) else f"{gauges}: {error}"
            ) from None
        if len(asked) > MOST_GAUGES:
            raise HydroError(f"A region holds at most {MOST_GAUGES:,} gauges. Split {gauges}.")
    else:
        asked = usgs.gauges_in(huc_codes(huc or ""))
    spans = usgs.daily_flow_series(asked).groupby("gauge_id").agg({"first": "min", "last": "max"})
    if gauges and (unknown := sorted(set(asked) - set(spans.index))):
        raise HydroError(
            f"{gauges}: USGS lists no daily mean discharge for gauge {listed(unknown)}. "
            "Correct the id, or take it off the list."
        )
    if spans.empty:
        raise HydroError(f"USGS lists no gauge with daily mean discharge in --huc {huc}.")

    newest = spans["last"].max().date()
    if split:
        first_year = min(
            period.extended_back(730).water_years[0] for period in vars(split).values()
        )
        for label, period in vars(split).items():
            if not _gauge_count(spans, period):
                raise HydroError(
                    f"--{label} {period} has no data: USGS lists flow for "
                    f"{spans['first'].min().date()}/{newest}. Choose a period inside that."
                )
    else:
        first_year = max(water_year(newest) - _RECORD_YEARS - 1, water_year(GRIDMET_FIRST_DAY))
    start = pd.Timestamp(water_year_start(first_year))
    if not gauges:
        first_days = spans["first"].mask(spans["first"] < start, start)
        spans = spans[(spans["last"] - first_days).dt.days >= _FEWEST_LISTED_DAYS]
        if spans.empty:
            raise HydroError(f"No gauge in --huc {huc} has two years of flow since {start.date()}.")
    if not split:
        years = Period(max(start.date(), GRIDMET_FIRST_DAY), newest).modelled_water_years
        busy = busy_years(
            {year: _gauge_count(spans, Period.of_water_years(year, year)) for year in years}
        )
        split = Split.of_record(
            range(busy.start, years.stop) if busy else busy, LIVE_HELD_OUT_YEARS
        )
        first_year = max(first_year, busy.start - 2)
    return RegionPlan(list(spans.index), first_year, split)


def _gauge_count(spans: pd.DataFrame, period: Period) -> int:
    first, last = pd.Timestamp(period.first), pd.Timestamp(period.last)
    return int(((spans["first"] <= last) & (spans["last"] >= first)).sum())
