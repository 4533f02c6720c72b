"""USGS series in one form, from the API or from saved files, and the choice among duplicates."""

import pandas as pd

from hydro_assets.sources.times import ZONE_HOURS

VARIABLES = {"00060": "discharge", "00065": "stage"}
UNITS = {"discharge": "ft3/s", "stage": "ft"}
DAILY_MEAN = "00003"
SERIES_COLUMNS = ["gauge_id", "variable", "series_id", "time", "value", "approved", "qualifier"]
# A reading so flagged tells of the ice or the instrument, and not of the river.
_UNSOUND = "ICE|BACKWATER|EQUIP|MAINT|MNT|TEST"
# These others mean other zones outside the United States.
UTC_OFFSET_HOURS = ZONE_HOURS | {"AST": -4, "ADT": -3, "HDT": -9, "GST": 10, "SST": -11}


def series_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Typed and ordered, so that equal content compares equal. A null value has its row."""
    typed = rows.reindex(columns=SERIES_COLUMNS).astype(
        {
            **dict.fromkeys(("gauge_id", "variable", "series_id", "qualifier"), "str"),
            "time": "M8[us]",
            "value": float,
            "approved": "boolean",
        }
    )
    return typed.sort_values(["gauge_id", "variable", "time", "series_id"], ignore_index=True)


def one_series(rows: pd.DataFrame) -> pd.DataFrame:
    """One value for each gauge, variable and time, in the columns of `observations`.

    Of several series, an approved value wins over a provisional one, a measured one over an
    estimate, and then the series whose id sorts first. Nothing else decides, so a year's choice
    never changes with another year's data.
    """
    known = rows.dropna(subset="value")
    key = ["gauge_id", "variable", "time"]
    ranked = known.assign(
        unapproved=~known["approved"].fillna(False).astype(bool),
        estimated=known["qualifier"].str.contains("ESTIMATED", na=False),
    ).sort_values([*key, "unapproved", "estimated", "series_id"])
    chosen = ranked.drop_duplicates(key, ignore_index=True)
    chosen["unit"] = chosen["variable"].map(UNITS).astype("str")
    return chosen[[*key, "value", "unit", "approved", "qualifier"]]


def hourly_readings(rows: pd.DataFrame) -> pd.DataFrame:
    """The last sound reading of each hour that has ended, at its own time."""
    ends = rows["time"].dt.ceil("h")
    is_sound = ~rows["qualifier"].str.contains(rf"\b(?:{_UNSOUND})", case=False, na=False)
    chosen = one_series(rows[is_sound & (ends <= rows["time"].max())])
    hours = chosen[["gauge_id", "variable"]].assign(end=chosen["time"].dt.ceil("h"))
    return chosen[~hours.duplicated(keep="last")].reset_index(drop=True)
