"""Commands that answer a question and store nothing."""

from typing import Any

import click

from hydro_assets.cli.options import PATH, open_project, project_option


@click.command(context_settings={"ignore_unknown_options": True})  # SQL's comments start with --
@click.argument("query", required=False)
@project_option
def sql(query: str | None) -> None:
    """Query the project's tables. Prints CSV when piped.

    With no QUERY, lists the tables and their columns.
    """
    from hydro_assets.cli.query import print_query

    print_query(open_project(), query)


@click.command()
@click.argument("file", type=PATH)
@click.option("--regional-skew", type=float, metavar="G", help="Weighted with the station's skew.")
@click.option("--skew-se", type=float, metavar="S", help="The regional skew's standard error.")
@click.option("--skew-grid", type=PATH, help="A table of regional skew by latitude and longitude.")
@click.option(
    "--weighting",
    type=click.Choice(["hwn", "inv"], case_sensitive=False),
    help="Of a censored record's skew: hwn as in PeakFQ 8 (default), or inv as in PeakFQ 7.",
)
@click.option("--confidence", type=float, help="Of the limits. Default: the .psf's, or 0.90.")
@click.option("--plot", type=PATH, help="Write the frequency plot to this file.")
@click.option("--json", "as_json", is_flag=True, help="For programs.")
def flood(**options: Any) -> None:
    """Fit Bulletin 17C to the annual peaks in FILE. It needs no project."""
    from hydro_assets.cli.flood import tell_floods

    tell_floods(**options)
