"""The asset that writes a site's report."""

import pandas as pd

from hydro_assets.defs.assets.hourly import shared
from hydro_assets.defs.build import Build
from hydro_assets.defs.step import Step
from hydro_assets.leads.events import event_errors
from hydro_assets.project.sections import Product
from hydro_assets.reports.hourly import SiteResults, render_site_report
from hydro_assets.store.store import Draft


def report(build: Build) -> Draft:
    """One page that works offline: skill by lead, the largest events, data problems and versions."""
    site, name = build.place, build.partition.region
    columns = ["model", "issue_time", "valid_time", "value", "q05", "q95"]
    rows = build.table(
        f"{site.product}_predictions", columns, r"^test-(selected|persistence|nwm)(?=\.)"
    )
    rows["lead_hours"] = (rows["valid_time"] - rows["issue_time"]) // pd.Timedelta(hours=1)
    observed = shared.observed(build)[site.test.times]
    results = SiteResults(
        region=name,
        product=site.product,
        simulated=site.simulated,
        unit=site.unit,
        split=site.split,
        preset=build.project.settings.preset,
        observed=observed,
        predictions=rows,
        metrics=build.table(f"{site.product}_metrics"),
        choices=build.table(f"{site.product}_model"),
        events=event_errors(observed, rows, site.step_hours),
        problems=build.table(f"{site.product}_checks"),
        manifests=build.lineage(),
    )
    return Draft(
        [(f"reports/{name}.html", render_site_report(results).encode())],
        {**results.headline()},
        results.cautions,
    )


def steps(product: Product) -> list[Step]:
    inputs = dict.fromkeys(
        f"{product}_{role}" for role in ("checks", "model", "predictions", "metrics")
    )
    return [
        shared.declare(
            product,
            "report",
            report,
            kinds=("html",),
            inputs=inputs | {f"{product}_observations": shared.years_to_last_period},
            settings=("simulated",),
            code=("reports", "leads.events", "defs.assets.hourly.shared"),
        )
    ]
