"""The National Inventory of Dams, from the user's file or downloaded."""

from datetime import UTC, datetime
from pathlib import Path

from hydro_assets.downloads.gauges import is_due
from hydro_assets.downloads.mirror import Mirror, refuse_fewer
from hydro_assets.errors import HydroError
from hydro_assets.project.sections import NID
from hydro_assets.sources import nid
from hydro_assets.sources.web import ServiceError
from hydro_assets.store.objects import write_atomically

DAMS = "dams"


def inventory_path(mirror: Mirror) -> Path | None:
    """None where the region's dams are not from NID."""
    if mirror.region.dams == NID:
        return mirror.folder / "nid.csv"
    path = mirror.project.path(mirror.region.dams or "")
    return path if nid.is_inventory(path) else None


def gages2_path(mirror: Mirror) -> Path | None:
    dams = mirror.region.dams
    return mirror.project.path(dams) if dams and not inventory_path(mirror) else None


def sync_inventory(mirror: Mirror) -> None:
    path, arriving = mirror.folder / "nid.csv", mirror.folder / "nid.new.csv"
    if path.exists() and not is_due(mirror, DAMS, NID):
        return
    mirror.say(f"dams {mirror.name}: downloading the inventory")
    write_atomically(arriving, mirror.web.get("NID", mirror.services.url("nid")))
    try:
        count = len(nid.read_inventory(arriving))
    except HydroError as error:
        raise ServiceError("NID", f"sent a table that cannot be read ({error})", 200) from None
    if path.exists():
        refuse_fewer("NID", "dams", count, len(nid.read_inventory(path)))
    arriving.replace(path)
    mirror.state.finished[DAMS], mirror.state.tried_at[DAMS] = NID, datetime.now(UTC)
