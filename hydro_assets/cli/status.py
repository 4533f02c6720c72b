"""`hydro status`."""

from collections import defaultdict
from contextlib import suppress

import click

from hydro_assets.cli.output import command_for
from hydro_assets.cli.regions import tell_region
from hydro_assets.defs.instance import is_running
from hydro_assets.defs.pipeline import Pipeline
from hydro_assets.defs.runner import DOWNLOADS
from hydro_assets.defs.status import Standing, State, survey
from hydro_assets.defs.step import Partition, partitions_text
from hydro_assets.downloads import sync
from hydro_assets.downloads.mirror import Mirror
from hydro_assets.errors import HydroError
from hydro_assets.project.project import Project

_COLOURS = {
    State.CURRENT: "green",
    State.STALE: "yellow",
    State.BEHIND: "yellow",
    State.MISSING: None,
    State.FAILING: "red",
}


def tell_status(project: Project) -> None:
    pipeline = Pipeline(project)
    standings = survey(pipeline)
    click.echo(f"Project {project.root}, preset {project.settings.preset}")
    mirrors = [Mirror(project, name) for name in project.settings.places]
    download_errors = [text for mirror in mirrors for text in sync.errors(mirror)]
    for text in download_errors:
        click.echo(f"{click.style(f'{State.FAILING:8}', fg='red')} {DOWNLOADS:24} {text}")
    _tell_assets(pipeline, standings)
    current = {
        (asset, at.region) for (asset, at), each in standings.items() if each.state is State.CURRENT
    }
    for region in project.settings.places:
        tell_region(pipeline, region, current)
    states = {standing.state for standing in standings.values()}
    states |= {State.FAILING} if download_errors else set()
    for mirror in (each for each in mirrors if each.name in project.settings.regions):
        with suppress(HydroError):  # too short a record, which a run explains
            is_trained = pipeline.current(pipeline.steps["pooled_model"], Partition(mirror.name))
            if is_trained and (split := sync.rolled_split(mirror)) and split != mirror.region.split:
                click.echo(f"The periods of {mirror.name} can roll on to {split}.")
                states.add(State.BEHIND)
    click.echo(_next_step(project, states))


def _tell_assets(pipeline: Pipeline, standings: dict[tuple[str, Partition], Standing]) -> None:
    groups: dict[tuple[str, Standing], list[Partition]] = defaultdict(list)
    for (asset, partition), standing in standings.items():
        manifest = pipeline.current(pipeline.steps[asset], partition)
        is_empty = (
            standing.state in (State.CURRENT, State.BEHIND) and manifest and not manifest.files
        )
        groups[asset, standing] += [] if is_empty else [partition]

    with_content = {asset for (asset, _), partitions in groups.items() if partitions}
    for (asset, standing), partitions in groups.items():
        if not partitions and (asset in with_content or standing.state is State.BEHIND):
            continue
        state = click.style(f"{standing.state:8}", fg=_COLOURS[standing.state])
        reason = standing.reason if standing.state is not State.MISSING else ""
        detail = ": ".join(filter(None, [partitions_text(partitions), reason]))
        click.echo(f"{state} {asset:24} {detail}".rstrip())


def _next_step(project: Project, states: set[State]) -> str:
    if is_running(project):
        return "A run is under way."
    if states == {State.CURRENT}:
        return "Everything is current."
    if State.FAILING in states:
        return f"Mend what is failing, and then: {command_for(project, 'run')}"
    if State.BEHIND in states:
        return f"The models are behind their data. To retrain: {command_for(project, 'run')}"
    return f"To bring it up to date: {command_for(project, 'run')}"
