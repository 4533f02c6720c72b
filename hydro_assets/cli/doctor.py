"""`hydro doctor`."""

from collections.abc import Iterator
from itertools import chain

import click

from hydro_assets.defs import alerts
from hydro_assets.downloads.doctor import Finding, examine
from hydro_assets.errors import HydroError, counted
from hydro_assets.project.project import Project


def tell_examination(project: Project) -> None:
    findings = examine(project)
    if alerts.has_webhook():
        findings = chain(findings, _webhook_findings(project))
    failure_count = 0
    for finding in findings:
        word = (
            click.style("ok    ", fg="green")
            if finding.is_sound
            else click.style("failed", fg="red")
        )
        click.echo(f"{word} {finding.subject:26} {finding.detail}")
        failure_count += not finding.is_sound
    if failure_count:
        raise HydroError(f"{counted(failure_count, 'thing')} to mend.")


def _webhook_findings(project: Project) -> Iterator[Finding]:
    try:
        alerts.post(project, "test", "A test from `hydro doctor`.")
        yield Finding("webhook", True, "took a test message")
    except HydroError as error:
        yield Finding("webhook", False, str(error))
