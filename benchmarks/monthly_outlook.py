"""Skill and speed of the monthly outlooks on the Colorado and Wei rivers.

    python benchmarks/monthly_outlook.py skill $HYDRO_TEST_DATA/monthly
    python benchmarks/monthly_outlook.py speed $HYDRO_TEST_DATA/monthly
    python benchmarks/monthly_outlook.py basins $HYDRO_TEST_DATA/monthly

`skill` runs `hydro init` and `hydro run` at nine sites. `speed` times the paper's method at Lees
Ferry against the same search written the usual way, and needs statsmodels and scikit-learn.
`basins` scores the CAMELS basins of the Colorado, with their rain and snow, from ../daily.
"""

import argparse
import io
import re
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from timing import HYDRO, timed

from hydro_assets.errors import HydroError
from hydro_assets.outlook import paper
from hydro_assets.outlook.fitting import fit_outlook
from hydro_assets.outlook.monthly import basin_weather, by_month
from hydro_assets.outlook.record import LEADS, Record, month_numbers
from hydro_assets.outlook.scores import bootstrap, choice_table, score, with_terms
from hydro_assets.outlook.stepwise import MOST_PREDICTORS
from hydro_assets.outlook.targets import Volume
from hydro_assets.periods import Period, Split
from hydro_assets.sources.climate_indices import index_files, read_indices
from hydro_assets.sources.region import open_folder
from hydro_assets.sources.series_table import read_series

LEES_FERRY = "09380000"
COLORADO = (LEES_FERRY, "09109000", "09124700", "09211200", "09234500", "09355500")
WEI = ("Huaxian", "Xianyang", "Zhangjiashan")
SOURCES = dict.fromkeys(COLORADO, ("flow/NaturalMonthly.csv", "psl")) | dict.fromkeys(
    WEI, ("flow/MonthlyRunoffWeiRiver.csv", "ncc")
)
PERIODS = {
    "train": "1951-01-01/1999-12-31",
    "validate": "2000-01-01/2009-12-31",
    "test": "2010-01-01/2019-12-31",
}
BASIN_PERIODS = ("1980-10-01/1995-09-30", "1995-10-01/2001-09-30", "2001-10-01/2008-09-30")


def run_site(data: Path, site: str, root: Path) -> pd.DataFrame:
    table, indices = (data / each for each in SOURCES[site])
    options = {"product": "outlook", "from": table, "target": site, "indices": indices, **PERIODS}
    timed(*HYDRO, "init", root, *(f"--{name}={value}" for name, value in options.items()))
    run = timed(*HYDRO, "run", "--project", root)
    [verdict] = re.findall("The climate indices.*", run.output)
    print(f"{site}: {run.elapsed_s:.0f} s, {run.peak_mb:.0f} MB. {verdict}", flush=True)
    rows = timed(*HYDRO, "sql", "FROM outlook_backtests WHERE period = 'test'", "--project", root)
    backtests = pd.read_csv(io.StringIO(rows.output), parse_dates=["valid_time"])
    return with_terms(backtests).assign(site=site)


