"""The section of hydro.toml that `hydro init` writes for a site of stage or correction."""

from datetime import date
from pathlib import Path

import pandas as pd

from hydro_assets.errors import HydroError, listed
from hydro_assets.periods import Period, Split, water_year, water_year_start
from hydro_assets.project.feed_access import Access
from hydro_assets.project.feeds import FEEDS, NWM, NWPS
from hydro_assets.project.hourly_settings import FEWEST_TRAINING_DAYS
from hydro_assets.project.init.hourly_feeds import ERA5_DELAY_HOURS, FeedPlan, plan_feeds
from hydro_assets.project.init.request import (
    PERIOD_OPTIONS,
    RegionRequest,
    as_written,
    settings_text,
)
from hydro_assets.project.settings import Settings
from hydro_assets.sources.nwm_forecasts import read_issued
from hydro_assets.sources.series_table import read_series, same_name, spacing_of
from hydro_assets.sources.suspect_columns import suspect_columns
from hydro_assets.sources.times import zone_named

_OWN_OPTIONS = {"stage": ("flood_stage",), "correction": ("nwm", "nwm_forecasts")}
_LEADS_HOURS = {
    "stage": (1, 3, 6, 12, 24, 48, 72, 120, 168),
    "correction": (1, 3, 6, 12, 18, 24, 48, 72),
    "daily": tuple(range(24, 169, 24)),
}
_SHORT_RANGE_HOURS = 18
_LIVE_RECORD_YEARS = 12
_HOUR = pd.Timedelta(hours=1)


def section(root: Path, name: str, request: RegionRequest, settings: Settings) -> str:
    """Reads the whole table once, so that its faults show now and not in the first run."""
    request.allow_only(
        "target", "inputs", "timezone", "unit", *_OWN_OPTIONS[request.product], *PERIOD_OPTIONS
    )
    if not request.target:
        raise _no_target(request)
    if request.product == "correction" and not (request.nwm or request.nwm_forecasts):
        raise HydroError("--product correction needs --nwm COLUMN or --nwm-forecasts PATH.")
    if request.timezone:
        zone_named(request.timezone)
    source, services = as_written(root, request.source, "--from"), settings.services
    plan = plan_feeds(Access(root, services, services.new_web()), request)
    request = plan.request
    target, nwm = plan.target or str(request.target), plan.nwm or request.nwm
    issued_path = as_written(root, request.nwm_forecasts, "--nwm-forecasts")
    issued = read_issued(root / issued_path) if issued_path else None
    table = _table(plan)
    columns = [each for each in table.columns if each not in (target, nwm)]
    suspect = {}
    if not plan.target:
        model = table[request.nwm] if request.nwm else None
        suspect = suspect_columns(table[columns], table[target], model)
    if request.inputs is None:
        columns = [each for each in columns if each not in suspect]

    hours = {str(name): pd.DatetimeIndex(own.dropna().index) for name, own in table.items()}
    hours |= plan.hours
    spacing_hours = _spacing_hours(hours[target], request)
    step_hours = 24 if spacing_hours == 24 else 1
    if step_hours == 24 and any(each.kind in (NWM, NWPS) for each in plan.feeds):
        raise HydroError(f"The NWM's feeds are hourly, and {target} is daily. Use --nwm COLUMN.")
    usable = hours[target]
    if nwm:
        usable = _shared(usable, hours[nwm], "--nwm")
    elif issued is not None:
        usable = _shared(usable, pd.DatetimeIndex(issued["issue_time"]), "--nwm-forecasts")
    if plan.has_live_target and not request.split:
        usable = _last_years(usable)
    for name_of_input in plan.hours.keys() & set(plan.inputs):
        _shared(usable, hours[name_of_input], name_of_input)
    split = _split(request, usable, step_hours)
    firsts = [each.first for each in vars(split).values()]
    # A hindcast is given the weather that came.
    is_hindcast = nwm and not (issued_path or plan.has_nwps)
    return settings_text(
        "hourly",
        name=name,
        request=request,
        # A table that is itself called `feeds` must not pass for the word.
        source=f"./{source}" if source == FEEDS else source or FEEDS,
        feeds=list(map(str, plan.feeds)),
        target=target,
        nwm=nwm,
        nwm_forecasts=issued_path,
        inputs=[*columns, *plan.inputs],
        delays={} if is_hindcast else dict.fromkeys(plan.late_inputs, ERA5_DELAY_HOURS),
        suspect=suspect,
        step_hours=step_hours,
        leads_hours=_leads_hours(request, spacing_hours, None if nwm else issued),
        split=split,
        first_water_year=water_year(
            min(firsts + [hours[target][0].date()] * (not plan.has_live_target))
        ),
    )


