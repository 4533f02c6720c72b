"""The `hydro` command: its subcommands, and how each kind of failure ends it."""

import atexit
import os
import sys
from gc import freeze, set_threshold
from typing import Any, cast

import click

from hydro_assets import __version__
from hydro_assets.cli.commands import forecasts, projects, questions, runs, storage
from hydro_assets.cli.options import project_option
from hydro_assets.errors import HydroError


class _Mistake(click.ClickException):
    exit_code = 2


class _Hydro(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except HydroError as error:
            raise _Mistake(str(error)) from None
        except KeyboardInterrupt:
            click.echo("\nStopped. Nothing stored was harmed, and `hydro run` resumes.", err=True)
            raise click.exceptions.Exit(130) from None
        except OSError as error:
            if error.filename:
                raise _Mistake(f"{error.filename}: {error.strerror}.") from None
            raise


_COMMANDS = [
    *(projects.demo, projects.init, projects.add),
    *(runs.run, runs.status, runs.doctor, runs.ui),
    *(forecasts.forecast, forecasts.audit, forecasts.export, forecasts.models),
    *(storage.gc, storage.backup, storage.restore),
    *(questions.sql, questions.flood),
]


@click.group(
    cls=_Hydro, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__)
@project_option
def hydro() -> None:
    """From river gauges to checked data, trained models, reports and auditable forecasts."""
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    # The libraries make millions of lasting objects, which the collector would walk again and
    # again, and for seconds at exit.
    set_threshold(100_000)
    atexit.register(freeze)
    # PyTorch imports this compiler if it can. Nothing here is compiled, and it would cost half a
    # second, and complain at exit of the objects that were not collected.
    sys.modules.setdefault("triton", cast(Any, None))
