"""`hydro models`: the registry of daily forecasting models."""

import click

from hydro_assets.cli.output import command_for, say
from hydro_assets.daily.forecasting import registry
from hydro_assets.defs.instance import one_run_at_a_time, publishing
from hydro_assets.errors import HydroError, suggestion
from hydro_assets.project.project import Project
from hydro_assets.store.store import Store


def _region(project: Project, name: str | None) -> str:
    if not (regions := list(project.settings.regions)):
        raise HydroError("Only daily regions have a registry of models, and the project has none.")
    if name in regions or (name is None and len(regions) == 1):
        return name or regions[0]
    raise HydroError(f"Name a region with --region. {suggestion(name or '', regions)}")


def list_models(project: Project, region: str | None) -> None:
    store, regions = Store(project.store_folder), list(project.settings.regions)
    for name in [_region(project, region)] if region or not regions else regions:
        changes = registry.tenures(store, name)
        served = registry.entries(store, store.current(registry.REGISTRY, name))
        if not served:
            click.echo(f"Region {name} has no forecasting model yet. Make one with `hydro run`.")
        for subgroup, entry in served.items():
            click.echo(f"{name}, {subgroup}")
            own = [
                (manifest, each)
                for manifest, each in reversed(changes)
                if each.subgroup == subgroup
            ]
            for number, (manifest, each) in enumerate(own):
                state = "served" if number else "pinned" if each.pinned else "serves"
                refit = f", refitted as {each.refit_version[:8]}" if each.refit_version else ""
                click.echo(
                    f"  {state} {each.version[:8]} from {manifest.published_at:%Y-%m-%d %H:%M} "
                    f"UTC: {each.reason}{refit}"
                )
            for version, model in registry.stored_models(store, name, subgroup).items():
                if version not in {each.version for _, each in own}:
                    click.echo(
                        f"  unused {version[:8]} made {model.published_at:%Y-%m-%d %H:%M} UTC: "
                        f"validation NSE {model.summary['validation NSE']}"
                    )
            if entry.last_challenge:
                click.echo(f"  Not replaced: {entry.last_challenge}.")


def amend_models(
    project: Project, region: str | None, action: str, subgroup: str, version: str | None = None
) -> None:
    place = Store(project.store_folder), _region(project, region), subgroup.lower()
    with one_run_at_a_time(project, say), publishing(project):
        entry = (
            registry.pin(*place, version)
            if action == "pin"
            else {"unpin": registry.unpin, "rollback": registry.roll_back}[action](*place)
        )
    click.echo(f"{entry.version[:8]} serves {entry.subgroup}: {entry.reason}.")
    click.echo(f"To issue a forecast with it: {command_for(project, 'forecast')}")
