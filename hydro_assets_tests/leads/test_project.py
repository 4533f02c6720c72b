"""Stage and correction through the command line, on the real asset graph."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from hydro_assets.correction.hydra import variants
from hydro_assets.leads.effort import EFFORTS, Effort
from hydro_assets.project.demo.sites import (
    FLOW,
    NWM,
    RAIN,
    STAGE,
    UPSTREAM,
    simulated_hours,
    write_hours,
)
from hydro_assets.stage import paper_budgets
from hydro_assets_tests.leads import real_sites
from hydro_assets_tests.support import changed, hydro, replace_in, sql, versions

HOURS, TEST_START = simulated_hours(150), "2020-09-01"
PERIODS = ("2020-05-04/2020-07-31", "2020-08-01/2020-08-31", f"{TEST_START}/2020-09-30")
SITES = {
    "stage": ("--target", STAGE, "--inputs", f"{UPSTREAM},{RAIN}", "--flood-stage", "0.1"),
    "correction": ("--target", FLOW, "--nwm", NWM, "--inputs", RAIN),
}


@pytest.fixture(scope="module", autouse=True)
def _small_models():
    tiny = replace(variants.REDUCED, most_steps=3, width=8, most_validation_windows=50)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(EFFORTS, "paper", Effort(2, 800, 5, 1, 20))
        patch.setattr(variants, "PAPER", tiny)
        patch.setattr(paper_budgets, "PAPER", tiny)
        yield


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A site of each product, named after it, with the papers' models."""
    root = tmp_path_factory.mktemp("sites") / "stage"
    table = write_hours(HOURS, root / "hours.csv")
    for product, options in SITES.items():
        command = ("init", root) if product == "stage" else ("add", product, "--project", root)
        given = ("--product", product, "--from", table, "--unit", "<b>u", "--simulated", *options)
        hydro(*command, *given, *real_sites.periods(*PERIODS))
    path = root / "hydro.toml"
    path.write_text(re.sub(r"leads_hours = .*", "leads_hours = [1, 6]", path.read_text()))
    hydro("run", "--preset", "paper", "--project", root)
    return root


