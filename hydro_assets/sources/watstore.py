"""WATSTORE, the fixed-width peak format that PeakFQ reads. A line's first character is its kind."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from hydro_assets.errors import HydroError
from hydro_assets.periods import water_year_of_month
from hydro_assets.sources.peak_records import PeakRecords, peak_records
from hydro_assets.units import KM2_PER_SQUARE_MILE

# Finds the kind of file: a gauge's header, or a peak.
WATSTORE_LINE = r"^(?:[ZHN] ?\d{7}[\d. ]{7}|3 ?\d{7}[\d. ]{7,8}\d{4}[\d ]{4}[\d .-]{7})"
_PEAK = re.compile(r"(\d{4})(  |[ 0]\d|1[0-2])([ \d]{2}) *(-?(?:\d+\.?\d*|\.\d+))? *")


def read_watstore(path: Path, lines: list[str]) -> PeakRecords:
    peaks = []
    gauges: dict[str, dict[str, object]] = defaultdict(dict)
    for number, text in enumerate(lines, start=1):
        line = text.ljust(80)
        kind, gauge_id = line[0].upper(), line[1:16].strip()
        if kind == "3":
            fields = _PEAK.fullmatch(line[16:31])
            if not fields or not re.fullmatch(r"\S+", gauge_id) or "\t" in line[:43]:
                raise HydroError(
                    f"{path}, line {number}: cannot read '{text.strip()[:60]}'. WATSTORE has the "
                    "date in columns 17 to 24 and the peak in 25 to 31. Correct the line."
                )
            if fields[4] and len(text) < 31 and number == len(lines):
                raise HydroError(f"{path}, line {number}: the file is cut short. Fetch it again.")
            # With no month, the year is the water year.
            water_year = water_year_of_month(int(fields[1]), int(fields[2].strip() or 0))
            peaks.append((gauge_id, water_year, float(fields[4] or "nan"), line[31:43].strip()))
            gauges.setdefault(gauge_id, {})
        elif not gauge_id[:1].isdigit():
            if re.match(r"\s+3\d{7}", line):
                raise HydroError(f"{path}, line {number}: a peak must start in column 1.")
        elif kind == "N":
            gauges[gauge_id]["name"] = line[16:64].strip()
        elif kind == "H":
            gauges[gauge_id] |= {
                "latitude_deg": _degrees(line[16:22]),
                "longitude_deg": -_degrees(line[22:29]),
                "area_km2": _number(line[48:55]) * KM2_PER_SQUARE_MILE,
            }
        elif kind == "I":
            gauges[gauge_id]["remarks"] = "The options on its I line are not read: use a .psf."
    if not peaks:
        raise HydroError(f"{path} has no peaks: no line starts with 3. Fetch it again.")
    return peak_records(
        pd.DataFrame(peaks, columns=["gauge_id", "water_year", "flow_cfs", "codes"]),
        pd.DataFrame([{"gauge_id": gauge_id, **facts} for gauge_id, facts in gauges.items()]),
    )


def _number(text: str) -> float:
    return float(text) if re.fullmatch(r" *(\d+\.?\d*|\.\d+) *", text) else np.nan


def _degrees(text: str) -> float:
    """From degrees, minutes and seconds run together."""
    return _number(text[:-4]) + _number(text[-4:-2]) / 60 + _number(text[-2:].strip() or "0") / 3600
