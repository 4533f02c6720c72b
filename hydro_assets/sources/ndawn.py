"""Hourly weather of the North Dakota Agricultural Weather Network, from its service or exports."""

import html
import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from hydro_assets.errors import HydroError, listed, suggestion
from hydro_assets.sources.basin_folder import find_files
from hydro_assets.sources.table_files import read_table, table_under_header
from hydro_assets.sources.text_table import TextTable, column_key
from hydro_assets.sources.web import ServiceError, Web, without_secrets

# Its clock keeps Central Standard Time all year, and names each hour by its end.
UTC_OFFSET = pd.Timedelta(hours=-6)
_STATION = "Station Name"
_J_PER_M2_IN_A_LANGLEY = 41_840
# The scale and offset from each unit to ours. The first is the one that NDAWN exports.
_CELSIUS = {"degreesf": (5 / 9, -32 * 5 / 9), "degreesc": (1, 0)}
_RADIATION = {"lys": (_J_PER_M2_IN_A_LANGLEY / 3600, 0), "wm2": (1, 0), "mjm2": (1e6 / 3600, 0)}
# Our name: its heading, its code in a request, and its units.
VARIABLES: dict[str, tuple[str, str, dict[str, tuple[float, float]]]] = {
    "temperature_c": ("Avg Air Temp", "hdt", dict(_CELSIUS)),
    "humidity_pct": ("Avg Rel Hum", "hdrh", {"percent": (1, 0)}),
    "wind_m_s": ("Avg Wind Speed", "hdws", {"mph": (0.44704, 0), "ms": (1, 0)}),
    "radiation_w_m2": ("Avg Sol Rad", "hdsr", dict(_RADIATION)),
    "rain_mm": ("Total Rainfall", "hdr", {"inch": (25.4, 0), "in": (25.4, 0), "mm": (1, 0)}),
    "dew_point_c": ("Avg Dew Point", "hddp", dict(_CELSIUS)),
    "pressure_hpa": ("Avg Baro Press", "hdbp", dict.fromkeys(("mbar", "mb", "hpa"), (1, 0))),
}


@dataclass(frozen=True)
class Ndawn:
    url: str
    web: Web

    def station(self, name: str) -> tuple[str, int]:
        """The name as NDAWN spells it, and the number that requests take."""
        page = self.web.get("NDAWN", f"{self.url}/weather-data-daily.html", is_page=True)
        menu = re.search(r"(?s)table-stns.*?</select>", page.decode(errors="replace"))
        options = re.findall(r"<option[^>]*value=\W?(\d+)[^>]*>([^<,(]+)", menu[0] if menu else "")
        if not options:
            raise HydroError(
                f"{self._name} lists no stations. Give the station's number, as in ndawn:Fargo@23."
            )
        # A name ends with the way from its town, as in Grand Forks 3S.
        full = {int(number): html.unescape(text).strip() for number, text in options}
        towns = {number: re.sub(r" \d*[NSEW]{1,3}$", "", text) for number, text in full.items()}
        found = [
            number
            for number in full
            if column_key(name) in map(column_key, (full[number], towns[number], str(number)))
        ]
        if len(found) > 1:
            both = listed(f"{full[number]} ({number})" for number in found)
            raise HydroError(f"NDAWN's '{name}' could be {both}. Give its number.")
        if not found:
            raise HydroError(f"NDAWN has no station '{name}'. {suggestion(name, towns.values())}")
        return towns[found[0]], found[0]

    def hourly(self, station: int, first: date, last: date) -> pd.DataFrame:
        """As `read_hourly`, for NDAWN's own days."""
        codes = "".join(f"&variable={code}" for _, code, _ in VARIABLES.values())
        query = f"ttype=hourly&station={station}{codes}&begin_date={first}&end_date={last}"
        body = self.web.get("NDAWN", f"{self.url}/table.csv?{query}")
        lines = pa.array([*body.decode(errors="replace").splitlines(), ""])
        try:
            if table := table_under_header(Path("its table"), lines, _STATION):
                return _rows(table).drop(columns=["station", "file"])
        except HydroError as error:
            raise ServiceError(self._name, f"sent what cannot be read ({error})", 200) from None
        raise ServiceError(self._name, "sent something other than its table", 200)

    @property
    def _name(self) -> str:
        return f"NDAWN at {without_secrets(self.url)}"


def export_files(path: Path) -> list[Path]:
    files = [path] if path.is_file() else find_files(path, "*.[cC][sS][vV]")
    if not files:
        raise HydroError(f"{path} is not an NDAWN export, or a folder of them. Check the path.")
    return files


def read_hourly(path: Path) -> pd.DataFrame:
    """`variable, time, value, qualifier` of one station, in UTC and SI, from a file or a folder."""
    rows = pd.concat(_rows(read_table(each, _STATION)) for each in export_files(path))
    if len(stations := rows["station"].drop_duplicates()) > 1:
        raise HydroError(f"{path} holds the stations {listed(stations)}. Export each one apart.")
    if rows.empty:
        raise HydroError(f"{path} holds no value. Export it again.")
    key = ["variable", "time"]
    rows = rows.drop_duplicates([*key, "value"]).sort_values(key, ignore_index=True)
    if (twice := rows.duplicated(key)).any():
        row = rows.iloc[int(twice.argmax())]
        raise HydroError(
            f"{row['file']} gives a second, other {row['variable']} for "
            f"{row['time'] + UTC_OFFSET} CST. Keep one."
        )
    return rows.drop(columns=["station", "file"])


def _rows(table: TextTable) -> pd.DataFrame:
    if "Hour" not in table:
        raise HydroError(f"{table.path} has no column 'Hour'. Export NDAWN's hourly table.")
    present = {name: each for name, each in VARIABLES.items() if each[0] in table}
    if not present:
        headings = listed(each[0] for each in VARIABLES.values())
        raise HydroError(f"{table.path} has none of {headings}. Export it with them.")
    is_units = np.asarray(table.text("Year") == "") & np.asarray(table.text(_STATION) == "")
    units = {each[0]: "".join(table.text(each[0])[is_units][:1]) for each in present.values()}
    table = table.take(np.flatnonzero(~is_units))

    clock = table.numbers("Hour")
    if not (is_hour := np.isin(clock, np.arange(100, 2500, 100))).all():
        table.refuse(int(is_hour.argmin()), "Hour is not one of 100 to 2400. Restore the original.")
    days = table.dates_from_parts("Year", "Month", "Day")
    times = (days + (clock // 100).astype("m8[h]") - UTC_OFFSET).as_unit("us")
    parts = []
    for name, (heading, _, known_units) in present.items():
        unit = column_key(units[heading].replace("%", "percent")) or next(iter(known_units))
        if unit not in known_units:
            raise HydroError(
                f"{table.path} has {heading} in '{units[heading]}'. Export it in NDAWN's own units."
            )
        scale, offset = known_units[unit]
        flags = table.text(f"{heading} Flag") if f"{heading} Flag" in table else [""] * len(times)
        flag = pd.Series(flags, dtype="str").str.upper()
        part = {
            "station": table.text(_STATION).str.title(),
            "variable": name,
            "time": times,
            "value": table.numbers(heading, np.asarray(flag.isin(("M", "N/A")))) * scale + offset,
            "qualifier": flag.replace({"E": "ESTIMATED"}).where(flag != ""),
        }
        parts.append(pd.DataFrame(part))
    return pd.concat(parts, ignore_index=True).dropna(subset="value").assign(file=str(table.path))
