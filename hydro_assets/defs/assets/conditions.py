"""What the daily and the hourly pages of conditions both show."""

import pandas as pd

from hydro_assets.defs.build import Build
from hydro_assets.reports.conditions import (
    render_audit,
)
from hydro_assets.reports.flood_marks import FloodMarks, flood_marks
from hydro_assets.store import audit, record
from hydro_assets.store.content import Attachment
from hydro_assets.store.manifest import Manifest
from hydro_assets.store.store import Store

_RECENT_FORECASTS = 90
FLOODS = "at_site_quantiles"
CONDITIONS_CODE = ("reports", "store.record", "store.views", "defs.assets.conditions")


def known_floods(build: Build, gauge_ids: list[str]) -> dict[str, FloodMarks]:
    """For the gauges that a flood region of the project has fitted."""
    return flood_marks(build.table(FLOODS), gauge_ids) if build.inputs.get(FLOODS) else {}


def recent_skill(
    store: Store, latest: Manifest, observations: list[Manifest]
) -> tuple[list[Manifest], pd.DataFrame]:
    """The region's last forecasts, and their `verified_skill`."""
    manifests = map(
        store.manifest, store.manifest_ids(latest.asset, latest.partition)[-_RECENT_FORECASTS:]
    )
    recent = list({record.id_of(each): each for each in manifests}.values())
    with record.connect(store, recent, observations) as connection:
        connection.execute("SET threads = 1")  # sums of floats depend on their order
        return recent, connection.sql("FROM verified_skill ORDER BY ALL").df()


def audit_page(store: Store, forecast: Manifest, simulated: bool) -> tuple[str, Attachment]:
    traced = audit.trace(store, forecast, verify=False)
    provisional = audit.provisional(store, traced, record.issue_time(forecast))
    page = render_audit(traced, provisional, simulated)
    return f"reports/audits/{record.id_of(forecast)}.html", Attachment(page.encode())