def _no_target(request: RegionRequest) -> HydroError:
    return HydroError(
        f"--product {request.product} needs --from TABLE and --target COLUMN, or a gauge, as in "
        "--target usgs:05082500."
    )


def _table(plan: FeedPlan) -> pd.DataFrame:
    """The columns that the site may use. A default for them goes only with a target among them."""
    request, target = plan.request, None if plan.target else plan.request.target
    names = list(filter(None, [target, request.nwm, *request.input_names]))
    if not request.source:
        if target:
            raise _no_target(request)
        if names:
            raise HydroError(
                f"'{names[0]}' is no feed, as usgs:05054000, ndawn:Fargo, era5-land and the NWM's "
                "3.0 are. If it is a column, give its table with --from."
            )
        return pd.DataFrame()
    if not names:
        raise HydroError(f"No column of {request.source} is used. Name some with --inputs.")
    if target and request.nwm and same_name(request.nwm, target):
        raise HydroError("--nwm and --target name one column. Name the gauge's as the target.")
    path = request.source.expanduser()
    if target and request.inputs is None:
        names += list(read_series(path, target, None, request.timezone).columns[1:])
    table = read_series(path, names[0], names[1:], request.timezone)
    for name in {plan.target, plan.nwm, *plan.inputs} & set(table.columns):
        raise HydroError(f"Both {path} and a feed give '{name}'. Rename the column.")
    return table


def _leads_hours(
    request: RegionRequest, spacing_hours: int, issued: pd.DataFrame | None
) -> list[int]:
    leads = list(_LEADS_HOURS["daily" if spacing_hours == 24 else request.product])
    if issued is not None:
        reach = set((issued["valid_time"] - issued["issue_time"]) // _HOUR) - {0}
        is_short = max(reach, default=0) <= _SHORT_RANGE_HOURS
        leads = sorted(reach if is_short else reach & set(leads))
    if not (leads := [each for each in leads if each % spacing_hours == 0]):
        raise HydroError(
            f"No lead of the forecasts is a multiple of the readings' {spacing_hours} h."
        )
    return leads


def _last_years(hours: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Short of this water year, if that leaves one, so that new readings move no score."""
    earlier = hours[hours < pd.Timestamp(water_year_start(water_year(date.today())))]
    hours = earlier if len(earlier) >= 365 * 24 else hours
    return hours[hours > hours[-1] - pd.DateOffset(years=_LIVE_RECORD_YEARS)]


def _spacing_hours(readings: pd.DatetimeIndex, request: RegionRequest) -> int:
    spacing = spacing_of(readings)
    hours = (
        24
        if spacing == "day"
        else max(1, round(pd.Series(readings).diff().fillna(_HOUR).median() / _HOUR))
    )
    is_daily = pd.Series(readings).diff().median() < 36 * _HOUR
    if not (hours in (1, 2, 3, 4, 6) or (spacing == "day" and is_daily)) or spacing == "month":
        raise HydroError(
            f"{request.target} must be read daily, or every 6 hours or oftener. "
            "For monthly flow, use --product outlook."
        )
    return hours


def _shared(readings: pd.DatetimeIndex, model: pd.DatetimeIndex, option: str) -> pd.DatetimeIndex:
    shared = readings[(readings >= model.min()) & (readings <= model.max())]
    if shared.empty:
        raise HydroError(f"{option} has no value in the time that the gauge's readings cover.")
    return shared


def _split(request: RegionRequest, usable: pd.DatetimeIndex, step_hours: int) -> Split:
    record, fewest = Period(usable[0].date(), usable[-1].date()), FEWEST_TRAINING_DAYS[step_hours]
    if not request.split and 0.7 * record.length_days < fewest:
        raise HydroError(f"The record, {record}, is too short: 70% of it must be {fewest} days.")
    split, days = request.split or Split.of_days(record), usable.to_series()
    if empty := [
        f"--{label} {each}" for label, each in vars(split).items() if days[each.times].empty
    ]:
        raise HydroError(f"{listed(empty)} has no data. The record covers {record}.")
    split.require_training_days(fewest)
    return split