def skill(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        terms = pd.concat(run_site(data, site, Path(folder) / site) for site in SOURCES)

    def show(title: str, rows: pd.DataFrame, keys: list[str]) -> None:
        table = score(rows, keys).drop(columns=["kge", "rmse", "bias_percent", "crps"])
        print(f"\n{title}\n{table.round(3).to_string(index=False)}")

    months = terms[terms["target"] == "month"]
    next_month = months[months["lead_months"] == 1]
    show("One month ahead", next_month, ["site", "model"])
    for model, rows in next_month[next_month["site"] == LEES_FERRY].groupby("model"):
        ends = (f"{name} {low:.3f} to {high:.3f}" for name, (low, high) in bootstrap(rows).items())
        print(f"90% intervals at Lees Ferry, {model}: {', '.join(ends)}")
    for name, sites in (("Colorado", COLORADO), ("Wei", WEI)):
        rows = months[months["site"].isin(sites) & (months["model"] == "selected")]
        by_site = score(rows, ["lead_months", "site"]).groupby("lead_months")["crps_skill"].mean()
        pooled = score(rows, ["lead_months"]).set_index("lead_months")[
            ["crps_skill", "coverage_90"]
        ]
        print(f"\n{name} sites pooled\n{pooled.assign(mean_skill=by_site).T.round(4).to_string()}")
    seasons = terms.query("target != 'month' and model == 'selected' and site == @LEES_FERRY")
    show("Seasonal volume at Lees Ferry", seasons, ["target", "lead_months"])


def with_indices(record: Record, folder: Path) -> Record:
    indices, _ = read_indices(index_files(folder))
    values = by_month(pd.DataFrame({each.name: each.values for each in indices}).to_timestamp())
    delays = {each.name: each.delay_months for each in indices}
    return replace(record, indices=values, delays_months=delays)


def basins(data: Path) -> None:
    """As under the preset `quick`."""
    daily, split = data.parent / "daily", Split(*map(Period.parse, BASIN_PERIODS))
    folder = open_folder(daily / "camels_us")
    indices = with_indices(Record(pd.Series()), data / "psl")
    tables, helped = [], []
    for gauge_id in (daily / "colorado_36.txt").read_text().split():
        flow = by_month(folder.read_flow(gauge_id)[["value"]])["value"].dropna()
        forcing = folder.read_forcing(gauge_id).to_xarray().expand_dims(gauge_id=[gauge_id])
        record = replace(indices, flow=flow, weather=basin_weather(forcing))
        try:
            outlook = fit_outlook(record, split, Volume("acre-ft"), is_tuned=False).outlook
        except HydroError as error:
            print(f"{gauge_id}: {error}")
            continue
        helped += [gauge_id] * bool(choice_table(outlook)["indices_help"].any())
        rows = outlook.backtest(record, split.test).query("target == 'month'")
        rows = with_terms(rows[rows["model"].isin(("selected", "ridge", "climatology"))])
        tables.append(score(rows, ["model", "lead_months"]))
    by_lead = pd.concat(tables).groupby(["model", "lead_months"])
    table = by_lead[["nse", "crps_skill"]].median()
    table["coverage_90"] = by_lead["coverage_90"].mean()
    table["better"] = by_lead["crps_skill"].agg(lambda skills: (skills > 1e-6).sum())
    table["worse"] = by_lead["crps_skill"].agg(lambda skills: (skills < -1e-6).sum())
    print(f"{len(tables)} basins; the indices help at {helped}\n{table.round(3).to_string()}")


def plain_month(lagged: pd.DataFrame, flows: np.ndarray) -> list[int]:
    """One month of the paper's method, with a library call for each test and each fit."""
    import statsmodels.api as sm
    from scipy.stats import pearsonr
    from sklearn.model_selection import GridSearchCV
    from xgboost import XGBRegressor

    flows = flows * paper.MEAN_FLOW / flows.mean()
    varied = lagged.columns[lagged.std() > 0]
    passed = [name for name in varied if pearsonr(lagged[name], flows).pvalue < paper.SIGNIFICANCE]
    chosen: list[int] = []
    while len(chosen) < min(MOST_PREDICTORS, len(passed)):
        errors = {
            name: sm.OLS(flows, sm.add_constant(lagged[[*chosen, name]])).fit().ssr
            for name in passed
            if name not in chosen
        }
        chosen.append(min(errors, key=errors.__getitem__))
    grid = [
        {"n_estimators": paper.ROUNDS, **{name: [value] for name, value in trial.items()}}
        for trial in paper.TRIALS
    ]
    trees = XGBRegressor(**paper.PUBLISHED_START, n_jobs=1)
    scoring = "neg_mean_absolute_percentage_error"
    GridSearchCV(trees, grid, scoring=scoring, cv=paper.TUNING_FOLDS).fit(lagged[chosen], flows)
    return chosen


def speed(data: Path) -> None:
    table, folder = (data / each for each in SOURCES[LEES_FERRY])
    flows = by_month(read_series(table, LEES_FERRY))
    record = with_indices(Record(flows.pop(LEES_FERRY), flows), folder)
    split = Split(*map(Period.parse, PERIODS.values()))

    def cpu_s(work):
        started_at = time.process_time()
        return work(), time.process_time() - started_at

    fit, whole_s = cpu_s(lambda: fit_outlook(record, split, Volume("acre-ft")))
    decembers = month_numbers("1950-12-01") + 12 * np.arange(59)
    lagged = fit.outlook.predictors.known(record, decembers).lagged
    yearly, candidates = record.flow_in(decembers[:, None] + LEADS), pd.DataFrame(lagged).fillna(0)
    (ours, _), our_s = cpu_s(lambda: paper.Paper.fit(lagged, yearly, fit.outlook.anomalies.scale))
    plain_month(candidates, yearly[:, 0])  # so that its imports are not timed
    theirs, plain_s = cpu_s(lambda: [plain_month(candidates, column) for column in yearly.T])
    shared = sum(
        len(set(ours.months[month].columns) & set(each)) for month, each in enumerate(theirs)
    )
    print(f"The paper's method, once: {our_s:.2f} CPU s; the usual way {plain_s:.2f} CPU s")
    print(
        f"Ratio {plain_s / our_s:.1f}; {shared} of {sum(map(len, theirs))} predictors are the same"
    )
    print(f"The whole fit, which holds seven of those and every other model: {whole_s:.2f} CPU s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("skill", "speed", "basins"))
    parser.add_argument("data", type=Path, help="the folder with flow, psl and ncc")
    arguments = parser.parse_args()
    {"skill": skill, "speed": speed, "basins": basins}[arguments.what](arguments.data)
