"""Turning the feeds typed for `hydro init` into those of hydro.toml, with nothing left to look up."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from hydro_assets.errors import HydroError, listed
from hydro_assets.project.feed_access import Access
from hydro_assets.project.feeds import (
    NDAWN,
    NWM,
    NWM_SERVICES,
    NWPS,
    USGS_VARIABLES,
    Feed,
    own_variable,
    parse_feeds,
)
from hydro_assets.project.init.request import RegionRequest, as_written
from hydro_assets.project.sections import USGS
from hydro_assets.sources import era5_point, ndawn
from hydro_assets.sources.gauge_ids import usgs_number
from hydro_assets.sources.usgs import Usgs
from hydro_assets.sources.web import is_url
from hydro_assets.units import unit_factor

# ERA5 comes out five days late, and once a day.
ERA5_DELAY_HOURS = 168
_DEFAULT_UNITS = {"stage": "ft", "correction": "m3/s"}


@dataclass
class FeedPlan:
    """`request` is what is left for a table and files. `hours` is where each series has values."""

    access: Access
    request: RegionRequest
    feeds: list[Feed] = field(default_factory=list)
    target: str | None = None
    nwm: str | None = None
    inputs: list[str] = field(default_factory=list)
    late_inputs: list[str] = field(default_factory=list)
    hours: dict[str, pd.DatetimeIndex] = field(default_factory=dict)

    @property
    def has_live_target(self) -> bool:
        return bool(self.target) and self.feeds[0].is_live

    @property
    def has_nwps(self) -> bool:
        return any(each.kind == NWPS for each in self.feeds)


def plan_feeds(access: Access, request: RegionRequest) -> FeedPlan:
    plan = FeedPlan(access, request)
    if feed := Feed.named(request.target or ""):
        _add_target(plan, feed)
    words = request.input_names
    for feed in filter(None, map(Feed.named, words)):
        if feed.kind in (NWM, NWPS):
            raise HydroError(f"{feed.label} is no input. Give it with --nwm or --nwm-forecasts.")
        add = _add_gauge if feed.kind == USGS else _add_station if feed.kind == NDAWN else _add_era5
        plan.inputs += [name for name in add(plan, feed) if name not in (plan.target, *plan.inputs)]
    if request.inputs is not None:
        columns = ",".join(word for word in words if not Feed.named(word))
        plan.request = replace(plan.request, inputs=columns)
    _add_nwm(plan)
    return plan


def _keep(plan: FeedPlan, feed: Feed) -> Feed:
    plan.feeds = parse_feeds(map(str, [*plan.feeds, feed]))
    return next(each for each in plan.feeds if str(each) == str(feed))


def _is_path(what: str) -> bool:
    return bool(re.search(r"[/\\]|\.[A-Za-z]+$", what))


def _located(plan: FeedPlan, feed: Feed) -> Feed:
    written = str(as_written(plan.access.root, feed.what, f"The {feed.kind} path"))
    is_bare = not is_url(written) and (written.isdigit() or written in NWM_SERVICES)
    return replace(feed, what=f"./{written}" if is_bare else written)


def _add_target(plan: FeedPlan, feed: Feed) -> None:
    request, variable = plan.request, own_variable(plan.request.product)
    if feed.kind != USGS or feed.at not in ("", variable):
        raise HydroError(f"--target {feed.label} is not a gauge's {variable}, as usgs:05082500 is.")
    if len(names := _add_gauge(plan, feed)) > 1:
        raise HydroError(f"{feed.what} holds the gauges {listed(names)}. Save the target's apart.")
    unit = request.unit or _DEFAULT_UNITS[request.product]
    unit_factor(_DEFAULT_UNITS[request.product], unit)
    plan.target, plan.request = names[0], replace(request, unit=unit)


def _add_gauge(plan: FeedPlan, feed: Feed) -> list[str]:
    product = plan.request.product
    feed = replace(feed, at=feed.at or own_variable(product))
    if _is_path(feed.what) or (Path(feed.what).is_dir() and not feed.what.isdigit()):
        rows = plan.access.saved_readings(_keep(plan, _located(plan, feed)), product)
        hours = {str(name): pd.DatetimeIndex(own["time"]) for name, own in rows.groupby("gauge_id")}
    else:
        feed = _keep(plan, replace(feed, what=usgs_number(feed.what)))
        if not (span := _usgs(plan).continuous_span(feed.what, USGS_VARIABLES[feed.at])):
            raise HydroError(
                f"USGS lists no continuous {feed.at} for gauge {feed.what}. Correct the id, or "
                "choose what an input measures with @stage or @flow after it."
            )
        every = pd.date_range(span.first, span.last, freq="h", unit="us")
        hours = {feed.gauge_series(feed.what, product): every}
    plan.hours |= hours
    return list(hours)


def _usgs(plan: FeedPlan) -> Usgs:
    return Usgs(plan.access.services.url(USGS), plan.access.web)


def _add_station(plan: FeedPlan, feed: Feed) -> list[str]:
    if _is_path(feed.what):
        feed = _keep(plan, _located(plan, replace(feed, at="")))
        rows = ndawn.read_hourly(plan.access.path(feed))
        variables = [name for name in ndawn.VARIABLES if (rows["variable"] == name).any()]
        plan.hours[feed.weather_series(variables[0])] = pd.DatetimeIndex(rows["time"].sort_values())
        return list(map(feed.weather_series, variables))
    if not feed.at:
        name, number = plan.access.ndawn.station(feed.what)
        feed = replace(feed, what=name, at=str(number))
    return list(map(_keep(plan, feed).weather_series, ndawn.VARIABLES))


def _add_era5(plan: FeedPlan, feed: Feed) -> list[str]:
    feed = _located(plan, feed) if feed.what else feed
    if not feed.at and plan.target:
        place = _usgs(plan).sites([plan.target]).dropna(subset=["latitude_deg", "longitude_deg"])
        for latitude, longitude in place[["latitude_deg", "longitude_deg"]].to_numpy():
            feed = replace(feed, at=f"{latitude:.4f}/{longitude:.4f}")
    if not (feed.at or feed.what):
        raise HydroError(
            f"{feed} needs the site's latitude and longitude, as in {feed}@47.9/-97.0."
        )
    feed = _keep(plan, feed)
    with plan.access.era5_cell(feed) as (cell, hours):
        names = list(map(feed.weather_series, era5_point.variables_from(cell.pieces)))
    plan.hours[names[0]] = hours
    plan.late_inputs += names
    return names


def _add_nwm(plan: FeedPlan) -> None:
    """A table's column is not taken for a gauge's number: other agencies have numbers too."""
    request, typed = plan.request, (plan.request.nwm or "").strip()
    is_version = typed.partition("@")[0] in NWM_SERVICES
    run = Feed.named(f"{NWM}:{typed}" if is_version or ".zarr" in typed else typed)
    files, _, last = (request.nwm_forecasts or "").rpartition(",")
    latest = Feed.named(last)
    run = run if run and run.kind == NWM else None
    latest = latest if latest and latest.kind == NWPS else None
    if not (asked := [each for each in (run, latest) if each]):
        return
    if latest and not (request.nwm or files):
        raise HydroError(
            "NWPS holds only its latest forecast, so there is nothing to train on. Add --nwm 3.0, "
            "or past forecasts, as in --nwm-forecasts FOLDER,nwps."
        )
    unit_factor("m3/s", request.unit or "")
    reach = next((each.at for each in asked if each.at), "")
    if not (reach or plan.target):
        example = "--nwm 3.0" if run else "--nwm-forecasts nwps"
        raise HydroError(f"The NWM needs the gauge's reach, as in {example}@23894572.")
    if run:
        run = run if run.what in NWM_SERVICES else _located(plan, run)
        with plan.access.retrospective(run) as store:
            reach = run.at or reach or str(store.reach_at(str(plan.target)))
            store.flow_at(int(_keep(plan, replace(run, at=reach)).at))
            plan.nwm, plan.hours[NWM] = NWM, store.hours
        plan.request = replace(plan.request, nwm=None)
    if latest:
        reach = latest.at or reach or str(plan.access.nwps.reach_at(str(plan.target)))
        _keep(plan, replace(latest, at=reach))
        plan.request = replace(plan.request, nwm_forecasts=files.strip() or None)
