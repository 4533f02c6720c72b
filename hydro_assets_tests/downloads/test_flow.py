"""Daily flow from the loopback server, through `hydro run raw_gauges`."""

import pandas as pd
import pytest

from hydro_assets.periods import water_year
from hydro_assets.project.project import Project
from hydro_assets.store.store import Store
from hydro_assets_tests.loopback.server import Fault
from hydro_assets_tests.support import changed, hydro, replace_in, sql, stored_bytes, versions


def ingest(root, status=0):
    return hydro("run", "raw_gauges", "--project", root, status=status)


def assert_matches(root, world):
    rows = sql(root, "SELECT gauge_id, time, value FROM observations ORDER BY ALL")
    served = world.daily[world.daily["time"] <= world.last_day].dropna(subset="value")
    served = served.sort_values(["monitoring_location_id", "time"])
    assert rows["value"].tolist() == served["value"].tolist()
    assert pd.to_datetime(rows["time"]).tolist() == served["time"].tolist()


def days_ago(world, count):
    return world.last_day - pd.Timedelta(days=count)


def test_new_and_revised_days_remake_only_their_years(server, fresh):
    world, old_day = server.world, days_ago(server.world, 800)
    ingest(fresh)
    assert not [each for each in server.requests if not each.startswith("/usgs")]
    before = versions(fresh)
    world.add_day()
    world.revise("09000002", old_day, value=1234.5, qualifier=["ICE", "ESTIMATED"])
    ingest(fresh)
    years = {water_year(world.last_day), water_year(old_day)}
    assert changed(before, versions(fresh)) == {f"raw_gauges/live/{year}" for year in years}
    assert_matches(fresh, world)
    revised = sql(fresh, "FROM observations WHERE value = 1234.5").iloc[0]
    assert (revised["qualifier"], revised["approved"], revised["unit"]) == (
        "ESTIMATED,ICE",
        True,
        "ft3/s",
    )
    old, new = Store(fresh / "store").history("raw_gauges", f"live/{water_year(old_day)}")
    assert 1234.5 not in Store(fresh / "store").table([old])["value"].to_numpy()
    assert "last_modified" in new.recipe.source.address

    before = stored_bytes(fresh)
    world.touch()
    assert "nothing was recomputed" in ingest(fresh)
    assert stored_bytes(fresh) == before

    world.revise("09000002", old_day, value=float("nan"), qualifier=["ICE"])
    ingest(fresh)
    assert_matches(fresh, world)


SERVICE_FAULTS = [
    (Fault("daily", 429), "429 Too Many Requests (its hourly quota"),
    (Fault("daily", 429, headers={"Retry-After": "3000"}), "asks for a wait of 3000 s"),
    (Fault("daily.*cursor", 500), "500 Internal Server Error"),
    (Fault("daily.*cursor", "cut"), "cut the connection"),
    (Fault("daily", "hang"), "timed out"),
    (Fault("daily", "html"), "an HTML page in place of data"),
    (Fault("daily", 200, body=b'{"features": [{"prop'), "cannot be read"),
]


@pytest.mark.parametrize(("fault", "cause"), SERVICE_FAULTS, ids=[c for _, c in SERVICE_FAULTS])
def test_a_service_fault_publishes_nothing_and_heals(server, fresh, fault, cause):
    replace_in(fresh / "hydro.toml", "retries = 1\ntimeout_s = 5", "retries = 0\ntimeout_s = 1.5")
    world, server.page_rows = server.world, 1000
    for _ in ("the first download", "an update"):
        before = stored_bytes(fresh)
        server.faults, server.requests = [fault], []
        assert cause in ingest(fresh, status=2)
        assert len(server.requests) < 20
        assert stored_bytes(fresh) == before
        assert cause in hydro("status", "--project", fresh)

        server.faults = []
        ingest(fresh)
        assert_matches(fresh, world)
        assert cause not in hydro("status", "--project", fresh)
        world.daily["value"] += 1
        world.touch(len(world.daily))


def test_a_short_wait_is_waited_out(server, fresh):
    server.faults = [Fault("daily", 429, count=1, headers={"Retry-After": "1"})]
    ingest(fresh)
    assert_matches(fresh, server.world)


def test_paging_is_bounded(server, fresh, monkeypatch):
    monkeypatch.setattr("hydro_assets.sources.usgs_client._MOST_PAGES", 4)
    server.faults = [Fault("daily", "endless")]
    assert "over 4 pages" in ingest(fresh, status=2)
    assert versions(fresh) == {}


