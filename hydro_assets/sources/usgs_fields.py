"""The fields of the USGS Water Data API as canonical rows, from the service or a saved page."""

import pandas as pd

from hydro_assets.sources.usgs_rows import VARIABLES, series_rows

DISCHARGE = "00060"
PEAK_FIELDS = [
    *("monitoring_location_id", "parameter_code", "water_year", "time", "value", "qualifier"),
]
_PUBLISHED_UNITS = {"00060": "ft^3/s", "00065": "ft"}


def value_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """A value in another unit, or that is no number, is kept as a gap that says so."""
    value, qualifier = (
        pd.to_numeric(rows["value"], errors="coerce"),
        _qualifiers(rows["qualifier"]),
    )
    is_readable = (value.abs() < 1e30) & (
        rows["unit_of_measure"] == rows["parameter_code"].map(_PUBLISHED_UNITS)
    )
    series = {
        "gauge_id": plain_ids(rows["monitoring_location_id"]),
        "variable": rows["parameter_code"].map(VARIABLES),
        "series_id": rows["time_series_id"],
        "time": utc(rows["time"]),
        "value": value.where(is_readable),
        "approved": rows["approval_status"].map({"Approved": True, "Provisional": False}),
        "qualifier": qualifier.mask(rows["value"].notna() & ~is_readable, "UNREADABLE"),
    }
    # A row that changed between two pages comes twice.
    newest_last = pd.DataFrame(series).loc[utc(rows["last_modified"]).sort_values().index]
    key = ["gauge_id", "series_id", "time"]
    return series_rows(
        newest_last.dropna(subset=[*key, "variable"]).drop_duplicates(key, keep="last")
    )


def peak_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """The discharges among rows of the `peaks` collection, which holds peak stages too."""
    rows = rows[rows["parameter_code"] == DISCHARGE]
    qualifier = _qualifiers(rows["qualifier"])
    is_dated = ~qualifier.str.contains("DAYUNKNOWN|MONTHUNKNOWN", na=False)
    peaks = {
        "gauge_id": plain_ids(rows["monitoring_location_id"]),
        "water_year": rows["water_year"].astype(int),
        "time": utc(rows["time"].where(is_dated)),
        "flow_cfs": pd.to_numeric(rows["value"]),
        "qualifier": qualifier,
    }
    return pd.DataFrame(peaks).sort_values(["gauge_id", "water_year"], ignore_index=True)


def plain_ids(ids: pd.Series) -> pd.Series[str]:
    return ids.astype("str").str.removeprefix("USGS-")


def utc(texts: pd.Series) -> pd.Series[pd.Timestamp]:
    return pd.to_datetime(texts, utc=True, format="ISO8601").dt.tz_localize(None).dt.as_unit("us")


def _qualifiers(lists: pd.Series) -> pd.Series[str]:
    joined = [
        ",".join(sorted(map(str, each))) if isinstance(each, list) else each for each in lists
    ]
    return pd.Series(joined, lists.index, dtype="str").replace("", None)
