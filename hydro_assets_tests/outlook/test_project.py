"""The outlook as its user meets it: the commands, the tables, the pages and the downloads."""

import json
import re
import shutil
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from playwright.sync_api import expect

from hydro_assets.defs.graph import build_definitions
from hydro_assets.evaluation.metrics import nse
from hydro_assets.project.demo.basins import write_simulated_basins
from hydro_assets.project.demo.outlook import DRIVER, TARGET, TRIBUTARY, write_simulated_outlook
from hydro_assets.project.project import Project
from hydro_assets_tests.sources.test_climate_indices import PATTERNS, SEASONS
from hydro_assets_tests.support import changed, edit_series, hydro, replace_in, sql, versions

UNIT = "<b>hm3</b>"


def init(root, table, *options, status=0):
    options = ("--from", table, "--target", TARGET, "--simulated", *options)
    return hydro("init", root, "--product", "outlook", *options, status=status)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("outlook") / "site"
    table, indices = write_simulated_outlook(root / "data")
    assert TRIBUTARY in init(root, table, "--indices", indices, "--unit", UNIT)
    assert "The climate indices helped" in hydro("run", "--preset", "quick", "--project", root)
    return root


@pytest.fixture
def site(original, tmp_path):
    return shutil.copytree(original, tmp_path / "site")


def test_the_shared_tables_hold_every_lead_and_agree(original):
    rows = sql(
        original,
        "SELECT date_diff('month', issue_time, valid_time) AS lead, p.value, o.value AS observed "
        "FROM predictions p JOIN observations o ON o.gauge_id = p.gauge_id AND time = valid_time "
        "WHERE model = 'selected' AND period = 'test'",
    )
    assert rows["lead"].value_counts().to_dict() == dict.fromkeys(range(1, 13), 72)
    stored = sql(
        original,
        "SELECT value FROM metrics WHERE model = 'selected' AND period = 'test' "
        "AND metric = 'nse' AND lead_hours = 730",
    )
    assert stored.iloc[0, 0] == pytest.approx(
        nse(*rows.loc[rows["lead"] == 1, ["observed", "value"]].to_numpy().T)
    )


def test_whole_numbers_with_gaps_print_as_integers(original):
    query = "SELECT lead_months FROM outlook_choices ORDER BY ALL"
    assert hydro("sql", query, "--project", original).split() == [
        "lead_months",
        *map(str, range(1, 13)),
    ]


def test_a_new_month_gives_a_new_forecast_from_the_same_model_and_both_replay(site):
    before = versions(site)
    with (site / "data/monthly_flow.csv").open("a") as table:
        table.write(f"2021-01,35,10\n{datetime.now(UTC) + timedelta(days=1):%Y-%m},1,1\n")
    said = hydro("forecast", "--project", site)
    assert "from 2021-01-31" in said and "Apr-Jul 2021" in said
    assert "Note: The climate indices helped" in said
    assert "outlook_model/site" not in changed(before, versions(site))
    assert "that month had not ended" in hydro("status", "--project", site)
    said = hydro("forecast", "--as-of", "2019-05-31", "--project", site)
    assert "from 2019-04-30" in said and "Apr-Jul 2019" in said
    issued = sql(site, "SELECT forecast_id, count(*) AS n FROM forecasts GROUP BY ALL")
    assert issued["n"].tolist() == [12, 12, 12]
    for forecast_id in issued["forecast_id"]:
        assert json.loads(hydro("audit", forecast_id, "--replay", "--json", "--project", site))[
            "ok"
        ]


def test_an_export_holds_the_months_and_the_seasons(original, tmp_path):
    for name in ("o.csv", "o.parquet", "o.nc"):
        hydro("export", tmp_path / name, "--project", original)
    stored = sql(original, "SELECT target, value, q05, q95 FROM outlook_latest")
    assert stored["target"].tolist() == ["month"] * 12 + ["Apr-Jul"]
    for rows in (pd.read_csv(tmp_path / "o.csv"), pd.read_parquet(tmp_path / "o.parquet")):
        pd.testing.assert_frame_equal(rows[stored.columns], stored, check_dtype=False)
        assert set(rows["gauge_id"]) == {TARGET}
    with xr.open_dataset(tmp_path / "o.nc") as dataset:
        np.testing.assert_allclose(dataset["flow"][0], stored["value"][:12], rtol=1e-6)
        season = dataset.sel(gauge_id=TARGET, season="Apr-Jul")
        assert season["volume_q95"].item() == pytest.approx(stored["q95"].iloc[-1])
        assert season["last_month"] == np.datetime64("2021-07-01")