@pytest.fixture
def root(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def corrupt_from(root, time):
    table = HOURS.copy()
    table.loc[time:, table.columns != NWM] *= 3
    write_hours(table, root / "hours.csv")


def forecast_ids(root, *options):
    return re.findall(
        r"(?:Fore|Hind)cast (\S+?)[ :]", hydro("forecast", *options, "--project", root)
    )


def test_every_model_is_scored_in_the_shared_tables(original):
    scores = sql(
        original,
        """SELECT product, kind, model, value, sqrt(mean_square) AS by_hand FROM metrics JOIN (
            SELECT product, model, avg((p.value - o.value) ^ 2) AS mean_square
            FROM predictions p JOIN observations o USING (region, gauge_id)
            WHERE time = valid_time AND period = 'test' AND time - issue_time = INTERVAL 6 HOUR
            GROUP BY ALL) USING (product, model)
        WHERE metric = 'rmse' AND period = 'test' AND lead_hours = 6""",
    )
    np.testing.assert_allclose(scores["value"], scores["by_hand"], rtol=1e-4)
    both = {"selected", "persistence", "ridge", "xgboost", "network", "blend"}
    assert scores.groupby(["product", "kind"])["model"].agg(set).to_dict() == {
        ("stage", "forecast"): both | {"paper_lstm"},
        ("correction", "hindcast"): both
        | {"nwm", "nwm_last_error", "selected_no_gauge", "hydra_all_leads"},
    }
    assert sql(original, "SELECT lead_hours FROM metrics WHERE model = 'hydra'").max().item() == 1


def test_the_test_period_reaches_no_model_and_no_validation_score(root):
    query = "FROM predictions WHERE period = 'validation' ORDER BY ALL"
    before, validated = versions(root), sql(root, query)
    corrupt_from(root, TEST_START)  # in the same partition as the training period
    output = hydro("run", "predictions", "--project", root)
    assert all(f"{product}_model " in output for product in SITES)
    moved = {label.split("/")[0].split("_", 1)[1] for label in changed(before, versions(root))}
    assert moved == {"observations", "predictions", "paper_predictions"}
    pd.testing.assert_frame_equal(sql(root, query), validated)


def test_a_past_time_sees_no_later_reading_and_every_forecast_replays(root):
    def numbers(ids):
        columns = "region, issue_time, valid_time, value, q05, q95"
        return sql(root, f"SELECT {columns} FROM forecasts WHERE forecast_id IN {ids} ORDER BY ALL")

    latest, first = forecast_ids(root), forecast_ids(root, "--as-of", "2020-09-10T12:30")
    corrupt_from(root, "2020-09-10 13:00")
    hydro("run", "observations", "--project", root)
    second = forecast_ids(root, "--as-of", "2020-09-10T12:30")
    assert len({*latest, *first, *second}) == 6
    assert numbers(first)["issue_time"].tolist() == ["2020-09-10 12:00:00"] * 4
    pd.testing.assert_frame_equal(numbers(first), numbers(second))
    for forecast_id in (*latest, *first):
        assert "replay" in hydro("audit", forecast_id, "--replay", "--project", root)


def test_a_model_does_not_serve_readings_in_another_unit(root):
    replace_in(root / "hydro.toml", "<b>u", "ft")
    assert "has changed unit since" in hydro("forecast", "--project", root, status=2)


def test_every_ablation_ends_in_one_table(root):
    hydro("run", "ablations", "--project", root)
    models = set(sql(root, "SELECT model FROM ablations WHERE isfinite(value)")["model"])
    assert models > {*variants.VARIANTS, "selected", "persistence"}
    assert "v3_oversampling" in (root / "reports/correction-ablations.html").read_text()


def test_the_pages_work_offline_and_show_the_stored_numbers(original, page):
    page.goto((original / "reports/correction.html").as_uri())
    expect(page.get_by_role("note")).to_contain_text("Simulated data")
    expect(page.locator(".notes")).to_contain_text("That flatters them")
    query = """SELECT value FROM metrics WHERE product = 'correction' AND model = 'selected'
        AND period = 'test' AND metric = 'nse' AND lead_hours = 6"""
    expect(page.locator(".figures dd").first).to_have_text(f"{sql(original, query).iloc[0, 0]:.3f}")
    page.locator("#span").select_option(index=1)
    expect(page.locator("#hydrograph .scatterlayer .trace")).to_have_count(5)
    expect(page.locator("#hydrograph")).to_contain_text("<b>u")

    page.goto((original / "reports/stage.html").as_uri())
    page.get_by_role("link", name="latest forecast").click()
    expect(page.locator("main")).to_contain_text("likely to be above its flood stage of 0.1 <b>u")
    assert (page.errors, page.outside_requests) == ([], [])


def test_real_faults_are_flagged_without_being_told(real_data, tmp_path):
    hydro("init", tmp_path / "p", *real_sites.nakdong(real_data, tmp_path))
    hydro("add", "watauga", *real_sites.watauga(real_data, tmp_path), "--project", tmp_path / "p")
    output = hydro("run", "data_problems", "--project", tmp_path / "p")
    assert "Datum jump at 2020650: 1 datum jump: +5.99 at 2019-12-31 16:00 UTC" in output
    assert re.search("Note on watauga: Clock offset .* moved [456] h later", output)
    assert output.count("Clock offset") == 1


def test_the_red_river_beats_persistence(real_data, tmp_path):
    hydro("init", tmp_path / "red", *real_sites.red_river(real_data, tmp_path))
    hydro("run", "stage_metrics", "--preset", "quick", "--project", tmp_path / "red")
    rmse = sql(tmp_path / "red", "FROM metrics WHERE metric = 'rmse' AND period = 'test'")
    rmse = rmse.pivot(index="lead_hours", columns="model", values="value")
    assert (rmse["selected"] < 0.7 * rmse["persistence"]).all()


def test_a_forecast_tells_of_a_leap_a_silent_gauge_and_a_missing_lead(root):
    table = HOURS.copy()
    table.loc["2020-09-29":, STAGE] *= 100
    table.loc["2020-09-30":, STAGE] = table.loc["2020-09-30 18:00", NWM] = np.nan
    write_hours(table, root / "hours.csv")
    output = hydro("forecast", "--project", root)
    assert re.search(rf"{STAGE} leapt by \S+ at 2020-09-29 00:00", output)
    assert f"{STAGE} has no reading after 2020-09-29 23:00" in output
    assert "No forecast at 1 h, where NWM has no value" in output
    assert "chance_above_flood_stage" in output
