"""Times of day and time zones as people write them."""

import re
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from hydro_assets.errors import HydroError, suggestion
from hydro_assets.sources.text_table import TextTable

_OFFSET = r"(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?"
# As USGS writes them. They are offsets: a zone with summer time needs its full name.
ZONE_HOURS = {
    **dict.fromkeys(("Z", "UTC", "GMT"), 0),
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "AKST": -9,
    "AKDT": -8,
    "HST": -10,
}
_CLOCK = re.compile(
    r"^(?P<day>.+?)[ T_]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    rf" ?(?P<half>[AP]M)? ?(?P<zone>{'|'.join(ZONE_HOURS)})?(?:{_OFFSET})?$"
)
_PACKED = re.compile(r"^(?P<day>\d{8})[ T]?(?P<hour>\d\d)(?P<minute>\d\d)?(?P<second>\d\d)?$")


def zone_named(name: str) -> tzinfo:
    """From a name such as America/Chicago, or a fixed offset such as UTC-6."""
    text = name.strip().upper().replace("\N{MINUS SIGN}", "-")
    if text in ZONE_HOURS:
        return timezone(timedelta(hours=ZONE_HOURS[text]))
    if (offset := re.fullmatch(rf"(UTC|GMT)? ?{_OFFSET}", text)) and int(offset["hours"]) <= 14:
        size = timedelta(hours=int(offset["hours"]), minutes=int(offset["minutes"] or 0))
        return timezone(-size if offset["sign"] == "-" else size)
    known = {each.upper(): each for each in available_timezones()}
    if (key := text.replace(" ", "_")) not in known:
        hint = suggestion(name, known.values())
        raise HydroError(
            f"'{name}' is not a time zone. "
            + (hint if hint.startswith("Did") else "Write it like America/Chicago or UTC-6.")
        )
    return ZoneInfo(known[key])


def read_times(
    table: TextTable, typed: pd.Series[str], zone: str | None, are_instants: bool = False
) -> pd.DatetimeIndex:
    """In UTC. NaT is an hour that came twice, given only once.

    Unless they `are_instants`, times that come once a day at most stand for their days.
    """
    typed = typed.str.upper()
    codes, distinct = pd.factorize(typed)
    parts = pd.Series(distinct).str.extract(_CLOCK)
    if parts["day"].isna().all():
        parts = pd.Series(distinct).str.extract(_PACKED).reindex(columns=parts.columns)
    parts = parts.take(codes).reset_index(drop=True)
    # Spreadsheets leave the clock out at midnight.
    days = table.days_in(parts["day"].astype("str").fillna(typed), months_too=True).as_unit("us")
    hour, minute, second = (
        parts[name].astype(float).fillna(0).to_numpy() for name in ("hour", "minute", "second")
    )
    is_wrong = (hour + minute / 60 > np.where(parts["half"].notna(), 12.99, 24)) | (minute > 59)
    if is_wrong.any():
        table.refuse(row := int(is_wrong.argmax()), f"'{typed[row]}' is not a time. Correct it.")
    hour = np.where(parts["half"].notna(), hour % 12 + 12 * (parts["half"] == "PM"), hour)
    local = days + (3600 * hour + 60 * minute + second).astype("m8[s]")
    if not are_instants and len(distinct_days := days.unique()) == local.nunique():
        return days if len(distinct_days) > 1 or not (hour + minute).any() else local

    offset_hours = parts["hours"].astype(float) + parts["minutes"].astype(float).fillna(0) / 60
    offset_hours = offset_hours.where(parts["sign"] != "-", -offset_hours)
    offset_hours = offset_hours.fillna(parts["zone"].map(ZONE_HOURS).astype(float))
    if offset_hours.notna().all():
        return pd.DatetimeIndex(local - (3600 * offset_hours).to_numpy().astype("m8[s]"))
    if offset_hours.notna().any():
        row = int(offset_hours.isna().argmax())
        table.refuse(row, f"'{typed[row]}' has no zone, while other times have. Give it one.")
    return _in_utc(table, local, zone)


def _in_utc(table: TextTable, local: pd.DatetimeIndex, zone: str | None) -> pd.DatetimeIndex:
    if not zone:
        raise HydroError(
            f"The times in {table.path} have no zone. Name it with --timezone (`timezone` in "
            "hydro.toml), as in UTC, America/Chicago, or UTC-6 for a clock without summer time."
        )
    summer, winter = (
        local.tz_localize(zone_named(zone), np.full(len(local), is_summer), "NaT").tz_convert(None)
        for is_summer in (True, False)
    )
    if summer.isna().any():
        table.refuse(
            row := int(summer.isna().argmax()),
            f"{local[row]} never came in {zone}, whose clocks went forward then. If the file "
            "keeps standard time all year, give its offset as the zone, as in UTC-6.",
        )
    # In the hour that comes twice, the first of two rows with one time is summer time.
    order = slice(None, None, 1 if local[0] <= local[-1] else -1)
    is_second, is_twice = local[order].duplicated()[order], local.duplicated(keep=False)
    times = summer.where(~is_second, winter)
    return pd.DatetimeIndex(times.where(is_twice | (summer == winter)))
