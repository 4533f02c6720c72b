"""The sensor, the schedule and the daemon, against the loopback server."""

import re

import dagster as dg
import pandas as pd
import pytest

from hydro_assets.definitions import build_definitions
from hydro_assets.defs import live, without_daemon
from hydro_assets.defs.instance import open_instance
from hydro_assets.defs.watch import Look
from hydro_assets.periods import water_year
from hydro_assets.project.demo.basins import write_simulated_basins
from hydro_assets.project.project import Project
from hydro_assets_tests.loopback.server import Fault
from hydro_assets_tests.loopback.world import World
from hydro_assets_tests.support import (
    changed,
    hydro,
    live_project,
    replace_in,
    running_ui,
    sql,
    versions,
    wait_for,
)

FITTED = (
    "catchment_descriptors",
    "pooled_model",
    "subgroup_models",
    "finetuned_models",
    "model_selection",
    "forecast_models",
)


def tick(root, cursor=None):
    return without_daemon.tick(Project.open(root), cursor)


def update(root, run_config=None):
    return without_daemon.update(Project.open(root), run_config, raise_on_error=False)


def assets_in(labels):
    return {label.split("/")[0] for label in labels}


@pytest.fixture
def any_server(serve, world_original, request):
    """Real flows where they are at hand."""
    try:
        data = request.getfixturevalue("real_data")
    except pytest.skip.Exception:
        return request.getfixturevalue("server")
    gauges = (data / "daily/colorado_36.txt").read_text().split()[::12]
    return serve(World(data / "daily/camels_us", gauges, data / "gages2", year_count=12))


def test_the_daemon_builds_a_region_and_keeps_it_current(any_server, tmp_path):
    server, world = any_server, any_server.world
    root = live_project(tmp_path / "live")
    replace_in(root / "hydro.toml", "poll_minutes = 15", "poll_minutes = 0.02")

    with running_ui(root), open_instance(Project.open(root)) as instance:

        def updates():
            return instance.get_runs(dg.RunsFilter(job_name="update"))

        def wait_for_update(count):
            wait_for(lambda: len(runs := updates()) >= count and runs[0].is_finished)
            return updates()[0]

        def polls():
            return sum("last_modified=" in each for each in server.requests)

        assert wait_for_update(1).is_success
        assert "Everything is current" in hydro("status", "--project", root)
        assert (root / "reports/live.html").exists()

        before, old_day = (
            versions(root),
            pd.Timestamp(Project.open(root).settings.regions["live"].train.last),
        )
        server.faults = [Fault("daily/items", 503)]  # so that no poll sees only one of the changes
        wait_for(lambda: any("answered 503" in each["text"] for each in server.posts))
        world.add_day(weather=False)
        world.revise(world.sites.index[1], old_day, value=4321.0)
        server.faults = []
        assert wait_for_update(2).is_success
        remade = changed(before, after := versions(root))
        years = {water_year(old_day), water_year(world.last_day)}
        assert {each for each in remade if re.search(r"/\d{4}$", each)} == {
            f"raw_gauges/live/{y}" for y in years
        }
        assert {"report", "forecasts", "conditions"} <= assets_in(remade)
        assert not assets_in(remade) & set(FITTED)
        status = hydro("status", "--project", root)
        assert re.search(r"behind +pooled_model +live: inputs changed: raw_gauges", status)
        assert re.search(r"current +forecasts +live", status)
        log = [each.message for each in instance.all_logs(updates()[0].run_id)]
        assert "forecasts live: 1 new version" in log

        run_count, poll_count = instance.get_runs_count(), polls()
        world.touch()
        wait_for(lambda: polls() >= poll_count + 2)
        assert (instance.get_runs_count(), versions(root)) == (run_count, after)

        world.weather_last_day = world.last_day
        server.faults = [Fault("gridmet.*var=", "html")]
        assert wait_for_update(3).is_failure
        wait_for(lambda: any("an HTML page" in each["text"] for each in server.posts))
        server.faults = []
        wait_for(lambda: updates()[0].is_success)
        assert f"reanalysis_forcing/live/{water_year(world.last_day)}" in changed(
            after, versions(root)
        )
    assert sum("answered 503" in each["text"] for each in server.posts) == 1


def test_a_poll_of_300_gauges_with_nothing_new(serve, brief_training, tmp_path):
    data = write_simulated_basins(tmp_path / "data", basin_count=300, year_count=9)
    server = serve(World(data, year_count=4))
    server.world.polygons = dict(
        list(server.world.polygons.items())[:1]
    )  # so that training is short
    root = live_project(tmp_path / "live")
    replace_in(root / "hydro.toml", "\nrasters =", "\n# rasters =")
    hydro("run", "--project", root)
    server.requests = []
    result = tick(root)
    assert (result.run_requests, result.skip_message) == ([], "Nothing is new.")
    assert len(server.requests) <= 5


