"""The forecasting model, as plain functions on simulated basins."""

import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from hydro_assets.daily.forecasting.days import on_days
from hydro_assets.daily.forecasting.forecaster import Forecaster
from hydro_assets.daily.forecasting.issue import QUANTILE_COLUMNS, issue_forecast
from hydro_assets.daily.forecasting.rollout import roll_out
from hydro_assets.daily.forecasting.weather import History, Outlook
from hydro_assets.daily.record import Record
from hydro_assets.evaluation.probabilistic import crps
from hydro_assets.learning.feedback import FORGOTTEN_AGE, Readings

DAY = pd.Timestamp("2019-04-20")


@pytest.fixture(scope="module")
def record(unbuilt_original):
    return Record.read(unbuilt_original / "data")


@pytest.fixture(scope="module")
def forecaster(model, basins, record):
    validation_mm = record.runoff_mm("2015-10-01/2017-09-30")
    return Forecaster.calibrate(
        model.with_flow_input(basins), basins, record.forcing, validation_mm
    )[0]


def issue(forecaster, record, forcing=None, observations=None, **options):
    forcing = record.forcing if forcing is None else forcing
    observations = record.observations if observations is None else observations
    options = {"follows_flow": False, "last_known_day": DAY} | options
    return issue_forecast({"all": forecaster}, forcing, observations, **options)


@given(
    st.lists(st.none() | st.floats(0, 100, width=32), min_size=1, max_size=70), st.integers(1, 8)
)
def test_a_reading_is_the_last_one_before_the_delay(flows, delay):
    observed = torch.tensor([[np.nan if each is None else each for each in flows]])
    found = Readings.of(observed).before(torch.tensor(0), torch.arange(len(flows)), delay)
    for time, (value, age) in enumerate(found.tolist()):
        known = [at for at in range(time - delay + 1) if flows[at] is not None]
        if known and time - known[-1] < FORGOTTEN_AGE:
            assert (value, age) == (flows[known[-1]], time - known[-1])
        else:
            assert age >= FORGOTTEN_AGE


def test_crps_matches_the_normal_distributions_closed_form():
    from scipy.stats import norm

    levels, observed = np.arange(1, 2000) / 2000, np.array([-1.3, 0.0, 2.5])
    exact = observed * (2 * norm.cdf(observed) - 1) + 2 * norm.pdf(observed) - np.pi**-0.5
    np.testing.assert_allclose(crps(observed, norm.ppf(levels), levels), exact, rtol=2e-3)


@pytest.mark.parametrize("bridge_days", [0, 3])
def test_a_roll_out_under_the_real_weather_is_the_unbroken_run(forecaster, record, bridge_days):
    model, descriptors = forecaster.model, forecaster.descriptors
    observed_mm, origins = record.runoff_mm("2018-01-01/2019-09-30"), pd.DatetimeIndex([DAY])
    came = History.of(
        record.forcing, model.about.inputs.forcing_names, descriptors.index
    ).that_came(origins, 7)
    twice = {name: values.repeat(2, axis=2) for name, values in came.items()}
    [members] = roll_out(
        model, descriptors, record.forcing, observed_mm, origins, lambda _: twice, bridge_days
    )
    known_mm = observed_mm.loc[:, : DAY + pd.Timedelta(days=bridge_days)]
    unbroken = model.simulate(record.forcing, descriptors, pd.date_range(DAY, periods=8), known_mm)
    np.testing.assert_allclose(
        members.mean(axis=2), on_days(unbroken, origins), rtol=1e-3, atol=1e-5
    )


def test_nothing_after_the_issue_changes_a_forecast(forecaster, record):
    forcing = record.forcing.where(record.forcing["time"] <= DAY, 55).transpose("gauge_id", "time")
    observations = record.observations.assign(
        value=lambda rows: rows["value"].mask(rows["time"] > DAY, 900)
    )
    pd.testing.assert_frame_equal(
        issue(forecaster, record).rows, issue(forecaster, record, forcing, observations).rows
    )

    # The scored forecasts are given whole periods, and must not look ahead in them either.
    issue_days, observed_mm = (
        pd.date_range(end=DAY, periods=3, freq="7D"),
        record.runoff_mm("2018-01-01/2019-09-30"),
    )
    honest = forecaster.forecast(record.forcing, observed_mm, issue_days)
    observed_mm.loc[:, DAY + pd.Timedelta(days=1) :] = 900
    np.testing.assert_array_equal(
        honest.quantiles_mm, forecaster.forecast(forcing, observed_mm, issue_days).quantiles_mm
    )


