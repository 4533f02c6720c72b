"""Flood projects as their user meets them: the commands, the tables and the pages."""

import shutil
from types import SimpleNamespace

import pandas as pd
import pytest
from playwright.sync_api import expect

from hydro_assets.floods.at_site import flood_frequency
from hydro_assets.project.demo.floods import write_simulated_floods
from hydro_assets.reports.flood_marks import flood_marks
from hydro_assets.reports.hourly_conditions import SiteConditions, render_site_conditions
from hydro_assets_tests.support import changed, hydro, replace_in, sql, versions

NAME = "</script><img src=x onerror='window.ran=1'>"


def init(root, *options, status=0):
    return hydro("init", root, "--product", "floods", *options, status=status)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("floods") / "creeks"
    peaks, catchments = write_simulated_floods(root / "data", 40, 10)
    replace_in(catchments, "Simulated catchment", NAME)
    init(root, "--from", peaks, "--descriptors", catchments, "--simulated")
    assert "100-year flood at held-out" in hydro("run", "--preset", "quick", "--project", root)
    return root


def test_the_table_has_gauges_and_ungauged_catchments(original):
    rows = sql(original, "FROM flood_quantiles WHERE return_period_years = 100")
    assert rows["model"].value_counts().to_dict() == {
        "selected": 50,
        "bulletin_17c": 40,
        "paper": 10,
    }
    alone = flood_frequency(original / "data/simulated_peaks.csv").quantiles
    at_site = rows.query("model == 'bulletin_17c'").sort_values("catchment_id")["flow_cfs"]
    assert at_site.tolist() == pytest.approx(alone.query("return_period_years == 100")["flow_cfs"])


def test_years_and_counts_are_integers(original):
    query = "SELECT DISTINCT last_year, low_outliers FROM flood_gauges ORDER BY ALL LIMIT 1"
    assert hydro("sql", query, "--project", original) == "last_year,low_outliers\n2020,0\n"


def test_the_report_works_offline_and_shows_the_stored_numbers(original, page):
    page.goto((original / "reports/creeks.html").as_uri())
    expect(page.get_by_role("note")).to_contain_text("Simulated data")
    query = (
        "SELECT scheme, median(abs(100 * (flow_cfs / at_site_cfs - 1))) FROM flood_validation "
        "WHERE model = 'selected' AND return_period_years = 100 GROUP BY ALL"
    )
    errors = dict(sql(original, query).to_numpy())
    for scheme in ("random", "spatial"):
        expect(page.locator(f"#{scheme}-error")).to_have_text(f"{errors[scheme]:.0f}%")
    expect(page.locator("#scatter .point")).to_have_count(40)
    page.locator("#shown").select_option("random paper")
    expect(page.locator("#scatter .point")).to_have_count(10)
    expect(page.locator("#map .point")).to_have_count(40)
    page.locator("#gauge").select_option(f"simulated_creek_002 {NAME}")
    expect(page.locator("#quantiles tr")).to_have_count(11)
    expect(page.locator("#classes")).to_contain_text("Dfb")
    assert (page.errors, page.outside_requests, page.evaluate("window.ran")) == ([], [], None)


def test_a_new_ungauged_catchment_is_estimated_without_training(original, tmp_path):
    root = shutil.copytree(original, tmp_path / "creeks")
    before = versions(root)
    with (root / "data/simulated_catchments.csv").open("a") as table:
        table.write("bridge,,north,Dfb,38,-108,900000,600,50,2000\n")
    assert "flood_model" not in hydro("run", "flood_estimates", "--project", root)
    assert changed(before, versions(root)) == {"flood_estimates/creeks"}
    query = "SELECT caution FROM flood_quantiles WHERE catchment_id = 'bridge' AND outside_range"
    assert sql(root, query)["caution"].str.startswith("drainage_area is outside").sum() == 11


def test_mistakes_are_named_at_init(original, tmp_path):
    peaks, other = original / "data/simulated_peaks.csv", tmp_path / "other.csv"
    other.write_text("gauge_id,area_km2\n01013500,5\n")
    for options, complaint in {
        (): "Give --from",
        ("--from", peaks, "--descriptors", other): "a row for none of the gauges",
        ("--from", peaks, "--target", "x"): "not an option of --product floods",
    }.items():
        assert complaint in init(tmp_path / "new", *options, status=2)


