"""`hydro run`: a line for each asset as it is made."""

import time
from collections.abc import Iterable

import click

from hydro_assets.cli.output import ProgressLine, raise_all
from hydro_assets.cli.regions import tell_region
from hydro_assets.defs.pipeline import Pipeline
from hydro_assets.defs.progress import duration_text
from hydro_assets.defs.runner import Made, run_project
from hydro_assets.defs.step import partitions_text
from hydro_assets.errors import counted
from hydro_assets.project.project import Project


def run_and_tell(project: Project, selection: Iterable[str]) -> None:
    line = ProgressLine()

    def tell_made(made: Made) -> None:
        line.clear()
        unchanged = "same content" if made.partitions else "empty"
        what = (
            counted(made.new_version_count, "new version") if made.new_version_count else unchanged
        )
        click.echo(
            f"{made.asset:24} {what:16}{duration_text(made.elapsed_s):>11}  "
            + partitions_text(made.partitions)
        )

    started_at = time.monotonic()
    with line:
        result = run_project(project, selection, on_made=tell_made, on_progress=line.show)
    if not result.errors:
        elapsed = duration_text(time.monotonic() - started_at)
        click.echo(f"Done in {elapsed}." if result.made else "Up to date: nothing was recomputed.")
    pipeline = Pipeline(Project.open(project.root))  # its periods may have rolled
    for region in project.settings.places:
        tell_region(pipeline, region, result.current)
    raise_all(result.errors)
