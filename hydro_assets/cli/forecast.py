"""`hydro forecast`."""

from datetime import UTC, datetime

import click

from hydro_assets.cli.export import forecast_regions, forecast_rows
from hydro_assets.cli.output import ProgressLine, command_for, raise_all, say
from hydro_assets.cli.regions import asset_of
from hydro_assets.defs import forecasting
from hydro_assets.defs.pipeline import Pipeline
from hydro_assets.defs.runner import run_project
from hydro_assets.defs.status import has_outdated_fits
from hydro_assets.errors import HydroError, counted
from hydro_assets.project.project import Project
from hydro_assets.reports.hourly_conditions import CHANCE
from hydro_assets.store import record
from hydro_assets.store.manifest import Manifest
from hydro_assets.store.store import Store

_GAUGES_SHOWN = 12


def _parse_time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise HydroError(
            f"--as-of {text} is not a time. Write it like 2026-06-01 or 2026-06-01T14:00Z."
        ) from None
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def issue(project: Project, as_of: str | None) -> None:
    time, pipeline = as_of and _parse_time(as_of), Pipeline(project)
    store, names = pipeline.store, forecast_regions(project)
    if not names:
        raise HydroError("The project has only floods, which are not forecast. Use `hydro run`.")
    regions = [name for name in names if forecasting.model_of(pipeline, name)]
    places = project.settings.places
    related = {each for name in regions for each in places[name].related_regions or ()}
    feeders = [name for name in names if name in related and name not in regions]
    errors = [
        f"Region {name} has no forecasting model yet. Make one with `hydro run`."
        for name in names
        if name not in (*regions, *feeders)
    ]
    if time:
        for name in regions:
            try:
                _tell(project, store, forecasting.issue_as_of(pipeline, name, time))
            except HydroError as error:
                errors.append(str(error))
    elif regions:
        serving = [name for name, step in pipeline.steps.items() if step.serves]
        with ProgressLine() as line:
            errors += _feed_outlooks(pipeline, feeders, line)
            result = run_project(
                project, serving, regions=regions, retrain=False, on_progress=line.show
            )
        errors += result.errors
        for name in regions:
            _tell_latest(Pipeline(project), name, result.current)
    raise_all(errors)


def _feed_outlooks(pipeline: Pipeline, regions: list[str], line: ProgressLine) -> list[str]:
    """Takes in what outlooks read from these untrained daily regions, and gives the errors."""
    if not regions:
        return []
    steps = pipeline.with_ancestors([record.ASSETS["outlook"]])
    read = [step.name for step in steps if step.product == "daily"]
    result = run_project(
        pipeline.project, read, regions=regions, retrain=False, on_progress=line.show
    )
    return result.errors


def _tell_latest(pipeline: Pipeline, name: str, current: set[tuple[str, str]]) -> None:
    store, step = pipeline.store, forecasting.forecast_step(pipeline, name)
    if (step.name, name) in current and (latest := store.current(step.name, name)):
        _tell(pipeline.project, store, latest)
        if report := store.current(asset_of(step.product, "report"), name):
            _tell_notes(report)
        if has_outdated_fits(pipeline, step, name):
            say(
                f"Note: the models of {name} are behind its data or settings. `hydro run` retrains them."
            )
    asset = asset_of(step.product, "conditions")
    if (asset, name) in current and (page := store.current(asset, name)):
        click.echo(
            "".join(f"{note}\n" for note in page.notes)
            + f"Conditions: {pipeline.project.reports_folder / f'{name}-conditions.html'}"
        )


def _tell(project: Project, store: Store, forecast: Manifest) -> None:
    rows = forecast_rows(project, store, forecast, None)
    issue_time = forecast.summary[record.ISSUE_TIME]
    is_hourly, first = " " in str(issue_time), rows.iloc[0]
    times = rows["valid_time"].dt.strftime("%Y-%m-%d" + " %H:%M" * is_hourly)
    if forecast.asset == record.FORECASTS:
        table = rows.assign(day=times).pivot(index="gauge_id", columns="day", values="value")
        subject, most = counted(len(table), "gauge"), _GAUGES_SHOWN
    else:
        table = rows.filter(["value", "q05", "q95", CHANCE]).set_axis(times)
        subject, most = first["gauge_id"], len(table)
    name = record.id_of(forecast) + " (simulated data)" * bool(first["simulated"])
    unit = f", in {first['unit']}" if first["unit"] else ""
    click.echo(
        f"{first['kind'].capitalize()} {name}: {subject} from {issue_time}{' UTC' * is_hourly}{unit}"
    )
    click.echo(
        table.head(most).rename_axis(index=None, columns=None).to_string(float_format=_figure)
    )
    if len(table) > most:
        click.echo(f"and {len(table) - most} more, which `hydro export FILE` writes")
    _tell_notes(forecast)
    click.echo(f"Audit it with: {command_for(project, 'audit')} {record.id_of(forecast)}")


def _tell_notes(manifest: Manifest) -> None:
    for note in manifest.notes:
        click.echo(f"{click.style('Note', fg='yellow')}: {note}")


def _figure(value: float) -> str:
    return f"{value:,.{0 if abs(value) >= 100 else 2 if abs(value) >= 1 else 3}f}"
