"""Assets that issue an outlook and show it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from hydro_assets.defs.assets.outlook.shared import (
    CODE,
    FLOWS,
    MODEL,
    OUTLOOK,
    RECORD,
    model_json,
    outlook_step,
    stored_record,
    with_units,
)
from hydro_assets.defs.build import Build
from hydro_assets.defs.sites import forecast_draft
from hydro_assets.defs.step import Inputs
from hydro_assets.outlook.record import month_numbers
from hydro_assets.outlook.targets import MONTH
from hydro_assets.store import record
from hydro_assets.store.content import Attachment
from hydro_assets.store.store import Draft, Store

FORECASTS = record.ASSETS[OUTLOOK]


def issue(
    store: Store, inputs: Inputs, settings: Mapping[str, Any], forecast_id: str | None = None
) -> Draft:
    """A function of stored versions and recorded settings alone, so that an audit can repeat it."""
    from hydro_assets.outlook.latest import latest_outlook
    from hydro_assets.outlook.model import Outlook
    from hydro_assets.reports.outlook_conditions import season_sentences

    target, known = stored_record(store, inputs)
    if as_of := settings.get(record.AS_OF):
        known = known.only(lambda months: months < month_numbers(as_of[:10]))
    rows, notes = latest_outlook(Outlook.from_json(model_json(store, inputs)), known)
    rows = with_units(rows, inputs).assign(gauge_id=target)
    if as_of:  # such a forecast has no page to show its seasons
        notes += season_sentences(rows)
    region, is_month = inputs[MODEL][0].partition, rows["target"] == MONTH
    months = rows[is_month].drop(columns=["target", "last_month"])
    draft = forecast_draft(
        outlook_forecasts, region, months, (inputs, settings), forecast_id, notes
    )
    # Two seasons may start in one month, so each is a series of its own.
    labels = {"forecast_id": draft.summary["forecast_id"], "region": region}
    seasons = rows.assign(**labels, gauge_id=target + " " + rows["target"])[~is_month]
    draft.parts = [*draft.parts, (record.SEASONS, seasons)]
    return draft


@outlook_step(
    inputs={MODEL: None, **RECORD},
    code=(*CODE, "defs.sites"),
    schema=record.FORECASTS,
    serves=True,
    replay=issue,
)
def outlook_forecasts(build: Build) -> Draft:
    """The twelve months after the last whole one, and each season's volume."""
    return issue(build.store, build.inputs, {})


@outlook_step(
    kinds=("html",),
    inputs=dict.fromkeys((FORECASTS, FLOWS)),
    settings=("simulated", "target"),
    code=("reports",),
    serves=True,
    table="outlook_latest",
)
def outlook_conditions(build: Build) -> Draft:
    """The latest outlook's months and seasons with their tercile chances, as a table and a page."""
    from hydro_assets.reports.outlook_conditions import render_conditions, season_sentences

    name, [forecast] = build.partition.region, build.inputs[FORECASTS]
    months, details, seasons = (
        build.table(FORECASTS, part=f"^{part}")
        for part in (record.FORECASTS, record.DETAILS, record.SEASONS)
    )
    months = details.assign(
        **months[["issue_time", "value", "unit"]], target=MONTH, last_month=months["valid_time"]
    )
    columns = [
        *("forecast_id", "region", "target", "issue_time", "valid_time", "last_month"),
        *("lead_months", "source", "value", "unit", "q05", "q95", "climatology"),
        *("lower_tercile", "upper_tercile", "chance_below", "chance_normal", "chance_above"),
    ]
    rows = pd.concat([months, seasons], ignore_index=True)[columns]
    flows = build.table(FLOWS).query("variable == 'discharge'").set_index("time")["value"]
    page = render_conditions(build.place.target, build.place.simulated, forecast, rows, flows)
    return Draft(
        [("latest", rows), (f"reports/{name}-conditions.html", Attachment(page.encode()))],
        {"forecast_id": record.id_of(forecast)},
        season_sentences(rows),
    )
