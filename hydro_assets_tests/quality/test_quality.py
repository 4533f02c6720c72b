import numpy as np
import pandas as pd
import pytest
import xarray as xr

from hydro_assets.errors import RejectedError
from hydro_assets.quality.expectations import judge
from hydro_assets.quality.plausibility import RULES, gauge_statistics
from hydro_assets.quality.schemas import validate
from hydro_assets.sources import region
from hydro_assets_tests.support import write_camels


def test_each_planted_fault_is_found_at_its_gauge_and_nowhere_else():
    faults = [rule.problem for rule in RULES]
    gauges = pd.Index([*faults, "<b>sound</b> $x"])
    days = pd.date_range("2000-01-01", periods=1000)
    random = np.random.default_rng(0)

    def noise(mean):
        return pd.DataFrame(mean * random.uniform(0.9, 1.1, (len(gauges), len(days))), gauges, days)

    flow, rain, temperature, evaporation = noise(1), noise(3), noise(10), noise(3)
    attributes = pd.DataFrame({"area_km2": 50.0, "gauge_area_km2": 51.0}, gauges)
    flow.loc["runoff above rainfall"] *= 4
    flow.loc["flat line", days[100:200]] = 1.234
    flow.loc["spike", days[500]] = 100
    flow.loc["gaps in flow", days[:150]] = np.nan
    flow.loc["rounded to zero"] = (flow.loc["rounded to zero"] / 200).round(2)
    rain.loc["gaps in forcing", days[7]] = np.nan
    evaporation.loc["impossible evaporation"] *= 4
    temperature.loc["flat temperature", days[:30]] = 0
    attributes.loc["areas disagree", "gauge_area_km2"] = 80
    # A storm explains a one-day peak.
    flow.iloc[-1, 300], rain.iloc[-1, 299] = 40, 90

    weather = {
        "precipitation": rain,
        "temperature_mean": temperature,
        "potential_evaporation": evaporation,
    }
    forcing = xr.Dataset(
        {name: (("gauge_id", "time"), each.to_numpy()) for name, each in weather.items()}
    )
    statistics = gauge_statistics(flow, forcing, attributes, np.ones(len(days), bool))
    problems = judge(statistics, "region").problems
    assert sorted(zip(problems["gauge_id"], problems["problem"], strict=True)) == sorted(
        (f, f) for f in faults
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return region.open_folder(
        write_camels(tmp_path_factory.mktemp("camels"), last_day="2000-02-01")
    )


def test_kelvin_is_rejected_with_the_gauge_and_day(folder):
    forcing = region.read_forcing(folder, folder.gauge_ids)
    validate("forcing", forcing)
    forcing["temperature_mean"][1, 4] = 280
    with pytest.raises(
        RejectedError, match="temperature_mean is 280 at gauge 09000002 on 2000-01-05"
    ):
        validate("forcing", forcing)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda flow: flow.assign(value=-flow["value"]), "value is -1.0 at gauge 01000001"),
        (lambda flow: pd.concat([flow, flow[:1]], ignore_index=True), "01000001"),
        (lambda flow: flow.assign(gauge_id=flow.index), "gauge_id"),
        (lambda flow: flow.assign(unit="furlongs"), "furlongs"),
        (lambda flow: flow.assign(extra=1), "extra"),
    ],
)
def test_bad_observations_are_rejected(folder, spoil, complaint):
    flow = region.read_flow(folder, folder.gauge_ids).assign(region="a")
    validate("observations", flow)
    with pytest.raises(RejectedError, match=complaint):
        validate("observations", spoil(flow))


def test_a_flagged_gauges_id_stays_text_in_the_data_docs(page):
    gauge_id = "=../\"'</script><b id=odd>$x &amp;"
    statistics = pd.DataFrame({rule.statistic: rule.highest + 1 for rule in RULES}, [gauge_id])
    judgement = judge(statistics, "region")
    assert set(judgement.problems["gauge_id"]) == {gauge_id}
    for html in judgement.data_docs.values():
        page.set_content(html)
        assert page.locator("#odd").count() == 0
        assert gauge_id in page.locator("body").text_content()