def test_a_live_region_of_too_few_gauges_has_its_curves(original, server, tmp_path):
    peaks = pd.read_csv(original / "data/simulated_peaks.csv").query(
        "gauge_id < 'simulated_creek_004'"
    )
    server.page_rows, server.world.peaks = (
        50,
        pd.DataFrame(
            {
                "monitoring_location_id": "USGS-09000" + peaks["gauge_id"].str[-3:],
                "parameter_code": "00060",
                "water_year": peaks["water_year"],
                "time": peaks["water_year"].astype("str") + "-05-01",
                "value": peaks["peak_cfs"].astype("str"),
                "qualifier": [
                    ["UNKNOWNREGULATION"] if each[-1] == "3" else None for each in peaks["gauge_id"]
                ],
            }
        ),
    )
    init(tmp_path, "--huc", "14,15")
    said = hydro("run", "--project", tmp_path)
    assert "2 gauges pass screening, and it takes 20" in said and "regulated (1)" in said
    assert "Gauges fitted" in said and "3 of 3" in said
    means = sql(tmp_path, "SELECT mean FROM flood_gauges ORDER BY gauge_id")["mean"]
    expected = sql(original, "SELECT mean FROM flood_gauges ORDER BY gauge_id LIMIT 3")["mean"]
    assert means.tolist() == pytest.approx(expected.tolist())


def test_the_daily_forecast_plot_marks_a_gauges_floods(original, built, page):
    peaks = pd.read_csv(original / "data/simulated_peaks.csv").query("gauge_id.str.endswith('1')")
    peaks = peaks.iloc[:25].assign(gauge_id="simulated_0001", peak_cfs=peaks["peak_cfs"] / 1000)
    peaks.to_csv(built / "peaks.csv", index=False)
    hydro("add", "peaks", "--product", "floods", "--from", built / "peaks.csv", "--project", built)
    hydro("run", "conditions", "--project", built)
    page.goto((built / "reports/sim-conditions.html").as_uri())
    flows = flood_frequency(built / "peaks.csv").quantiles.set_index("return_period_years")
    expect(page.locator("#floods")).to_contain_text(
        f"100-year {flows.loc[100, 'flow_cfs']:.3g} cfs"
    )
    expect(page.locator("#fan .flood")).to_have_count(3)
    expect(page.locator("#fan")).to_contain_text("10-year instantaneous peak")
    page.locator("#gauge").select_option("simulated_0002")
    expect(page.locator("#floods")).to_be_empty()
    assert page.errors == []


def test_an_hourly_plot_marks_instantaneous_floods_in_its_own_unit():
    quantiles = pd.DataFrame({"return_period_years": [2, 10, 100], "flow_cfs": [1e3, 2e3, 1e5]})
    quantiles = quantiles.assign(catchment_id="09380000", caution="regulated", is_daily_mean=False)
    assert flood_marks(quantiles.assign(is_daily_mean=True), ["09380000"]) == {}
    assert flood_marks(quantiles, ["09380001"]) == {}
    [marks] = flood_marks(quantiles, ["USGS-09380000"]).values()
    now = pd.Timestamp("2020-01-01")
    row = {"issue_time": now, "valid_time": now + pd.Timedelta(hours=1), "kind": "forecast"}
    row |= {"gauge_id": "09380000", "lead_hours": 1, "candidate": "ridge"}
    row |= dict.fromkeys(("value", "q05", "q25", "q75", "q95"), 30.0)
    forecast = SimpleNamespace(summary={"issue time": now, "forecast_id": "f"}, notes=[])
    observed = pd.Series(25.0, [now])

    def page(unit):
        rows = pd.DataFrame([row | {"unit": unit}])
        shown = SiteConditions("site", True, forecast, rows, observed, rows[:0], None, 0.5, marks)
        return render_site_conditions(shown)

    text = page("m3/s")
    assert "(regulated gauge)" in text and "2-year 28.3; 10-year 56.6; 100-year 2,830" in text
    assert "10-year instantaneous peak" in text and "100-year instantaneous peak" not in text
    assert "set its <code>unit</code>" in page("")
