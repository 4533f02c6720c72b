"""What the commands share in printing: progress, faults and lines to paste."""

import shlex
import shutil
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import click

from hydro_assets.errors import HydroError
from hydro_assets.project.project import Project

_LOG_PROGRESS_EVERY_S = 20


def command_for(project: Project, command: str) -> str:
    """A line to paste, also where `hydro` is not on the PATH."""
    program = Path(sys.argv[0])
    is_on_path = shutil.which("hydro") == str(program) or program.stem != "hydro"
    words = ["hydro" if is_on_path else str(program), command]
    return shlex.join(
        words + ([] if project.root == Path.cwd() else ["--project", str(project.root)])
    )


class ProgressLine:
    """Rewrites one line on a terminal. In a log, adds a line now and then."""

    def __init__(self) -> None:
        self._shown_at = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def show(self, text: str) -> None:
        if text.endswith("."):  # a sentence to keep, not a passing figure
            self.clear()
            click.echo(text, err=True)
        elif sys.stderr.isatty():
            width = shutil.get_terminal_size().columns
            click.echo(f"\r\033[K  {text[: width - 3]}", nl=False, err=True)
        elif time.monotonic() - self._shown_at > _LOG_PROGRESS_EVERY_S:
            self._shown_at = time.monotonic()
            click.echo(f"  {text}", err=True)

    def clear(self) -> None:
        self._shown_at = time.monotonic()
        if sys.stderr.isatty():
            click.echo("\r\033[K", nl=False, err=True)


def say(text: str) -> None:
    click.echo(text, err=True)


def fail_on(faults: list[str]) -> None:
    """Status 1 is for what was checked and found damaged."""
    for fault in faults:
        click.echo(f"{click.style('FAILED', fg='red')}: {fault}", err=True)
    if faults:
        raise click.exceptions.Exit(1)


def raise_all(errors: Iterable[str]) -> None:
    if distinct := dict.fromkeys(errors):
        raise HydroError("\nError: ".join(distinct))
