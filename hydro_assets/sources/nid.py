"""The National Inventory of Dams, as the US Army Corps of Engineers exports it."""

import re
from pathlib import Path

import pandas as pd

from hydro_assets.sources.table_files import read_table

_COLUMNS = {
    "Latitude": "latitude_deg",
    "Longitude": "longitude_deg",
    "Year Completed": "year_completed",
    "NID Height (Ft)": "height_ft",
    "NID Storage (Acre-Ft)": "max_storage_acre_ft",
    "Normal Storage (Acre-Ft)": "normal_storage_acre_ft",
}


def looks_like_inventory(start: bytes) -> bool:
    return bool(re.search(rb"(?i)\bnid[ _]?id\b", start.replace(b"\0", b"")))


def is_inventory(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return looks_like_inventory(file.read(20_000))


def read_inventory(path: Path) -> pd.DataFrame:
    """A row for each `NID ID`. A reservoir's dikes share its id, and each repeats its storage."""
    table = read_table(path, "NID ID")
    rows = pd.DataFrame({ours: table.numbers(theirs) for theirs, ours in _COLUMNS.items()})
    rows["year_completed"] = rows["year_completed"].where(rows["year_completed"] > 0)
    rows["nid_id"] = table.text("NID ID").str.upper()
    rows = rows[rows["nid_id"] != ""]  # a row of totals or units
    structures = rows.sort_values(["height_ft", "latitude_deg"], ascending=False).groupby("nid_id")
    return structures.agg(
        {
            **dict.fromkeys(("latitude_deg", "longitude_deg"), "first"),
            "year_completed": "min",
            **dict.fromkeys(("height_ft", "max_storage_acre_ft", "normal_storage_acre_ft"), "max"),
        }
    )
