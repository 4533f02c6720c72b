"""The section of hydro.toml that `hydro init` writes for a region of flood quantiles."""

import textwrap
from pathlib import Path
from typing import Any

from hydro_assets.errors import HydroError, counted, listed
from hydro_assets.project.init.live import huc_codes
from hydro_assets.project.init.request import RegionRequest, as_written, settings_text
from hydro_assets.project.sections import USGS
from hydro_assets.project.settings import Settings
from hydro_assets.quality.catchment_columns import AREA, BASIN
from hydro_assets.sources.descriptor_headings import GAUGED_FLOW
from hydro_assets.sources.descriptor_tables import DescriptorTable
from hydro_assets.sources.gauge_ids import match_gauges, read_gauge_list, usgs_number
from hydro_assets.sources.peak_files import read_peak_records
from hydro_assets.sources.usgs import Usgs


def section(root: Path, name: str, request: RegionRequest, settings: Settings) -> str:
    """Reads the sources once, so that their faults show now and not in the first run."""
    request.allow_only("huc", "gauges", "descriptors", "ungauged")
    if bool(request.source or request.gauges) == bool(request.huc):
        raise HydroError(
            "Give --from with a file of annual peaks (and --gauges for some of its gauges), "
            "--huc, or --gauges alone."
        )
    fields: dict[str, Any] = {
        "source": as_written(root, request.source, "--from") or USGS,
        "descriptors": as_written(root, request.descriptors, "--descriptors"),
        "ungauged": as_written(root, request.ungauged, "--ungauged"),
    }
    if request.source:
        gauge_ids = read_peak_records(root / fields["source"]).gauges["gauge_id"].tolist()
        if request.gauges:
            gauge_ids = match_gauges(
                read_gauge_list(request.gauges), gauge_ids, str(request.gauges)
            )
    else:
        gauge_ids = _live_gauges(request, settings)
    if fields["descriptors"]:
        fields |= _descriptor_fields(root / fields["descriptors"], gauge_ids)
    if fields["ungauged"]:
        next(DescriptorTable(root / fields["ungauged"], like=fields.get("headings")).blocks())
    return settings_text("floods", name=name, request=request, gauge_ids=gauge_ids, **fields)


def _live_gauges(request: RegionRequest, settings: Settings) -> list[str]:
    services = settings.services
    usgs = Usgs(services.url("usgs"), services.new_web())
    if not request.gauges:
        if gauge_ids := usgs.gauges_in(huc_codes(request.huc or "")):
            return gauge_ids
        raise HydroError(f"USGS lists no stream site in --huc {request.huc}.")
    gauge_ids = sorted({usgs_number(each) for each in read_gauge_list(request.gauges)})
    if unknown := sorted(set(gauge_ids) - set(usgs.sites(gauge_ids).index)):
        raise HydroError(
            f"{request.gauges}: USGS has no site {listed(unknown)}. "
            "Correct the id, or take it off the list."
        )
    return gauge_ids


def _descriptor_fields(path: Path, gauge_ids: list[str]) -> dict[str, Any]:
    table = DescriptorTable(path, gauge_ids)
    described = table.gauges()
    if described.empty:
        raise HydroError(
            f"{path} has a row for none of the gauges ({listed(gauge_ids, most=3)}). "
            "Put their ids in a column named gauge_id."
        )
    found = f"{counted(described.select_dtypes('number').shape[1], 'descriptor')}"
    found += f" for {len(described):,} of {counted(len(gauge_ids), 'gauge')}."
    if from_flow := [each for each, reason in table.left_out.items() if reason == GAUGED_FLOW]:
        found += f" Left out as {GAUGED_FLOW}: {listed(from_flow, most=20)}."
    return {
        "headings": table.headings,
        "area_heading": table.headings.get(AREA),
        "basin_heading": table.headings.get(BASIN),
        "found": textwrap.wrap(found, 96),
    }
