"""A live region's annual peaks, and the sites that they were measured at."""

from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from hydro_assets.downloads.gauges import is_due
from hydro_assets.downloads.mirror import Mirror, fingerprint, read_rows, refuse_fewer, write_rows
from hydro_assets.errors import HydroError
from hydro_assets.project.flood_settings import PEAKS, FloodRegion
from hydro_assets.project.init.live import huc_codes
from hydro_assets.sources.gauge_ids import usgs_number
from hydro_assets.sources.peak_records import PeakRecords, peak_records

_GAUGES_A_QUERY = 400


def _wanted(mirror: Mirror) -> str:
    return fingerprint(*_asked_for(mirror))


def _asked_for(mirror: Mirror) -> tuple[list[str], list[str]]:
    """Gauges and hydrologic units."""
    place = mirror.place
    assert isinstance(place, FloodRegion)
    gauge_ids = sorted({usgs_number(str(each)) for each in place.gauges or ()})
    return gauge_ids, huc_codes(place.huc) if place.huc else []


def _paths(mirror: Mirror) -> tuple[Path, Path]:
    return mirror.folder / "peaks.parquet", mirror.folder / "peak_sites.parquet"


def sync_peaks(mirror: Mirror) -> None:
    """USGS revises old peaks and their codes, so the whole record is read each time."""
    (peaks_path, sites_path), usgs, wanted = _paths(mirror), mirror.usgs, _wanted(mirror)
    is_held = peaks_path.exists() and sites_path.exists()
    if is_held and not is_due(mirror, PEAKS, wanted):
        return
    named, hucs = _asked_for(mirror)
    ids = named or usgs.gauges_in(hucs)
    mirror.say(f"peaks {mirror.name}: asking for those of {len(ids):,} sites")
    starts = range(0, max(len(ids), 1), _GAUGES_A_QUERY)
    peaks = pd.concat(usgs.peaks(ids[start : start + _GAUGES_A_QUERY]) for start in starts)
    peaks = peaks[peaks["gauge_id"].isin(ids)].drop_duplicates()
    if is_held and mirror.state.finished.get(PEAKS) == wanted:
        refuse_fewer("USGS", "peaks", len(peaks), len(read_rows(peaks_path, ["gauge_id"])))
    if peaks.empty:
        raise HydroError(f"USGS has no annual peaks for region {mirror.name}. Name other gauges.")
    # A gauge that was named keeps its row even with no peaks, so that its lack is reported.
    sites = usgs.sites(named or sorted(set(peaks["gauge_id"]))).reset_index()
    write_rows(peaks_path, peaks, f"{usgs.url} peaks")
    write_rows(sites_path, sites, f"{usgs.url} monitoring-locations")
    mirror.state.finished[PEAKS], mirror.state.tried_at[PEAKS] = wanted, datetime.now(UTC)


def downloaded_files(mirror: Mirror) -> list[Path]:
    mirror.require(PEAKS, _wanted(mirror))
    return list(_paths(mirror))


def downloaded_records(mirror: Mirror) -> PeakRecords:
    peaks, sites = map(read_rows, downloaded_files(mirror))
    return peak_records(peaks, sites.rename(columns={"gauge_area_km2": "area_km2"}))