@pytest.mark.parametrize(
    ("kind", "first_cause", "later_cause"),
    [
        ("last_32_days", "USGS sent 32 days of a record that it lists as", "USGS left out"),
        ("no_last_20_days", "of a record that it lists as", "USGS left out 20 days"),
    ],
)
def test_a_short_answer_shortens_nothing(server, fresh, kind, first_cause, later_cause):
    server.faults = [Fault("daily", kind)]
    assert first_cause in ingest(fresh, status=2)
    assert versions(fresh) == {}
    server.faults = []
    ingest(fresh)

    before, server.faults = stored_bytes(fresh), [Fault("daily", kind)]
    assert later_cause in ingest(fresh, status=2)
    assert stored_bytes(fresh) == before
    server.faults = []
    assert "USGS left out" not in ingest(fresh)
    assert_matches(fresh, server.world)


def test_a_change_that_no_poll_shows_is_found_by_reading_again(server, fresh):
    ingest(fresh)
    daily = server.world.daily
    first, second = daily.index[daily["time"] == days_ago(server.world, 700)][:2]
    daily.loc[first, "value"] += 1
    replace_in(fresh / "hydro.toml", "[live]", "[live]\nreread_days = 0")
    ingest(fresh)
    assert_matches(fresh, server.world)

    before, server.world.daily = versions(fresh), daily.drop(second)
    assert "USGS left out 1 day that it had sent before" in ingest(fresh)
    assert versions(fresh) == before
    replace_in(
        fresh / "hydro.toml", "allow_shorter_records = false", "allow_shorter_records = true"
    )
    ingest(fresh)
    assert_matches(fresh, server.world)


def test_one_bad_gauge_stops_no_other(server, fresh):
    for _ in ("the first download", "an update"):
        server.faults = [Fault("daily.*09000003", 500)]
        server.world.add_day()
        assert "Trouble with the flow of 09000003" in ingest(fresh)
        newest = sql(fresh, f"FROM observations WHERE time = '{server.world.last_day}'")
        assert newest["gauge_id"].tolist() == ["09000001", "09000002", "09000004"]
        server.faults = []
        assert "Trouble" not in ingest(fresh)
        assert_matches(fresh, server.world)


def test_a_download_resumes_when_the_quota_returns(server, fresh, monkeypatch):
    monkeypatch.setattr("hydro_assets.downloads.flow._ROWS_PER_BATCH", 1)
    server.faults = [Fault("daily.*09000003", 429, headers={"Retry-After": "3000"})]
    ingest(fresh, status=2)
    assert versions(fresh) == {}
    server.faults, server.requests = [], []
    ingest(fresh)
    assert_matches(fresh, server.world)
    assert not [
        each
        for each in server.requests
        if "09000001" in each and "last_mod" not in each.replace("%2Clast_mod", "")
    ]


def test_of_two_series_the_approved_one_is_taken(server, fresh):
    world = server.world
    twin = world.daily[world.daily["monitoring_location_id"] == "USGS-09000002"]
    twin = twin.assign(time_series_id="a", value=7777.0, approval_status="Provisional")
    world.daily = pd.concat([world.daily, twin], ignore_index=True)
    ingest(fresh)
    taken = sql(
        fresh,
        "SELECT DISTINCT approved, value = 7777 FROM observations WHERE gauge_id = '09000002' ORDER BY 1",
    )
    assert taken.to_numpy().tolist() == [[False, True], [True, False]]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--huc", "colorado"), "not a list of hydrologic unit codes"),
        (("--huc", "01"), "no gauge with daily mean discharge in --huc 01"),
        (("--gauges", "list.txt"), "no daily mean discharge for gauge 09999999"),
        (("--huc", "14", "--gauges", "list.txt"), "Give --from"),
        (("--huc", "14", "--weather", "gridmte"), "Did you mean 'gridmet'?"),
        ((), "Give --from"),
    ],
)
def test_a_mistake_in_init_is_named(server, tmp_path, monkeypatch, options, complaint):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "list.txt").write_text("9000001\n09999999\n")
    assert complaint in hydro("init", "new", *options, status=2)
    assert not (tmp_path / "new").exists()


def test_init_finds_gauges_by_unit_or_by_list(server, tmp_path):
    (tmp_path / "list.txt").write_text("9000003\nUSGS-09000001\n")
    hydro("init", tmp_path / "new", "--huc", "HUC 1401")
    hydro("add", "listed", "--gauges", tmp_path / "list.txt", "--project", tmp_path / "new")
    regions = Project.open(tmp_path / "new").settings.regions
    assert regions["new"].gauges == list(server.world.sites.query("huc < '15'").index)
    assert regions["listed"].gauges == ["09000001", "09000003"]
    assert (
        regions["new"].test.last.year
        == water_year(server.world.last_day + pd.Timedelta(days=1)) - 1
    )