def test_periods_roll_and_models_retrain_only_when_asked(server, brief_training, tmp_path):
    world, today = server.world, server.world.last_day
    world.last_day = world.weather_last_day = today - pd.Timedelta(days=366)
    root = live_project(tmp_path / "live", "--huc", "15")
    replace_in(root / "hydro.toml", 'retrain = "never"', 'retrain = "monthly"')
    assert update(root).success
    before, split = versions(root), Project.open(root).settings.regions["live"].split

    stale = tick(root)
    assert not stale.asset_events[0].passed
    assert {each["event"] for each in server.posts} == {"stale"}
    assert tick(root, stale.cursor).asset_events == []
    assert len(server.posts) == 2

    world.daily.loc[world.daily["time"] > world.last_day, "last_modified"] = pd.Timestamp("2021")
    world.last_day = world.weather_last_day = today
    assert tick(root).run_requests
    assert update(root).success
    assert tick(root, stale.cursor).asset_events[0].passed
    assert not assets_in(changed(before, versions(root))) & set(FITTED)
    assert "can roll on to" in hydro("status", "--project", root)

    replace_in(root / "hydro.toml", "seed = 0", "seed = 1")
    assert not tick(root).run_requests
    assert update(root).success
    assert versions(root)["pooled_model/live"] == before["pooled_model/live"]

    schedule = build_definitions(Project.open(root)).resolve_schedule_def("retrain")
    [request] = schedule.evaluate_tick(dg.build_schedule_context()).run_requests
    assert update(root, request.run_config).success
    rolled = Project.open(root).settings.regions["live"].split
    assert (rolled.train.first, rolled.train.last.year) == (
        split.train.first,
        split.train.last.year + 1,
    )
    assert versions(root)["pooled_model/live"] != before["pooled_model/live"]
    assert "Everything is current" in hydro("status", "--project", root)
    assert sql(root, "SELECT max(valid_time)::DATE FROM predictions").iloc[0, 0] == str(
        rolled.test.last
    )

    server.posts = []
    for request_id in (1, 2):
        server.faults = [Fault("daily/items", 503, body=b'{"description": "id %d"}' % request_id)]
        assert "answered 503" in tick(root).skip_message
    assert len(server.posts) == 1

    server.faults = [Fault("daily/items", 429, headers={"Retry-After": "3000"})]
    assert "wait of 3000 s" in tick(root).skip_message
    server.requests = []
    assert "wait of 3000 s" in tick(root).skip_message
    assert server.requests == []


def test_no_key_reaches_a_manifest_log_error_or_report(
    server, brief_training, tmp_path, monkeypatch, capfd, caplog
):
    keys = {"API_USGS_PAT": "s3cret-usgs", "CDSAPI_KEY": "s3cret-cds", "EDH_TOKEN": "s3cret-hub"}
    for name, key in keys.items():
        monkeypatch.setenv(name, key)
    for name in ("USGS", "NID", "DEM"):
        address = server.environment[f"HYDRO_{name}_URL"].replace("//", "//me:s3cret-password@")
        monkeypatch.setenv(f"HYDRO_{name}_URL", address)
    server.key = keys["CDSAPI_KEY"]
    root = live_project(tmp_path / "live", "--huc", "15", "--weather", "era5-land")
    replace_in(root / "hydro.toml", "retries = 1", "retries = 0")

    server.faults = [Fault(".", 500)]
    said = [hydro(command, "--project", root, status=2) for command in ("run", "doctor")]
    server.faults = [Fault("/tp/|dem|nid", 403)]
    assert not update(root).success
    server.faults = []
    said += [hydro(command, "--project", root) for command in ("status", "run")]
    server.faults = [Fault("daily|webhook", 400)]
    said += [str(tick(root)), *capfd.readouterr(), caplog.text, str(server.posts)]

    files = {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
    assert root / "reports/live.html" in files
    for place, text in (*enumerate(each.encode() for each in said), *files.items()):
        assert b"s3cret" not in text and b"key-0f-the-hook" not in text, place


def test_a_failing_region_waits_and_delays_no_other(server, tmp_path, monkeypatch):
    root = live_project(tmp_path / "live")
    with open_instance(Project.open(root)) as instance:
        instance.add_run(dg.DagsterRun("update", status=dg.DagsterRunStatus.FAILURE))
    cursor, launches = None, []
    for due in (["failing"], ["failing", "sound"], ["failing"], ["failing", "sound"]):
        monkeypatch.setattr(live, "look", lambda _, due=due: Look(reasons=due, due=due))
        result = tick(root, cursor)
        cursor = result.cursor
        launches.append(len(result.run_requests))
    assert launches == [0, 1, 0, 1]
