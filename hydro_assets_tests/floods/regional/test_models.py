"""The regional models on simulated catchments, whose law is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hydro_assets.floods.at_site import fit_gauges, flood_frequency
from hydro_assets.floods.regional.derived import with_derived
from hydro_assets.floods.regional.estimates import Tally, estimates
from hydro_assets.floods.regional.gauged import Gauged
from hydro_assets.floods.regional.inputs import Inputs
from hydro_assets.floods.regional.model import RegionalModel
from hydro_assets.floods.regional.paper.model import PaperModel
from hydro_assets.floods.regional.presets import PRESETS
from hydro_assets.floods.regional.training import as_if_ungauged, on_cores
from hydro_assets.floods.regional.validation import beside_at_site, random_quarter, scores
from hydro_assets.floods.screening import Screen, screened
from hydro_assets.project.demo.floods import write_simulated_floods
from hydro_assets.sources.descriptor_tables import DescriptorTable
from hydro_assets.sources.peak_records import peak_records

QUICK, TEST_ROWS = PRESETS["quick"], random_quarter(100, 0)


def read_gauged(peaks, descriptors):
    fit = flood_frequency(peaks)
    table = DescriptorTable(descriptors, fit.statistics["gauge_id"].tolist())
    catchments = with_derived(table.gauges())
    used = screened(fit, catchments, Screen()).query("is_used")["gauge_id"]
    return Gauged.join(catchments.loc[used], fit.quantiles)


def design_scores(rows, gauged):
    rows = beside_at_site(rows.query("return_period_years == 100"), gauged)
    return scores(rows, ["model"]).set_index("model")


def on_one_thread(function, *arguments):
    return on_cores([lambda: function(*arguments)])[0]


@pytest.fixture(scope="module")
def gauged(tmp_path_factory):
    return read_gauged(*write_simulated_floods(tmp_path_factory.mktemp("floods"), 100, 0))


@pytest.fixture(scope="module")
def model(gauged):
    return on_one_thread(RegionalModel.train, gauged.without(TEST_ROWS), QUICK)[0]


@pytest.fixture(scope="module")
def paper(gauged):
    return PaperModel.train(gauged.without(TEST_ROWS), QUICK, fewest_gauges=50)


def test_both_models_learn_the_law_and_the_intervals_cover(gauged, model, paper):
    unseen = gauged.catchments.iloc[TEST_ROWS]
    found = design_scores(pd.concat([model.estimate(unseen), paper.estimate(unseen)]), gauged)
    assert (found["log_r2"] > [0.7, 0.85]).all()
    assert found.loc["selected", "coverage_percent"] >= 80
    [network] = paper.summary()
    assert network["importance_percent"][0] == (100, "drainage_area")
    assert "elevation_m" not in model.importance.index[:2]


def test_held_out_floods_do_not_reach_the_model(gauged, model):
    log_flows, variance = gauged.log_flows.copy(), gauged.log_variance.copy()
    log_flows.iloc[TEST_ROWS], variance.iloc[TEST_ROWS] = 9.0, 9.0
    corrupted = replace(gauged, log_flows=log_flows, log_variance=variance)
    pd.testing.assert_frame_equal(
        on_one_thread(as_if_ungauged, corrupted, TEST_ROWS, QUICK, 0),
        model.estimate(gauged.catchments.iloc[TEST_ROWS], with_members=True),
    )


def test_curves_rise_inside_their_intervals_however_odd_the_catchment(gauged, model):
    usual = gauged.catchments.select_dtypes("number")
    odd = usual * np.random.default_rng(0).lognormal(0, 2, usual.shape)
    rows = RegionalModel.from_files(model.to_files()).estimate(odd.mask(odd > 1e4))
    assert rows["catchment_id"].nunique() == (odd["drainage_area"] <= 1e4).sum()
    steps = rows.groupby("catchment_id")[["flow_cfs", "lower_cfs", "upper_cfs"]].diff().dropna()
    assert (steps["flow_cfs"] > 0).all() and (steps >= 0).all(axis=None)
    assert rows["flow_cfs"].between(rows["lower_cfs"], rows["upper_cfs"]).all()


def test_catchments_unlike_the_gauges_are_flagged_and_counted(gauged, model, paper, monkeypatch):
    ids = ["usual", "huge", "far", "rainless", "nowhere", "no area"]
    sites = gauged.without(TEST_ROWS).catchments.iloc[[0] * 6].set_axis(ids)
    sites.loc[["huge", "no area"], "drainage_area"] = [1e6, np.nan]
    sites.loc["far", "longitude_deg"], sites.loc["rainless", "precipitation_mm"] = -80, np.nan
    sites.loc["nowhere", "latitude_deg"] = np.nan
    monkeypatch.setattr("hydro_assets.floods.regional.estimates._CATCHMENTS_AT_ONCE", 1)
    rows = pd.concat(estimates([sites], model, paper, tally := Tally()))
    flags = rows.query("return_period_years == 100").groupby("model")["outside_range"].agg(list)
    assert flags["selected"] == flags["paper"] == [False, True, True, True, True]
    rows = rows.query("model == 'selected' and return_period_years == 100")
    assert rows["catchment_id"].tolist() == ids[:5]
    for caution, words in zip(
        rows["caution"][1:],
        (
            "drainage_area is outside",
            "farther from a gauge",
            "precipitation_mm is missing",
            "latitude",
        ),
        strict=True,
    ):
        assert caution.startswith(words)
    assert rows["flow_cfs"].iloc[1] > 50 * rows["flow_cfs"].iloc[0]
    assert (tally.estimated, tally.without_area, len(tally.notes)) == (5, ["no area"], 2)


def test_a_measured_flood_under_an_innocent_heading_is_no_predictor(gauged):
    leaky = gauged.catchments.assign(index_value=1.1 * 10 ** gauged.log_flows[2])
    assert "index_value" not in Inputs.fit(replace(gauged, catchments=leaky)).names


def test_screening_names_why_each_gauge_is_left_out():
    z = np.random.default_rng(1).normal(size=40)
    flows = {
        **dict.fromkeys(("good", "dammed", "paved", "unknown"), 10 ** (3 + 0.2 * z)),
        "short": 10 ** (3 + 0.2 * z[:15]),
        "wild": 10 ** (3 + 1.5 * z),
        "two kinds": np.r_[1000 + np.arange(36), 3000 + np.arange(4)],
        "flat": np.ones(40),
    }
    codes = {"dammed": "5", "paved": "C"}
    peaks = pd.concat(
        pd.DataFrame({"gauge_id": name, "flow_cfs": each, "codes": codes.get(name, "")})
        for name, each in flows.items()
    )
    fit = fit_gauges(
        peak_records(peaks.assign(water_year=1980 + peaks.index).reset_index(drop=True))
    )
    catchments = pd.DataFrame({"drainage_area": 1.0}, list(flows)).drop("unknown")
    assert screened(fit, catchments, Screen()).set_index("gauge_id")["left_out_for"].to_dict() == {
        "good": "",
        "dammed": "regulated",
        "paved": "urban",
        "unknown": "no descriptors",
        "short": "under 20 years",
        "wild": "wide limits",
        "two kinds": "poor fit",
        "flat": "no fit: constant record",
    }
    assert screened(fit, catchments, Screen(use_regulated=True))["is_used"].sum() == 2


def test_skill_on_real_gauges(real_data):
    gauged = read_gauged(real_data / "peaks/peaks_pnw/pnw_wy.csv", real_data / "gages2")
    assert not {"BFI_AVE", "RUNAVE7100"} & set(gauged.catchments)
    rows = on_one_thread(as_if_ungauged, gauged, random_quarter(len(gauged), 0), QUICK, 0)
    found = design_scores(rows, gauged)
    assert found.loc["selected", "median_error_percent"] < 28
    assert found.loc["selected", "log_rmse"] < found.loc["log_linear", "log_rmse"]
