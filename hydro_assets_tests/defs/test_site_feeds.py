"""Hourly sites on feeds and on tables: `init`, the sensor, `status` and `doctor`."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from hydro_assets.leads.effort import EFFORTS, Effort
from hydro_assets.periods import water_year
from hydro_assets.project.demo.floods import write_simulated_floods
from hydro_assets.project.demo.outlook import TARGET, write_simulated_outlook
from hydro_assets.project.project import Project
from hydro_assets_tests.defs.test_live import assets_in, tick, update
from hydro_assets_tests.loopback.hourly import HOUR, Hours
from hydro_assets_tests.loopback.server import Fault
from hydro_assets_tests.support import changed, hydro, replace_in, sql, versions

GAUGE, UPSTREAM = "09000001", "09000002"
M3_PER_FT3 = 0.3048**3


@pytest.fixture
def hours(server, monkeypatch):
    """A short record and brief training: these tests are of what is made when."""
    monkeypatch.setitem(EFFORTS, "standard", Effort(2, 400, 2, 1, 2))
    server.hours = Hours(server.world, day_count=160)
    return server.hours


def make_site(root, product, *options):
    hydro("init", root, "--product", product, "--simulated", *options)
    path = root / "hydro.toml"
    text = re.sub(r"leads_hours = .*", "leads_hours = [1, 6]", path.read_text())
    path.write_text(f"{text}\n[services]\nretries = 0\n")
    return root


def issue_times(root):
    rows = sql(root, "SELECT DISTINCT issue_time FROM forecasts ORDER BY 1")
    return list(pd.to_datetime(rows["issue_time"]))


def stored(root):
    rows = sql(root, "SELECT gauge_id, time, value FROM observations")
    return rows.astype({"time": "M8[us]"}).pivot(index="time", columns="gauge_id", values="value")


def follow_the_sensor(root):
    """Gives what the update changed. No model may be among it."""
    before = versions(root)
    assert tick(root).run_requests
    assert update(root).success
    assert tick(root).skip_message == "Nothing is new."
    remade = changed(before, versions(root))
    assert not any("_model/" in each for each in remade & before.keys())
    return remade


def test_a_live_stage_site(server, hours, tmp_path):
    inputs = f"usgs:{UPSTREAM}@flow,ndawn:Fargo,era5-land"
    root = make_site(
        tmp_path / "red", "stage", "--target", f"usgs:{GAUGE}", "--unit", "m", "--inputs", inputs
    )
    site = Project.open(root).settings.stage["red"]
    assert site.delay_hours["era5_rain_mm"] == 168
    assert "stage_report/red" in follow_the_sensor(root)
    series = stored(root).loc[hours.first_hour :]
    flow_cfs = hours.flow_cfs(GAUGE, series.index)
    np.testing.assert_allclose(series[GAUGE], 0.3048 * (2 + flow_cfs**0.4).round(2))
    np.testing.assert_allclose(series[f"{UPSTREAM}_flow"], hours.flow_cfs(UPSTREAM, series.index))
    np.testing.assert_allclose(series["fargo_rain_mm"], 25.4 * (series.index.hour == 6))
    assert series["era5_temperature_c"].count() > 24 * 150

    # A revision in the training period, a new hour, and an input's service down.
    revised = pd.Timestamp(site.train.last)
    hours.revise(GAUGE, revised, value=5.0)
    hours.add_hour()
    server.faults = [Fault("ndawn", 503)]
    before = versions(root)
    assert tick(root).run_requests
    assert update(root).success
    remade = changed(before, versions(root))
    assert {each for each in remade if "observations" in each} == {
        f"stage_observations/red/{water_year(each)}" for each in (revised, hours.last_hour)
    }
    assert "stage_model" not in assets_in(remade)
    assert issue_times(root) == [hours.last_hour - HOUR, hours.last_hour]
    assert stored(root).at[revised, GAUGE] == pytest.approx(5 * 0.3048)
    status = hydro("status", "--project", root)
    assert re.search(r"behind +stage_model", status)
    assert re.search(r"current +stage_forecasts", status)
    assert re.search(r"Note on red.*NDAWN.*answered 503", status)
    assert "answered 503" in tick(root).skip_message


def test_a_live_correction_site(server, hours, tmp_path):
    options = ("--target", f"usgs:{GAUGE}", "--nwm", "2.1", "--nwm-forecasts", "nwps")
    root = make_site(tmp_path / "creek", "correction", *options, "--unit", "cfs")
    server.faults = [Fault("nwm.zarr/streamflow/2", 500)]
    assert "answered 500" in hydro("run", "correction_observations", "--project", root, status=2)
    assert not versions(root)
    assert re.search(r"failing +correction_observations", hydro("status", "--project", root))
    server.faults = []
    hydro("run", "correction_forecasts", "--project", root)
    run = stored(root)["nwm"].dropna()
    np.testing.assert_allclose(run * M3_PER_FT3, hours.nwm_m3_s(GAUGE, run.index), atol=1e-6)

    hours.add_hour()
    assert "correction_forecasts/creek" in follow_the_sensor(root)
    assert issue_times(root) == [hours.issue_hour - HOUR, hours.issue_hour]
    issued = sql(root, "FROM nwm_forecasts")
    assert len(issued) == 2 * 18
    valid = pd.DatetimeIndex(issued["valid_time"])
    np.testing.assert_allclose(issued["value"] * M3_PER_FT3, hours.nwm_m3_s(GAUGE, valid))
    assert set(sql(root, "SELECT kind FROM forecasts")["kind"]) == {"forecast"}

    hydro("backup", tmp_path / "backup", "--project", root)
    kept = {path: path.read_bytes() for path in root.glob("archive/**/*.parquet")}
    shutil.rmtree(root / "archive")
    hydro("restore", tmp_path / "backup", "--project", root)
    assert kept and kept == {path: path.read_bytes() for path in kept}


def write_table(path, hours, last_hour, run_ahead_hours=0):
    times = pd.date_range(hours.first_hour, last_hour + run_ahead_hours * HOUR, freq="h")
    flow = pd.Series(hours.flow_cfs(GAUGE, times), times)[:last_hour]
    table = pd.DataFrame({"gauge": flow, "run": hours.nwm_m3_s(GAUGE, times) / M3_PER_FT3}, times)
    table.tz_localize("UTC").to_csv(path, index_label="time")
    return path


@pytest.mark.parametrize(
    ("product", "options"), [("stage", ("--inputs", "")), ("correction", ("--nwm", "run"))]
)
def test_a_new_row_in_a_table_gives_a_forecast(hours, tmp_path, product, options):
    table = write_table(tmp_path / "table.csv", hours, hours.last_hour, 6)
    root = make_site(tmp_path / "own", product, "--from", table, "--target", "gauge", *options)
    assert not tick(root).run_requests  # its first training is the user's to start
    hydro("run", f"{product}_forecasts", "--project", root)

    table = write_table(table, hours, hours.last_hour + HOUR, 6)
    replace_in(root / "hydro.toml", "seed = 0", "seed = 1")
    assert f"{product}_conditions/own" in follow_the_sensor(root)
    assert issue_times(root) == [hours.last_hour, hours.last_hour + HOUR]


def test_saved_files_beside_a_table_come_to_one_clock(hours, tmp_path):
    table = write_table(tmp_path / "table.csv", hours, hours.last_hour)
    day = hours.first_hour + 48 * HOUR
    dates = dict.fromkeys(("begin_date", "end_date"), str(day.date()))
    (export := tmp_path / "fargo.csv").write_text(hours.ndawn_table(dates))
    (rdb := tmp_path / "upstream.rdb").write_text(
        "agency_cd\tsite_no\tdatetime\ttz_cd\t1_00065\t1_00065_cd\n5s\t15s\t20d\t6s\t14n\t10s\n"
        + "".join(f"USGS\t05054000\t{day.date()} 0{n}:00\tCST\t{n}.5\tP\n" for n in (1, 2, 3))
    )
    weather = {"t2m": ("valid_time", [273.15, 283.15]), "tp": ("valid_time", [0.002, 0.001])}
    place = {"valid_time": [day + 7 * HOUR, day + 8 * HOUR], "latitude": 47.0, "longitude": -97.0}
    xr.Dataset(weather, place).to_netcdf(grid := tmp_path / "era5.nc")
    options = ("--from", table, "--target", "gauge")
    inputs = f"run,ndawn:{export},usgs:{rdb},era5:{grid}"
    root = make_site(tmp_path / "own", "stage", *options, "--inputs", inputs)
    replace_in(root / "hydro.toml", "step_hours", 'accumulation = "hourly"\nstep_hours')
    hydro("run", "stage_observations", "--project", root)
    names = ["fargo_temperature_c", "05054000", "era5_temperature_c", "era5_rain_mm"]
    row = stored(root).loc[day + 8 * HOUR]
    np.testing.assert_allclose(row[names], [(58 - 32) / 1.8, 2.5, 10, 1], rtol=1e-5)
    assert row[["gauge", "run"]].notna().all()
    assert hydro("doctor", "--project", root).count("ok     own: ") == 4

    replace_in(rdb, "2.5", "9.5")
    hydro("run", "stage_observations", "--project", root)
    assert stored(root).at[day + 8 * HOUR, "05054000"] == 9.5


def test_status_and_doctor_know_every_product(server, hours, tmp_path):
    root, data = tmp_path / "all", tmp_path / "data"
    peaks, descriptors = write_simulated_floods(data)
    monthly, indices = write_simulated_outlook(data, year_count=24)
    table = write_table(data / "hourly.csv", hours, hours.last_hour)
    hydro("init", root, "--huc", "15", "--region", "daily")
    for product, *options in (
        ("floods", "--from", peaks, "--descriptors", descriptors),
        ("stage", "--from", table, "--target", "gauge", "--inputs", "ndawn:23"),
        ("correction", "--target", f"usgs:{GAUGE}", "--nwm", "3.0", "--nwm-forecasts", "nwps"),
        ("outlook", "--from", monthly, "--target", TARGET, "--indices", indices),
    ):
        hydro("add", product, "--product", product, *options, "--project", root)
    products = set(Project.open(root).settings.places)
    assert set(re.findall(r"(?m)^ok +(\w+):", hydro("doctor", "--project", root))) == products
    status = hydro("status", "--project", root)
    assert products <= set(re.findall(r"(?m)^missing +\w+ +([a-z]+)", status))
    assert "failing" not in status

    for path in (peaks, table):
        path.unlink()
    replace_in(monthly, TARGET, "renamed")
    server.faults = [Fault("nwps|gridmet", 503)]
    said = hydro("doctor", "--project", root, status=2)
    assert set(re.findall(r"(?m)^failed (\w+):", said)) == products
    assert "HYDRO_NWPS_URL" in said
    assert re.search(r"failing +\w+ +floods", hydro("status", "--project", root))


def test_doctor_tries_the_services_of_floods_and_outlooks(server, tmp_path, monkeypatch):
    for name in ("PSL", "CPC", "CPC_PATTERNS"):
        monkeypatch.setenv(f"HYDRO_{name}_URL", f"{server.url}/noaa")
    (gauges := tmp_path / "gauges.txt").write_text(GAUGE)
    hydro("init", root := tmp_path / "daily", "--gauges", gauges)
    options = ("--daily-region", "daily", "--target", GAUGE, "--indices", "noaa")
    hydro("add", "months", "--product", "outlook", *options, "--project", root)
    hydro("add", "peaks", "--product", "floods", "--gauges", gauges, "--project", root)
    assert "failing" not in hydro("status", "--project", root)

    server.faults = [Fault("noaa/tele", 404), Fault("noaa", body=b"1950"), Fault("peaks", 503)]
    said = hydro("doctor", "--project", root, status=2)
    assert re.findall(r"(?m)^failed (\w+: \w+)", said) == ["peaks: USGS", "months: cpc_patterns"]
    server.faults[2] = Fault("peaks/items", body=b'{"features": [], "numberReturned": 0}')
    assert "ok     peaks: USGS" in hydro("doctor", "--project", root, status=2)


@pytest.mark.parametrize(
    ("product", "options", "cause"),
    [
        ("stage", ("--target", GAUGE), "as in --target usgs:"),
        ("stage", ("--target", "usgs:01234567"), "no continuous stage"),
        ("stage", ("--target", f"usgs:{GAUGE}", "--inputs", UPSTREAM), "is no feed"),
        ("stage", ("--target", f"usgs:{GAUGE}", "--inputs", "ndawn:Fargoo"), "Did you mean"),
        ("stage", ("--target", f"usgs:{GAUGE}", "--unit", "cfs"), "ft or m"),
        ("correction", ("--target", f"usgs:{GAUGE}", "--nwm-forecasts", "nwps"), "to train on"),
        ("correction", ("--target", f"usgs:{GAUGE}", "--nwm", "3.0@99"), "no reach 99"),
    ],
)
def test_a_mistaken_feed_is_named(hours, tmp_path, product, options, cause):
    assert cause in hydro("init", tmp_path / "site", "--product", product, *options, status=2)
    assert not (tmp_path / "site/hydro.toml").exists()
