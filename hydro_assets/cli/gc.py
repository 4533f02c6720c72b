"""`hydro gc`."""

from collections import defaultdict

import click

from hydro_assets.cli.output import say
from hydro_assets.defs import forecasting
from hydro_assets.defs.instance import not_publishing, one_run_at_a_time
from hydro_assets.errors import counted
from hydro_assets.project.project import Project
from hydro_assets.store import garbage
from hydro_assets.store.store import Store


def collect(project: Project, keep_days: int | None, dry_run: bool) -> None:
    store = Store(project.store_folder)
    with one_run_at_a_time(project, say), not_publishing(project):
        versions, sizes = forecasting.unneeded_versions(store, keep_days), defaultdict(list)
        for each in versions:
            sizes[each.asset].append(each.size_bytes)
        for asset, own in sizes.items():
            click.echo(f"{asset:24}{counted(len(own), 'version'):>14}{sum(own) / 1e6:10.1f} MB")
        total_mb = sum(each.size_bytes for each in versions) / 1e6
        total = f"{counted(len(versions), 'version')}, {total_mb:.1f} MB"
        if not versions:
            click.echo("Nothing to free.")
        elif dry_run:
            click.echo(f"Would free {total}.")
        else:
            garbage.free(store, versions)
            click.echo(f"Freed {total}.")
