"""Cleaning, checks, features, selection and quantiles, on simulated series."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hydro_assets.correction import nwm
from hydro_assets.leads import checks, cleaning, events, scoring, selection, spread
from hydro_assets.leads.cleaning import Profile
from hydro_assets.leads.record import Record, on_grid
from hydro_assets.leads.snow import snow_and_frost
from hydro_assets.project.demo.sites import FLOW, NWM, RAIN, STAGE, UPSTREAM, simulated_hours

HOURS = simulated_hours()
START = pd.Timestamp("2020-01-01")


def hourly(values, name="gauge"):
    return pd.Series(values, pd.date_range(START, periods=len(values), freq="h"), float, name)


def problems(table, model=None):
    ahead = None if model is None else nwm.retrospective_ahead(model, 0)
    found = checks.find_problems(Record(table, 1, ahead))
    return set(map(tuple, found[["gauge_id", "problem"]].to_numpy()))


@given(st.sets(st.integers(0, 600), min_size=1))
def test_the_grid_never_moves_a_reading_earlier_and_keeps_all_rain(minutes):
    minutes = sorted(minutes)
    series = pd.DataFrame({"level": minutes, "rain": 1.0}, START + pd.to_timedelta(minutes, "min"))
    grid = on_grid(series, 1)
    age_minutes = ((grid.index - START).total_seconds() / 60 - grid["level"]).dropna()
    assert age_minutes.between(0, 59).all()
    assert grid["rain"].sum() == len(minutes)


@pytest.mark.parametrize(("gap_hours", "still_missing"), [(7, 0), (8, 1), (30, 23)])
def test_a_gap_is_filled_from_the_past_for_under_eight_hours(gap_hours, still_missing):
    filled = cleaning.filled(hourly([1, *[np.nan] * gap_hours, 9]).to_frame(), 1)["gauge"]
    assert filled.isna().sum() == still_missing
    assert set(filled.iloc[:-1].dropna()) == {1}


def test_a_datum_jump_stays_out_and_a_flash_flood_comes_through():
    jump, flood = hourly([1, 1.01, 7, 7.01, 7.02]), hourly([1, 1.01, 4, 5, 4.5])
    np.testing.assert_allclose(cleaning.without_jumps(jump, 1), [1, 1.01, 1.01, 1.02, 1.03])
    np.testing.assert_allclose(cleaning.without_jumps(flood, 1), [1, 1.01, 1.01, 5, 4.5])


def test_a_sound_record_is_not_flagged():
    assert problems(HOURS[[STAGE, UPSTREAM, RAIN]]) == set()
    assert problems(HOURS[[FLOW]], HOURS[NWM]) == set()


@pytest.mark.parametrize(
    ("problem", "hours", "change"),
    [
        ("datum_jump", slice(0, None), lambda level: level + 2),
        ("spike", slice(0, 1), lambda level: level + 2),
        ("flat_line", slice(0, 800), lambda level: level.iloc[0]),
        ("gap", slice(0, 200), lambda _: np.nan),
    ],
)
def test_each_fault_is_flagged(problem, hours, change):
    level = HOURS[STAGE].copy()
    calm = level.diff().abs().rolling(12).max().iloc[1000:3000].idxmin() - pd.Timedelta(hours=6)
    times = level[calm:].index[hours]
    level[times] = change(level[times])
    assert (STAGE, problem) in problems(level.to_frame())


def test_a_series_in_local_time_is_flagged():
    model = HOURS[FLOW] * np.random.default_rng(0).lognormal(0, 0.1, len(HOURS))
    assert problems(HOURS[[FLOW]].shift(-5), model) == {(FLOW, "clock_offset")}
    table = HOURS[[UPSTREAM, RAIN]].assign(**{RAIN: HOURS[RAIN].shift(12)})
    assert (RAIN, "clock_offset") in problems(table)


@pytest.mark.parametrize(("per_celsius", "freezing", "per_mm"), [(1.8, 32, 0.04), (1, 273.15, 1)])
def test_snow_builds_in_frost_and_melts_whatever_the_units(per_celsius, freezing, per_mm):
    def columns(temperature, rain):
        table = pd.DataFrame({"Air Temp": temperature, "precip": rain})
        return np.array(list(snow_and_frost(table, [Profile.of(table[n]) for n in table], 24)))

    celsius, rain_mm = np.r_[[-10.0] * 50, [20.0] * 10], np.full(60, 1.8)
    metric = columns(celsius, rain_mm)
    np.testing.assert_allclose(metric[1, [49, 50, 51]], [90, 40, 0], atol=1e-9)
    np.testing.assert_allclose(metric[3, 1:].sum(), rain_mm.sum())  # all reaches the ground
    other = columns(freezing + per_celsius * celsius, per_mm * rain_mm)
    np.testing.assert_allclose(other, metric, atol=1e-6)
    assert Profile.of(pd.Series(celsius, name="water_temperature")).degrees is None


def test_issued_forecasts_keep_their_issue_and_valid_times():
    hour = pd.Timedelta(hours=1)
    rows = [(START + i * hour, START + (i + n) * hour, 10 * i + n) for i in (0, 2) for n in (1, 2)]
    issued = pd.DataFrame(rows, columns=["issue_time", "valid_time", "value"])
    table = nwm.issued_ahead(issued, hourly([np.nan] * 3), 1, 2)
    np.testing.assert_array_equal(table, [[np.nan, 1, 2], [1, np.nan, np.nan], [2, 21, 22]])


def test_a_candidate_that_wins_by_one_flood_or_by_a_hair_is_not_chosen():
    def choose(**errors):
        return selection.choose({k: np.array(v) for k, v in errors.items()}, np.arange(3))

    assert choose(persistence=[1, 1, 9], ridge=[2, 2, 2]) == "persistence"
    assert choose(persistence=[3, 3, 3], ridge=[0.999] * 3, blend=[1, 1, 1]) == "blend"
    assert choose(persistence=[3, 3, 3], ridge=[0.9] * 3, blend=[1, 1, 1]) == "ridge"


def test_the_band_follows_the_size_of_errors_and_gives_chances():
    random = np.random.default_rng(0)
    signs, season = random.lognormal(0, 1, (20_000, 1)), np.zeros((20_000, 0))
    errors = (0.2 + signs[:, 0]) * random.normal(size=20_000)
    offsets = spread.Spread.fit(signs, season, errors).offsets(signs, season)
    is_inside = (offsets[:, spread.BAND[0]] <= errors) & (errors <= offsets[:, spread.BAND[1]])
    for part in (signs[:, 0] < 0.5, signs[:, 0] > 2):
        assert 0.85 < is_inside[part].mean() < 0.95
    chances = [spread.chance_above(each, offsets[:1])[0] for each in (*offsets[0], 1e3)]
    np.testing.assert_allclose(chances, [*(1 - np.array(spread.LEVELS)), 0], atol=1e-5)


def test_storms_out_of_calms_do_not_widen_the_band_of_a_flood_and_no_band_runs_away():
    random = np.random.default_rng(0)
    signs, season = random.lognormal(0, 1, (20_000, 1)), np.zeros((20_000, 0))
    is_surprise = (signs[:, 0] < 1) & (random.random(20_000) < 0.2)
    errors = signs[:, 0] * random.normal(size=20_000) + 5 * is_surprise
    fitted = spread.Spread.fit(signs, season, errors)
    flood, unseen = np.diff(fitted.offsets(np.array([[7], [1e6]]), season[:2])[:, spread.BAND])
    assert flood == pytest.approx(2 * 1.645 * 7, rel=0.25)
    assert unseen == pytest.approx(np.ptp(errors))


def test_models_are_scored_on_the_same_real_readings():
    observed = hourly(range(41)).mask(lambda values: values == 2)
    a, b = observed.index[:40], observed.index[:39]
    values = np.r_[np.arange(40) + 2.0, np.arange(39) + 3.0]
    values[[1, 39, 41]] = 99  # where there is no reading, or no forecast of b
    rows = pd.DataFrame({"model": ["a"] * 40 + ["b"] * 39, "issue_time": a.append(b)})
    rows = rows.assign(value=values, q05=np.nan, q95=np.nan)
    rows["valid_time"] = rows["issue_time"] + pd.Timedelta(hours=1)
    labels = {"region": "r", "product": "stage", "kind": "forecast", "period": "test"}
    rmse = scoring.metric_rows(observed, rows, labels).query("metric == 'rmse'")
    assert rmse[["model", "value", "n"]].to_numpy().tolist() == [["a", 1, 38], ["b", 2, 38]]


def test_a_late_low_peak_is_measured():
    observed = hourly(5 - np.abs(np.arange(400) - 200) / 100)
    late = observed.shift(3) - 0.5
    rows = pd.DataFrame({"model": "a", "lead_hours": 6, "valid_time": late.index, "value": late})
    [event] = events.event_errors(observed, rows, 1).itertuples()
    assert (event.peak, event.height_error, event.timing_error_hours) == (5, -0.5, 3)