def test_the_pages_work_offline_and_show_the_stored_numbers(original, page):
    page.goto((original / "reports/site.html").as_uri())
    query = (
        "SELECT nse FROM outlook_skill WHERE model = 'selected' AND period = 'test' "
        "AND target = 'month' AND month = 0 AND lead_months = 1"
    )
    expect(page.locator("#headline")).to_have_text(f"{sql(original, query).iloc[0, 0]:.3f}")
    expect(page.get_by_role("note")).to_contain_text("Simulated data")
    expect(page.locator("#screened")).to_contain_text(DRIVER)
    expect(page.locator("#pit-test .scatterlayer .trace")).to_have_count(5)
    page.locator("#fan-menu").select_option("Apr-Jul volume, as of the end of Mar")
    expect(page.locator("#fan .scatterlayer .point")).to_have_count(6)
    expect(page.locator("#fan .ytitle")).to_have_text(UNIT)
    page.get_by_role("link", name="The latest outlook").click()
    expect(page.locator("#outlooks tr")).to_have_count(1 + 12 + 1)
    assert (page.errors, page.outside_requests) == ([], [])


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--inputs", "simulated_tribut"), f"Did you mean '{TRIBUTARY}'"),
        (("--indices", "nowhere"), "nowhere does not exist"),
        (("--daily-region", "other"), "no daily region 'other'"),
        (("--nwm", "x"), "not an option of --product outlook"),
        (
            (
                *("--train", "1997-01-01/2010-12-31", "--validate", "2011-01-01/2020-12-31"),
                *("--test", "2022-01-01/2025-12-31"),
            ),
            "no flow in the test period",
        ),
    ],
)
def test_mistakes_are_named_at_init(original, tmp_path, options, complaint):
    table = original / "data/monthly_flow.csv"
    assert complaint in init(tmp_path / "new", table, *options, status=2)


def test_flow_rain_and_snow_come_from_a_daily_region(tmp_path):
    root = tmp_path / "both"
    data = write_simulated_basins(root / "data", basin_count=2, year_count=11)
    hydro(
        *("init", root, "--from", data, "--train", "2009-10-01/2017-09-30"),
        *("--validate", "2017-10-01/2019-09-30", "--test", "2019-10-01/2020-09-30"),
    )
    options = ("--daily-region", "both", "--target", "simulated_0002", "--project", root)
    hydro("add", "months", "--product", "outlook", *options)
    hydro("run", "outlook_forecasts", "--project", root)

    rows = sql(
        root,
        "FROM observations WHERE gauge_id = 'simulated_0002' AND time >= '2015-01-01' AND time "
        "< '2015-02-01'",
    )
    days, [month] = (rows.loc[rows["region"] == name, "value"] for name in ("both", "months"))
    assert (len(days), month) == (31, pytest.approx(days.mean()))
    [model] = (root / "store").rglob("model.json")
    sources = json.loads(model.read_text())["predictors"]["sources"]
    assert "basin rain" in sources["weather"]["delays_months"]
    assert list(sources["inputs"]["delays_months"]) == ["simulated_0001"]

    before = versions(root)
    edit_series(root, 2, "streamflow", ["2020-09-15"], lambda flow: flow + 1)
    assert "Forecast months-20200930" in hydro("forecast", "--project", root)
    assert {"raw_gauges/both/2020", "outlook_forecasts/months"} <= changed(before, versions(root))
    assert "pooled_model/both" not in versions(root)


@pytest.fixture
def noaa(original, tmp_path, monkeypatch):
    """A loopback server of a folder, at the addresses of PSL and CPC."""
    folder = shutil.copytree(original / "data/indices", tmp_path / "noaa")
    (folder / "oni.ascii.txt").write_text(SEASONS)
    (folder / "tele_index.nh").write_text(PATTERNS)
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        for name in ("PSL", "CPC", "CPC_PATTERNS"):
            monkeypatch.setenv(f"HYDRO_{name}_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield folder
        server.shutdown()


def test_the_schedule_downloads_indices_and_keeps_a_good_copy_of_a_bad_file(site, noaa):
    names = [path.stem for path in noaa.glob("*.data")]
    replace_in(site / "hydro.toml", '"data/indices"', f'"noaa"\npsl_indices = {[*names, "gone"]}')
    model = versions(site)["outlook_model/site"]
    hydro("run", "outlook_indices", "--project", site)

    driver = noaa / f"{DRIVER}.data"
    driver.write_text(re.sub(r"(?m)(^2020.{80}).{8}", r"\1    2.50", driver.read_text()))
    (noaa / "simulated_noise_1.data").write_text("1997 2020\n1997 0.1")
    definitions = build_definitions(Project.open(site))
    assert definitions.resolve_schedule_def("outlooks").job.execute_in_process().success

    query = (
        "SELECT index_name, count(*) AS n, max(value) FILTER (time = '2020-11-01') AS november "
        "FROM climate_indices GROUP BY ALL"
    )
    stored = sql(site, query).set_index("index_name")
    assert stored.loc[DRIVER, "november"] == 2.5
    np.testing.assert_equal(stored.loc[["simulated_noise_1", "cpc_oni"], "n"].tolist(), [288, 2])
    assert sql(site, "SELECT count(DISTINCT forecast_id) FROM forecasts").iloc[0, 0] == 2
    assert versions(site)["outlook_model/site"] == model
    said = hydro("status", "--project", site)
    assert "gone.data was not renewed" in said and "noise_1.data was not renewed" in said
