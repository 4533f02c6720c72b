"""A site's model as Python users meet it, on a simulated river."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hydro_assets.correction import nwm
from hydro_assets.correction import problem as correction
from hydro_assets.errors import HydroError
from hydro_assets.leads import features
from hydro_assets.leads.effort import Effort
from hydro_assets.leads.issue import issue_forecast
from hydro_assets.leads.model import Design, SiteModel
from hydro_assets.leads.problem import ahead
from hydro_assets.leads.record import Record
from hydro_assets.learning.settings import Monitor
from hydro_assets.project.demo.sites import FLOW, NWM, RAIN, STAGE, UPSTREAM, simulated_hours
from hydro_assets.stage import problem as stage

HOURS = simulated_hours().assign(air_temp=lambda table: 8 * np.sin(np.arange(len(table)) / 300))
LEADS, LATER = [1, 6, 24], np.arange(4200, 5700)
MODES = {"stage": stage.MODES, "correction": correction.MODES}


def record_of(product, table=HOURS):
    if product == "stage":
        return Record(table[[STAGE, UPSTREAM, RAIN, "air_temp"]], 1)
    return Record(table[[FLOW, RAIN]], 1, nwm.retrospective_ahead(table[NWM], max(LEADS)))


def trained(product, table, effort):
    return SiteModel.train(record_of(product, table), MODES[product], LEADS, effort, 0, Monitor())


@pytest.fixture(scope="module")
def models():
    return {each: trained(each, HOURS[:4000], Effort(3, 2000, 10, 1, 60)) for each in MODES}


def predicted(models, product, table=HOURS, rows=LATER):
    return models[product].predict(record_of(product, table), MODES[product], np.asarray(rows))


@pytest.mark.parametrize("product", MODES)
def test_selected_beats_persistence_and_its_quantiles_are_in_order(models, product):
    made, came = predicted(models, product)[""], ahead(record_of(product).observed, LEADS)[LATER]
    errors = {name: np.std(each - came, axis=0) for name, each in made.values.items()}
    assert (errors["selected"] < 0.8 * errors["persistence"]).all()
    assert (np.diff(made.quantiles) >= 0).all()
    assert product == "stage" or made.quantiles.min() >= 0


@pytest.mark.parametrize("product", MODES)
@pytest.mark.parametrize("wrong", [np.nan, 500])
def test_nothing_after_the_issue_time_reaches_a_forecast(models, product, wrong):
    row, table = 4500, HOURS.copy()
    table.loc[table.index[row + 1 :], table.columns != NWM] = wrong
    table.loc[table.index[row + LEADS[1] + 1 :], NWM] = wrong  # a hindcast has it to its valid time
    whole = predicted(models, product, rows=[row])
    for mode, made in predicted(models, product, table, [row]).items():
        for name, values in made.values.items():
            np.testing.assert_array_equal(values[:, :2], whole[mode].values[name][:, :2])
        np.testing.assert_array_equal(made.quantiles[:, :2], whole[mode].quantiles[:, :2])


def test_a_datum_jump_upstream_changes_nothing_and_one_at_the_target_is_followed(models):
    row = int(
        HOURS[[STAGE, UPSTREAM]].diff().abs().sum(axis=1).rolling(3).sum()[4100:4200].argmin()
    )
    whole = predicted(models, "stage")[""].values["selected"]
    for name, shift in ((UPSTREAM, 0), (STAGE, 6)):
        table = HOURS.copy()
        table.loc[table.index[4099 + row :], name] += 6
        jumped = predicted(models, "stage", table)[""].values["selected"]
        # The river's own change in the hour of the jump goes with it.
        assert np.abs(jumped - whole - shift).mean() < 0.01
        assert np.abs(jumped - whole - shift).max() < 0.1


def test_a_silent_gauge_gives_a_forecast_from_nwm_alone(models):
    time, table = HOURS.index[4500], HOURS.copy()
    table.loc[table.index[4480:], FLOW] = np.nan
    rows, notes = issue_forecast(
        models["correction"], record_of("correction", table), correction.MODES, time, None
    )
    alone = predicted(models, "correction", rows=[4500])[correction.NO_GAUGE]
    np.testing.assert_array_equal(rows["value"], alone.values["selected"][0])
    assert "is silent" in notes[0]


def test_a_stored_model_predicts_the_same_unless_its_features_are_outdated(models, monkeypatch):
    files = models["correction"].files()
    again = predicted({"correction": SiteModel.from_files(files)}, "correction")
    for mode, made in predicted(models, "correction").items():
        np.testing.assert_array_equal(made.quantiles, again[mode].quantiles)
    monkeypatch.setattr(features, "VERSION", features.VERSION + 1)
    with pytest.raises(HydroError, match="Retrain it"):
        SiteModel.from_files(files)


def test_the_features_version_moves_with_the_features():
    """Stored models read features by place. After a change, raise the version and renew these."""
    marks = []
    for product, modes in MODES.items():
        record = record_of(product)
        for make in modes.values():
            target, *inputs = Design.of(record, LEADS).profiles
            problem = make(record, [replace(target, shows_seasons=True), *inputs], LEADS)
            row = np.r_[problem.table(1)[4500], problem.unrest[4500]]
            marks.append(row @ np.arange(len(row)))
    assert (features.VERSION, marks) == (2, pytest.approx([1257.896, 15049.95, 7634.660], rel=1e-4))


def test_a_short_record_teaches_no_seasons_and_its_band_holds_a_week_ahead():
    hours, later = simulated_hours(300), np.arange(4700, 7000)
    short, whole = (
        record_of("stage", hours[:4700].assign(air_temp=0)),
        record_of("stage", hours.assign(air_temp=0)),
    )
    model = SiteModel.train(short, stage.MODES, [168], Effort(3, 2000, 10, 1, 60), 0, Monitor())
    quantiles = model.predict(whole, stage.MODES, later)[""].quantiles
    came = ahead(whole.observed, [168])[later]
    assert 0.8 < ((quantiles[..., 1] <= came) & (came <= quantiles[..., -2])).mean() < 0.97
    assert not model.design.profiles[0].shows_seasons
    assert Design.of(record_of("correction", simulated_hours(730)), LEADS).profiles[0].shows_seasons


def test_too_little_to_learn_from_is_named():
    brief = Effort(2, 400, 2, 1, 2)
    with pytest.raises(HydroError, match="examples of the lead of 24 h"):
        trained("stage", HOURS[:300], brief)
    with pytest.raises(HydroError, match="never changes"):
        trained("stage", HOURS.assign(**{STAGE: 1.0}), brief)
    record = record_of("stage")
    sparse = replace(
        record, readings=record.readings.assign(rare=pd.Series([1, 2], HOURS.index[:2]))
    )
    assert "rare" in Design.of(sparse, LEADS).notes[0]
