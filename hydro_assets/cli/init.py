"""What `hydro init` and `hydro add` print."""

import click

from hydro_assets.cli.output import command_for
from hydro_assets.downloads.gauges import gauge_ids
from hydro_assets.downloads.mirror import Mirror
from hydro_assets.project.project import Project


def tell_new_region(project: Project, name: str) -> None:
    region = project.settings.places[name]
    click.echo(f"Region {name} is set up in {project.root / 'hydro.toml'}")
    facts = region.facts()
    if name in project.settings.regions and not facts["gauges"]:
        facts["gauges"] = f"all {len(gauge_ids(Mirror(project, name)))} in the folder"
    for label, value in facts.items():
        if value:
            click.echo(f"  {label:12}{value}")
    if name in project.settings.regions and not project.settings.regions[name].dams:
        click.echo("No dam data: without --dams, no basin can be classed as reservoir.")
    is_watched = region.is_live and region.product != "floods"
    if is_watched:
        click.echo(f"To build it and keep it current: {command_for(project, 'ui')}")
    click.echo(f"{'To build it once' if is_watched else 'Next'}: {command_for(project, 'run')}")
