"""Commands that run a project and watch over it."""

import click

from hydro_assets.cli.options import open_project, project_option

_PRESETS = click.Choice(["quick", "standard", "best", "paper"], case_sensitive=False)


@click.command()
@click.argument("selection", nargs=-1)
@click.option("--preset", type=_PRESETS, help="How long to train. Saved in hydro.toml.")
@project_option
def run(selection: tuple[str, ...], preset: str | None) -> None:
    """Bring assets up to date.

    SELECTION names assets or groups, which are made with all that they need. Default: everything.
    `study` turns on the whole basin classification study, in hydro.toml.
    """
    from hydro_assets.cli.run import run_and_tell
    from hydro_assets.project.init.create import with_study

    project = open_project()
    if "study" in selection:
        project, selection = with_study(project), (*selection, "report")
    run_and_tell(project.with_preset(preset) if preset else project, selection)


@click.command()
@project_option
def status() -> None:
    """Show what is current, stale or failing, and why."""
    from hydro_assets.cli.status import tell_status

    tell_status(open_project())


@click.command()
@project_option
def doctor() -> None:
    """Try each service and key that the project uses, and say what to mend."""
    from hydro_assets.cli.doctor import tell_examination

    tell_examination(open_project())


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=3000, show_default=True)
@project_option
def ui(port: int) -> None:
    """Serve the Dagster UI and run its daemon, on this machine only."""
    from hydro_assets.defs.webserver import serve

    serve(
        open_project(),
        port,
        lambda url: click.echo(f"The Dagster UI is at {url} (Ctrl-C stops it)"),
    )
