"""Simulated stand-ins for the files that the manual's commands name."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio.raw

from hydro_assets.project.demo import sites
from hydro_assets.project.demo.floods import write_simulated_floods
from hydro_assets.project.demo.outlook import TARGET, simulate, write_simulated_outlook
from hydro_assets.project.demo.regions import demo_project
from hydro_assets_tests.catchments.test_grids import TRIANGLE, hourly_grids
from hydro_assets_tests.support import hydro, write_camels

# Those of the loopback server.
GAUGES = ["09000001", "09000002", "09000003", "09000004"]
_GAGES2_HEADINGS = {
    "catchment_id": "STAID",
    "latitude_deg": "LAT_GAGE",
    "longitude_deg": "LNG_GAGE",
    "area_km2": "DRAIN_SQKM",
}
_PEAKS_CFS = dict(enumerate(np.random.default_rng(0).lognormal(7, 0.5, 30).round(), start=1991))


def _text(*lines):
    return lambda path: path.write_text("".join(f"{line}\n" for line in lines))


def _catchments(folder):
    peaks, catchments = write_simulated_floods(folder / "simulated_floods", 24, 4)
    numbers = {"simulated_creek_": "09000"}
    peaks, catchments = (pd.read_csv(e).replace(numbers, regex=True) for e in (peaks, catchments))
    return peaks, catchments.rename(columns=_GAGES2_HEADINGS)


def _gages2(path):
    path.mkdir()
    catchments = _catchments(path.parent)[1]
    catchments.to_csv(path / "conterm_basinid.csv", index=False)
    dams = {"MAJ_NDAMS_2009": catchments.index % 2, "NDAMS_2009": 1, "STOR_NOR_2009": 150}
    catchments[["STAID"]].assign(**dams).to_csv(path / "conterm_hydromod_dams.csv", index=False)


def _hours(path, **columns):
    table = sites.simulated_hours(150)[list(columns.values())]
    table.set_axis(list(columns), axis="columns").to_csv(path)


def _months(path, target):
    simulate(24)[0].rename(columns={TARGET: target}).to_csv(path, date_format="%Y-%m")


def _ndawn(path):
    hours = pd.date_range("2020-05-01", "2020-10-01", freq="h")
    _text(
        "Station Name,Latitude,Longitude,Elevation,Year,Month,Day,Hour,Avg Air Temp",
        ",deg,deg,ft,,,,CST,Degrees F",
        *(f"Fargo,46.9,-96.8,902,{t:%Y,%m,%d},{100 * (t.hour + 1)},{50 + t.hour}" for t in hours),
    )(path)


def _psf(path):
    WRITERS["watstore.txt"](path.with_name("watstore.txt"))
    _text("I ASCI watstore.txt", f"Station {GAUGES[0]}")(path)


def _polygons(path):
    outlines = np.array([TRIANGLE["basin"].wkb] * 2, object)
    ids = np.array(["rokel", "sewa"], object)
    pyogrio.raw.write(path, outlines, [ids], ["gauge_id"], geometry_type="Polygon", crs="EPSG:4326")


def _demo(path):
    """As `hydro demo` lays it out, with only the first model trained."""
    hydro("run", "pooled_model", "--project", demo_project(path).root)


WRITERS = {
    "camels_us": partial(
        write_camels, gauge_ids=GAUGES[:2], first_day="1980-01-01", last_day="2008-09-30"
    ),
    "gages2": _gages2,
    "gauges.txt": _text(*GAUGES[:2]),
    "peaks.csv": lambda path: _catchments(path.parent)[0].to_csv(path, index=False),
    "sites.csv": lambda path: _catchments(path.parent)[1][-4:].to_csv(path, index=False),
    "peaks.rdb": _text(
        "agency_cd\tsite_no\tpeak_dt\tpeak_va\tpeak_cd",
        "5s\t15s\t10d\t8s\t33s",
        *(f"USGS\t{GAUGES[0]}\t{year}-05-01\t{cfs}\t" for year, cfs in _PEAKS_CFS.items()),
    ),
    "watstore.txt": _text(
        *(f"3{GAUGES[0]:15}{year}0501{cfs:7.0f}" for year, cfs in _PEAKS_CFS.items())
    ),
    "run.psf": _psf,
    "levels.csv": partial(_hours, level=sites.STAGE, upstream=sites.UPSTREAM),
    "flows.csv": partial(_hours, gauge=sites.FLOW, nwm=sites.NWM),
    "fargo.csv": _ndawn,
    "monthly.csv": partial(_months, target="flow"),
    "NaturalMonthly.csv": partial(_months, target=GAUGES[3]),
    "psl": lambda path: write_simulated_outlook(path.parent / "simulated_months")[1].rename(path),
    "basins.gpkg": _polygons,
    "era5_land_2025.nc": lambda path: hourly_grids().to_netcdf(path),
    "hydro-demo": _demo,
}


def write_if_named(word):
    """`word` is from a command or a string in Python. A path may follow a prefix and a colon."""
    path = Path(word.rpartition(":")[2])
    for each in (path, *path.parents):
        if each.name in WRITERS and not each.exists():
            each.parent.mkdir(parents=True, exist_ok=True)
            WRITERS[each.name](each.absolute())
