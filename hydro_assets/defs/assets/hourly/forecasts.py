"""Assets that issue a site's forecast and show it."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from hydro_assets.defs.assets.conditions import (
    CONDITIONS_CODE,
    FLOODS,
    audit_page,
    known_floods,
    recent_skill,
)
from hydro_assets.defs.assets.hourly import shared
from hydro_assets.defs.build import Build
from hydro_assets.defs.sites import forecast_draft
from hydro_assets.defs.step import Inputs, Step
from hydro_assets.downloads.mirror import fingerprint
from hydro_assets.errors import HydroError, listed
from hydro_assets.leads.cleaning import LONGEST_FILLED_GAP_HOURS
from hydro_assets.project.sections import Product
from hydro_assets.reports.hourly_conditions import SiteConditions, render_site_conditions
from hydro_assets.store import record
from hydro_assets.store.content import Attachment
from hydro_assets.store.store import Draft, Store


def _issue_time(
    sources: shared.Sources, longest_lead: pd.Timedelta, known_until: pd.Timestamp
) -> tuple[pd.Timestamp, bool]:
    """The latest time to forecast from, and whether that is with issued NWM forecasts."""
    step = pd.Timedelta(hours=sources.step_hours)
    readings = sources.series[sources.target].dropna().index
    # A reading within an hour belongs to that hour's end, which has yet to come for the last one.
    last_reading: Any = readings[-1].floor(step) if len(readings) else pd.NaT
    run = sources.retrospective.index
    if sources.issued is not None and len(sources.issued):
        last_issue = sources.issued["issue_time"].max().ceil(step)
        if run.empty or last_issue >= min(run[-1] - longest_lead, known_until):
            return last_issue, True
    if run.empty:
        return last_reading, False
    latest = min(run[-1].floor(step) - longest_lead, known_until.floor(step))
    is_fresh = (
        latest - pd.Timedelta(hours=LONGEST_FILLED_GAP_HOURS) <= last_reading < run[-1].floor(step)
    )
    return (last_reading if is_fresh else latest), False


def issue(
    product: Product,
    store: Store,
    inputs: Inputs,
    settings: Mapping[str, Any],
    forecast_id: str | None = None,
) -> Draft:
    """A function of stored versions and recorded settings alone, so that an audit can repeat it."""
    from hydro_assets.leads.issue import issue_forecast

    fitted = inputs[f"{product}_model"][0].recipe.settings
    if edited := [
        each for each in shared.record_settings(product) if fitted.get(each) != settings[each]
    ]:
        raise HydroError(
            f"hydro.toml has changed {listed(edited)} since the model of {settings['target']} was "
            "trained. Retrain it with `hydro run`."
        )
    model = shared.load_model(store, inputs, product)
    sources = shared.Sources(store, inputs, product, settings)
    step, longest_lead = pd.Timedelta(hours=sources.step_hours), max(model.design.leads)
    known_until = pd.Timestamp.max.floor("D")
    if as_of := settings.get(record.AS_OF):
        # A day's mean is known only when the day is over.
        known_until = pd.Timestamp(as_of).tz_convert(None) - step * (sources.step_hours // 24)
        sources.forget_after(known_until)
    issue_time, is_issued = _issue_time(sources, longest_lead * step, known_until)
    if pd.isna(issue_time) or (
        product == "correction" and not is_issued and sources.retrospective.empty
    ):
        raise HydroError(f"There is nothing to forecast {sources.target} from at that time.")
    series = sources.record(longest_lead, is_issued, issue_time)
    rows, notes = issue_forecast(
        model, series, shared.MODES[product], issue_time, settings.get("flood_stage")
    )
    kind = shared.kind_of(product, is_issued)
    if kind == "hindcast":
        notes.append(
            "A hindcast, not a forecast: it is given a retrospective NWM run, which knew the "
            "weather that came."
        )
    elif is_issued and not model.design.is_issued:
        notes.append(
            "The model learned from a retrospective run. Issued NWM forecasts err more, so its "
            "bands may be too narrow."
        )
    newest = sources.series[[sources.target, *settings["inputs"]]].dropna(how="all").index.max()
    if product == "stage" and newest - issue_time > 2 * step:
        notes.append(
            f"{sources.target} has no reading after {issue_time:%Y-%m-%d %H:%M}, so this is issued "
            f"from then. Other series go on to {newest:%Y-%m-%d %H:%M}."
        )
    if as_of and known_until - issue_time > 2 * step:
        notes.append(f"The data end at {issue_time}, before the time asked for.")
    region = inputs[f"{product}_model"][0].partition
    rows = rows.assign(unit=settings["unit"], kind=kind)
    return forecast_draft(
        _forecast_step(product), region, rows, (inputs, settings), forecast_id, notes
    )


def _settings(product: Product) -> tuple[str, ...]:
    return *shared.record_settings(product), *["flood_stage"] * (product == "stage")


def forecasts(build: Build) -> Draft:
    """The latest forecast, at every lead. Every version stays in the table `forecasts`."""
    product = build.place.product
    return issue(
        product,
        build.store,
        build.inputs,
        {name: getattr(build.place, name) for name in _settings(product)},
    )


def _forecast_step(product: Product) -> Step:
    return shared.declare(
        product,
        "forecasts",
        forecasts,
        inputs={f"{product}_model": None, **shared.series_inputs(product)},
        settings=_settings(product),
        code=shared.model_code(product),
        schema=record.FORECASTS,
        serves=True,
        replay=partial(issue, product),
    )


def conditions(build: Build) -> Draft:
    """One page of the latest forecast: its fan, the chance of flooding, and how earlier ones did."""
    site, name, store = build.place, build.partition.region, build.store
    [latest] = build.inputs[f"{site.product}_forecasts"]
    _, verified = recent_skill(store, latest, build.inputs[f"{site.product}_observations"])
    shown = SiteConditions(
        region=name,
        simulated=site.simulated,
        forecast=latest,
        rows=store.table([latest], part="^forecasts").join(
            store.table([latest], part=f"^{record.DETAILS}").filter(
                regex="^(q[127]|lead|chance|nwm|candidate)"
            )
        ),
        observed=shared.observed(build).loc[: record.issue_time(latest)],
        verified=verified,
        flood_stage=getattr(site, "flood_stage", None),
        alert_probability=build.project.settings.forecast.alert_probability,
        floods=known_floods(build, [site.target]).get(site.target),
    )
    mark = fingerprint(record.id_of(latest), verified.to_csv(), repr(shown.floods))
    parts: list[tuple[str, bytes | Attachment]] = [
        (f"reports/{name}-conditions.html", Attachment(render_site_conditions(shown).encode())),
        audit_page(store, latest, site.simulated),
        ("shown.txt", mark.encode()),
    ]
    return Draft(parts, {"forecast_id": record.id_of(latest)}, shown.warnings)


def steps(product: Product) -> list[Step]:
    floods = [FLOODS] if product == "correction" else []
    page = shared.declare(
        product,
        "conditions",
        conditions,
        kinds=("html",),
        inputs=dict.fromkeys((f"{product}_forecasts", f"{product}_observations", *floods)),
        settings=("simulated", "alert_probability"),
        code=(*CONDITIONS_CODE, "defs.assets.hourly.shared"),
        serves=True,
        alerts="threshold",
    )
    return [_forecast_step(product), page]
