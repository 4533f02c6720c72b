from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from hydro_assets.errors import HydroError
from hydro_assets.outlook.fitting import fit_outlook
from hydro_assets.outlook.latest import latest_outlook
from hydro_assets.outlook.model import Outlook
from hydro_assets.outlook.monthly import by_month
from hydro_assets.outlook.record import Record, months_of
from hydro_assets.outlook.scores import choice_table, index_verdict, skill_table
from hydro_assets.outlook.targets import Volume
from hydro_assets.periods import Period, Split
from hydro_assets.project.demo.outlook import DRIVER, DRIVER_LAG_MONTHS, TARGET, simulate
from hydro_assets.sources.climate_indices import index_files, read_indices
from hydro_assets.sources.series_table import read_series

fit_quickly = partial(fit_outlook, is_tuned=False)
OUTPUT = ["model", "source", "target", "lead_months", "value", "q05", "q95", "chance_below"]


def split_of(*years):
    return Split(*(Period.parse(f"{first}-01-01/{last}-12-31") for first, last in years))


# The test period lies between the other two, where it is hardest to keep out.
SPLIT = split_of((1991, 2005), (2012, 2020), (2006, 2011))


def simulated_record(**options):
    flows, indices = map(by_month, simulate(30, **options))
    return Record(flows[TARGET], flows.drop(columns=TARGET), indices=indices)


def corrupted(record, is_corrupt):
    tables = {name: getattr(record, name).copy() for name in ("flow", "inputs", "indices")}
    for name, table in tables.items():
        table.loc[is_corrupt(name, table.index)] = 1e4
    return replace(record, **tables)


def skill_in(outlook, record, period):
    skill = skill_table(outlook.backtest(record, period).assign(period="test"))
    return skill.query("target == 'month' and month == 0").set_index(["model", "lead_months"])


@pytest.fixture(scope="module")
def record():
    return simulated_record()


@pytest.fixture(scope="module")
def fit(record):
    return fit_quickly(record, SPLIT, Volume(""))


def test_an_index_that_drives_the_flow_is_found_and_used(fit, record):
    assert "indices helped at lead 1, lead 2, lead 3" in index_verdict(choice_table(fit.outlook))
    screened = fit.chosen.query("method == 'screen' and lead_months == 2 and month == 0")
    assert screened[["index", "age_months", "folds"]].iloc[0].tolist() == [
        *(DRIVER, DRIVER_LAG_MONTHS - 2, 6)
    ]
    skill = skill_in(fit.outlook, record, SPLIT.test)["crps_skill"]
    assert skill["selected", 2] > skill["mcp_basin", 2] + 0.05


def test_no_skill_is_claimed_for_indices_of_pure_noise():
    """Nor are they credited with the skill of an input whose record is short."""
    record = simulated_record(index_effect=0, seed=1)
    record = replace(record, inputs=record.inputs.shift(-1).iloc[110:])
    noise = np.random.default_rng(0).normal(size=(len(record.flow), 60))
    indices = pd.DataFrame(noise, record.flow.index).ewm(alpha=0.3).mean().add_prefix("noise ")
    fit = fit_quickly(replace(record, indices=indices), SPLIT, Volume(""))
    assert "did not help" in index_verdict(choice_table(fit.outlook))
    assert choice_table(fit.outlook)["selected"][0] == "mcp_basin"
    assert "mcp_indices" not in set(fit.cross_validated.query("model == 'selected'")["source"])

    skill = skill_table(fit.cross_validated.assign(period="train"))
    nse = skill.query("target == 'month' and month == 0 and lead_months == 1").set_index("model")
    assert nse["nse"]["paper"] < nse["nse"]["climatology"] < fit.paper_fit_nse


def test_corrupting_the_test_period_leaves_the_fit_unchanged(fit, record):
    spoilt = corrupted(record, lambda _, months: months.isin(months_of(SPLIT.test)))
    again = fit_quickly(spoilt, SPLIT, Volume(""))
    assert again.outlook.to_json() == fit.outlook.to_json()
    assert again.cross_validated.equals(fit.cross_validated)


