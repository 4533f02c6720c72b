"""Annual peaks in one form, whatever file or service they came from."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

LARGEST_SKEW = 3
# PeakFQ 8's way of weighing a censored record's skew, and PeakFQ 7's.
WEIGHTINGS = ("hwn", "inv")
# Each column, with the value that it takes where a source is silent.
_PEAK_COLUMNS = {
    "gauge_id": "",
    "water_year": 0,
    **dict.fromkeys(("flow_cfs", "lower_cfs", "upper_cfs"), np.nan),
    "codes": "",
    **dict.fromkeys(("is_historic", "is_regulated", "is_urban", "is_specified"), False),
}
_THRESHOLD_COLUMNS = {
    "gauge_id": "",
    **dict.fromkeys(("first_year", "last_year"), 0),
    **dict.fromkeys(("lower_cfs", "upper_cfs"), np.nan),
    "precedence": 0,
}
_GAUGE_COLUMNS = {
    **dict.fromkeys(("gauge_id", "name"), ""),
    **dict.fromkeys(("latitude_deg", "longitude_deg", "area_km2"), np.nan),
    "is_daily_mean": False,
    "given_unit": "cfs",
    **dict.fromkeys(("skew_option", "weighting", "low_outlier_test", "regulated_peaks"), ""),
    **dict.fromkeys(("regional_skew", "skew_se", "low_outlier_cfs", "confidence"), np.nan),
    **dict.fromkeys(("first_year", "last_year"), np.nan),
    "remarks": "",
}
# The API's words, and PeakFQ's letters, for the codes of NWIS.
_CODES = {
    "MAXDAILYMEAN": "1",
    "ESTIMATED": "2",
    "DAMFAILURE": "3",
    "LESSTHAN": "4",
    "UNKNOWNREGULATION": "5",
    "REGULATED": "6",
    "HISTORIC": "7",
    "GREATERTHAN": "8",
    "EVENT": "9",
    "URBAN": "C",
    "OPPORTUNISTIC": "O",
    "REVISED": "R",
    "DAYUNKNOWN": "B",
    "MONTHUNKNOWN": "B",
    "BD": "B",
    "BM": "B",
    "<": "4",
    ">": "8",
    "D": "3",
    "L": "4",
    "K": "6",
    "H": "7",
    "G": "8",
    "X": "38",
}


@dataclass(frozen=True)
class PeakRecords:
    """Three plain tables, which docs/flood-frequency.md describes. Each can be kept as Parquet."""

    peaks: pd.DataFrame
    thresholds: pd.DataFrame
    gauges: pd.DataFrame


def peak_records(
    peaks: pd.DataFrame, gauges: pd.DataFrame | None = None, thresholds: pd.DataFrame | None = None
) -> PeakRecords:
    """From `gauge_id, water_year, flow_cfs`, and `qualifier` or any other column that is known.

    It takes what `Usgs.peaks` returns. A row with no flow, such as a stage alone, is dropped.
    """
    rows = _complete(peaks.rename(columns={"qualifier": "codes"}), _PEAK_COLUMNS)
    rows["codes"] = rows["codes"].map({text: nwis_codes(text) for text in rows["codes"].unique()})
    rows = rows.astype({"codes": "str"})

    def coded(codes: str) -> pd.Series[bool]:
        return rows["codes"].str.contains(f"[{codes}]")

    has_range = rows["lower_cfs"].notna() | rows["upper_cfs"].notna()
    flow_cfs = rows["flow_cfs"].mask(has_range)
    rows = rows.assign(
        lower_cfs=rows["lower_cfs"].fillna(flow_cfs.mask(coded("34O"))).fillna(0),
        upper_cfs=rows["upper_cfs"].fillna(flow_cfs.mask(coded("38O"))).fillna(np.inf),
        is_historic=coded("7"),
        is_regulated=coded("56"),
        is_urban=coded("C"),
    )
    facts = pd.concat([gauges, rows[["gauge_id"]]]).drop_duplicates("gauge_id")
    return PeakRecords(
        rows[has_range | flow_cfs.notna()].reset_index(drop=True),
        _complete(pd.DataFrame() if thresholds is None else thresholds, _THRESHOLD_COLUMNS),
        _complete(facts, _GAUGE_COLUMNS),
    )


def combined(parts: Sequence[PeakRecords]) -> PeakRecords:
    """A peak that several parts give alike is kept once. A gauge's first facts hold."""
    peaks = pd.concat([part.peaks for part in parts], keys=range(len(parts)), names=["part", "row"])
    repeat = peaks.groupby(["part", "gauge_id", "water_year"]).cumcount()
    return PeakRecords(
        peaks[~peaks.assign(repeat=repeat).duplicated()].reset_index(drop=True),
        pd.concat([part.thresholds for part in parts], ignore_index=True),
        pd.concat([part.gauges for part in parts]).drop_duplicates("gauge_id", ignore_index=True),
    )


def nwis_codes(text: str) -> str:
    """Codes however they are written, as sorted characters joined by commas."""
    codes = ""
    for word in re.findall(r"[<>]|[A-Z0-9]+", re.sub(r"(?<=\d)\.0\b", "", text.upper())):
        if word in _CODES:
            codes += _CODES[word]
        elif re.fullmatch(r"([1-9ACEFOR]|B[DM]?)+", word) and not re.fullmatch("[A-Z]{4,}", word):
            codes += re.sub("[DM]", "", word)
    return ",".join(sorted(set(codes)))


def _complete(rows: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    filled = {}
    for name, blank in columns.items():
        values = (
            rows[name].to_numpy(object, na_value=blank) if name in rows else [blank] * len(rows)
        )
        is_text = isinstance(blank, str)
        filled[name] = pd.array(values, "str") if is_text else np.array(values, type(blank))
    return pd.DataFrame(filled)
