"""What most commands take: paths, and the project."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from hydro_assets.project.project import Project

PATH = click.Path(path_type=Path)


def _remember_project(ctx: click.Context, _: click.Parameter, folder: Path | None) -> None:
    if folder:
        ctx.meta["project"] = folder


project_option = click.option(
    "--project",
    type=PATH,
    metavar="DIR",
    expose_value=False,
    callback=_remember_project,
    help="The project's folder. Default: HYDRO_PROJECT, or the current folder.",
)


def open_project() -> Project:
    from hydro_assets.project.project import Project

    return Project.open(click.get_current_context().meta.get("project"))