@pytest.mark.parametrize("month", [4, 11])
def test_corrupting_what_is_not_yet_known_leaves_an_outlook_unchanged(fit, record, month):
    issue = months_of(SPLIT.test)[12 + month]
    stored = Outlook.from_json(fit.outlook.to_json())

    def issued(index_delay):
        spoilt = corrupted(record, lambda name, t: t > issue - index_delay * (name == "indices"))
        return stored.issue(spoilt, np.array([issue]))[OUTPUT]

    clean = fit.outlook.issue(record, np.array([issue]))[OUTPUT]
    assert issued(index_delay=1).equals(clean)
    assert not issued(index_delay=2).equals(clean)


def test_an_index_that_stops_does_not_stop_the_outlook(fit, record):
    whole, no_notes = latest_outlook(fit.outlook, record)
    indices = record.indices.assign(**{DRIVER: record.indices[DRIVER].iloc[:-20]})
    rows, [note] = latest_outlook(fit.outlook, replace(record, indices=indices))
    assert (whole["source"][1], rows["source"][1][:3], no_notes) == ("mcp_indices", "mcp", [])
    assert rows["source"][1] != "mcp_indices" and len(rows) == 13
    assert f"({DRIVER})" in note


def test_climatologys_terciles_are_even_and_a_season_narrows_as_it_passes(fit, record):
    rows = fit.outlook.backtest(record, SPLIT.test)
    chances = rows.query("model == 'climatology' and lead_months > 0").filter(like="chance")
    np.testing.assert_allclose(chances, 1 / 3)
    season = rows.query("model == 'selected' and target == 'Apr-Jul'")
    widths = (season["q95"] - season["q05"]).groupby(season["lead_months"]).mean()
    assert widths[-2] < widths[1] < widths[9]


@pytest.mark.parametrize("lowest", [0, -np.inf])
def test_zero_and_negative_flows_and_gaps(record, lowest):
    flow = (record.flow - 60).clip(lower=lowest)
    flow[flow.index % 12 == 0] = 0
    flow = flow[(flow.index % 12 != 1) & (flow.index % 41 != 0)]
    outlook = fit_quickly(Record(flow), SPLIT, Volume("")).outlook
    rows = outlook.backtest(Record(flow), SPLIT.test).query("model == 'selected'")
    assert ((rows["q05"] <= rows["value"]) & (rows["value"] <= rows["q95"])).all()
    assert (rows["q05"].min() < 0) == (lowest < 0)
    months = rows["valid_time"].dt.month
    assert (rows.loc[months == 1, "value"] == 0).all() and 2 not in set(months)
    assert skill_in(outlook, Record(flow), SPLIT.test)["crps_skill"]["selected", 1] > 0.1


def test_a_short_record_is_refused(record):
    with pytest.raises(HydroError, match="hold 9 years of flow, and an outlook needs 10"):
        fit_quickly(record, split_of((1991, 1997), (1998, 1999), (2000, 2020)), Volume(""))


def test_lees_ferry(real_data):
    flows = by_month(read_series(real_data / "monthly/flow/NaturalMonthly.csv", "09380000"))
    indices, _ = read_indices(index_files(real_data / "monthly/psl"))
    record = Record(
        flows.pop("09380000"),
        flows,
        indices=by_month(pd.DataFrame({each.name: each.values for each in indices}).to_timestamp()),
        delays_months={each.name: each.delay_months for each in indices},
    )
    split = split_of((1951, 1999), (2000, 2009), (2010, 2019))
    outlook = fit_quickly(record, split, Volume("acre-ft")).outlook
    assert outlook.predictors.left_out["indiamon"] == "it stopped in 1999-12"
    scores = skill_in(outlook, record, split.test).loc["selected", 1]
    assert scores["nse"] >= 0.84
    assert scores["mape_percent"] < 20.3  # the best ridge
    assert 0.85 <= scores["coverage_90"] <= 0.95
