"""How these assets are declared, and how they read one another from the store."""

from functools import partial

import pandas as pd

from hydro_assets.defs.step import Grain, Inputs, step
from hydro_assets.outlook.record import Record, month_numbers
from hydro_assets.outlook.targets import MONTH, Volume
from hydro_assets.store.store import Store

OUTLOOK = "outlook"
FLOWS, WEATHER, INDICES = "outlook_observations", "outlook_weather", "outlook_indices"
MADE_FROM = "made from"
MODEL, BACKTESTS = "outlook_model", "outlook_backtests"
RECORD = dict.fromkeys((FLOWS, WEATHER, INDICES))
CODE = (OUTLOOK, "evaluation", "defs.assets.outlook.shared")
outlook_step = partial(step, Grain.REGION, OUTLOOK, product=OUTLOOK)


def stored_record(store: Store, inputs: Inputs) -> tuple[str, Record]:
    """The target's name, and all that the assets of `RECORD` hold."""

    def by_month_number(rows: pd.DataFrame, names: str) -> pd.DataFrame:
        rows = rows.assign(month=month_numbers(rows["time"]))
        return rows.pivot(index="month", columns=names, values="value")

    flows = store.table(inputs[FLOWS])
    target = flows.loc[flows["variable"] == "discharge", "gauge_id"].iloc[0]
    series = by_month_number(flows, "gauge_id")
    weather, values, delays = pd.DataFrame(), pd.DataFrame(), dict[str, int | None]()
    if inputs.get(WEATHER):
        weather = by_month_number(store.table(inputs[WEATHER]), "variable")
    if inputs.get(INDICES):
        rows = store.table(inputs[INDICES])
        values = by_month_number(rows, "index_name")
        for name, months in rows.groupby("index_name")["delay_months"].first().items():
            delays[str(name)] = None if pd.isna(months) else int(months)
    record = Record(series[target].dropna(), series.drop(columns=target), weather, values, delays)
    return target, record


def volume_of(inputs: Inputs) -> Volume:
    about = inputs[FLOWS][0].summary
    return Volume.of(str(about["unit"]), is_mean_of_days=about[MADE_FROM] != MONTH)


def with_units(rows: pd.DataFrame, inputs: Inputs) -> pd.DataFrame:
    units = {True: inputs[FLOWS][0].summary["unit"], False: volume_of(inputs).unit}
    return rows.assign(unit=(rows["target"] == MONTH).map(units))


def model_json(store: Store, inputs: Inputs) -> bytes:
    return store.files(inputs[MODEL][0], "^model")["model.json"]