def test_a_forecast_says_when_the_flow_ended_long_before_the_forcing(forecaster, record):
    rows = record.observations
    ended = issue(forecaster, record, observations=rows[rows["time"] < DAY - pd.Timedelta(days=40)])
    assert f"No gauge has usable flow in the 30 days up to {DAY.date()}" in ended.notes[-1]


def test_quantiles_are_ordered_and_widen_when_ice_silences_a_gauge(forecaster, record):
    rows = record.observations
    is_iced = (rows["gauge_id"] == "simulated_0002") & (rows["time"] > DAY - pd.Timedelta(days=40))
    iced = rows.assign(
        qualifier=np.where(is_iced, "ICE", None),
        approved=False,
        value=rows["value"].mask(is_iced, 99),
    )
    sound, frozen = issue(forecaster, record), issue(forecaster, record, observations=iced)
    pd.testing.assert_frame_equal(
        frozen.rows, issue(forecaster, record, observations=rows[~is_iced]).rows
    )
    assert "simulated_0002: their bands are wider" in frozen.notes[-1]
    assert (
        issue(forecaster, record, observations=iced.assign(approved=True)).rows["persistence"].max()
        == 99
    )

    widths = []
    for made in (sound.rows, frozen.rows):
        assert len(made) == 8 * 7
        assert (np.diff(made[QUANTILE_COLUMNS], prepend=0) >= 0).all()
        assert made["value"].between(made["q05"], made["q95"]).all()
        widths.append(made.eval("q95 / q05")[7])
    assert widths[1] > widths[0]


def test_late_forcing_is_bridged_and_a_gauge_without_it_is_named(forecaster, record):
    forcing = record.forcing.sel(time=slice(None, DAY - pd.Timedelta(days=5))).copy(deep=True)
    forcing["precipitation"].loc["simulated_0003", "2019-01-01":] = np.nan
    made = issue(forecaster, record, forcing, follows_flow=True)
    assert (made.issue_day, made.rows["valid_time"].min()) == (DAY, DAY + pd.Timedelta(days=1))
    assert "bridges 5 days" in made.notes[1]
    assert "No forecast for simulated_0003" in made.notes[2]
    assert issue(forecaster, record, forcing).issue_day == DAY - pd.Timedelta(days=5)


def test_earlier_years_give_the_same_dates_and_carry_todays_snow():
    days = pd.date_range("2000-01-01", "2004-12-31", unit="us")
    values = {
        "precipitation": days.year + days.day_of_year / 1000,
        "snow_water_equivalent": np.arange(len(days)),
    }
    history = History({name: np.array([each]) for name, each in values.items()}, days)
    weather = history.of_earlier_years(pd.DatetimeIndex(["2003-01-20", "2000-06-01"]), 2)
    np.testing.assert_allclose(
        weather["precipitation"][0, 0, :4, 0], [2002.021, 2001.021, 2000.021, 2002.014]
    )
    assert (
        weather["snow_water_equivalent"][0, 0] == days.get_loc("2003-01-20") + np.array([1, 2])
    ).all()
    assert np.isnan(weather["precipitation"][0, 1]).all()


def test_a_weather_model_is_adjusted_to_the_forcing_and_never_taken_from_the_future(
    forecaster, record
):
    def outlook(rain_factor, warming_c, init_time="2019-04-21"):
        own = record.forcing
        biased = xr.Dataset(
            {
                "precipitation": own["precipitation"] * rain_factor,
                "temperature_mean": own["temperature_mean"] + warming_c,
            }
        )
        members = biased.sel(time=slice("2019-04-21", "2019-04-28")).expand_dims(member=4)
        return Outlook(
            members.assign_attrs(init_time=init_time),
            biased.sel(time=slice("2018-04-21", "2019-04-21")),
        )

    exact, biased = (
        issue(forecaster, record, outlook=outlook(*bias)) for bias in ((1, 0), (1.5, 4))
    )
    np.testing.assert_allclose(biased.rows["value"], exact.rows["value"], rtol=0.08, atol=0.01)
    assert "adjusted for bias on 365 days" in biased.notes[0]
    plain = issue(forecaster, record)
    assert not plain.rows.equals(exact.rows)
    pd.testing.assert_frame_equal(
        issue(forecaster, record, outlook=outlook(1, 0, "2019-04-22")).rows, plain.rows
    )
