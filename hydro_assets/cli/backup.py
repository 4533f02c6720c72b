"""The commands `backup` and `restore`."""

from pathlib import Path

import click

from hydro_assets.cli.output import fail_on
from hydro_assets.errors import counted
from hydro_assets.project import backup
from hydro_assets.project.project import Project
from hydro_assets.store.backup import Copied


def back_up(project: Project, folder: Path) -> None:
    _tell(backup.back_up(project, folder), f"Backed up to {folder}")


def restore(project: Project, folder: Path) -> None:
    _tell(backup.restore(project, folder), f"Restored from {folder}")


def _tell(copied: Copied, done: str) -> None:
    click.echo(
        f"{done}: {counted(copied.publication_count, 'publication')}, for which "
        f"{counted(copied.file_count, 'file')} ({copied.size_bytes / 1e6:.1f} MB) had to be copied."
    )
    fail_on(copied.faults)
