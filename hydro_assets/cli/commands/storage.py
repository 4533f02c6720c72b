"""Commands that look after the store."""

from pathlib import Path

import click

from hydro_assets.cli.options import PATH, open_project, project_option


@click.command()
@click.option("--dry-run", is_flag=True, help="Only show what would be freed.")
@click.option(
    "--keep-days",
    type=click.IntRange(0, 100_000),
    metavar="N",
    help="Older forecasts keep their numbers, but lose their audit.",
)
@project_option
def gc(dry_run: bool, keep_days: int | None) -> None:
    """Free the stored versions that no current asset or forecast needs."""
    from hydro_assets.cli.gc import collect

    collect(open_project(), keep_days, dry_run)


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@project_option
def backup(folder: Path) -> None:
    """Copy the store, downloads and settings to DIR. Status 1 if a file is damaged."""
    from hydro_assets.cli.backup import back_up

    back_up(open_project(), folder)


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@project_option
def restore(folder: Path) -> None:
    """Fill or mend the project's store from the backup in DIR. Nothing newer is lost."""
    from hydro_assets.cli import backup

    backup.restore(open_project(), folder)
