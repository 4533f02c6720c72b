"""The section of hydro.toml that `hydro init` writes for a daily region."""

from pathlib import Path
from typing import Any

from hydro_assets.errors import HydroError
from hydro_assets.periods import SHORTEST_TRAINING_DAYS, Period, Split, water_year
from hydro_assets.project.init.live import GRIDMET_FIRST_DAY, RegionPlan, plan_live_region
from hydro_assets.project.init.request import (
    PERIOD_OPTIONS,
    RegionRequest,
    as_written,
    settings_text,
)
from hydro_assets.project.sections import ERA5_LAND, GRIDMET, NID, NLDI, USGS
from hydro_assets.project.settings import Settings
from hydro_assets.sources import gages2, nid, polygons, region
from hydro_assets.sources.basin_folder import BasinFolder
from hydro_assets.sources.gauge_ids import match_gauges, read_gauge_list
from hydro_assets.sources.usgs import Usgs


def section(root: Path, name: str, request: RegionRequest, settings: Settings) -> str:
    request.allow_only("huc", "gauges", "dams", "weather", "polygons", "forcing", *PERIOD_OPTIONS)
    if bool(request.source or request.gauges) == bool(request.huc):
        raise HydroError(
            "Give --from (with --gauges for some of its gauges), --huc, or --gauges alone."
        )
    if request.forcing and (request.weather or not request.source):
        raise HydroError(
            "--forcing chooses among a CAMELS-US folder's own forcings. Use --weather."
        )
    split, services = request.split, settings.services
    if split:
        split.require_training_days(SHORTEST_TRAINING_DAYS)
    fields: dict[str, Any] = {
        "dams": as_written(root, request.dams, "--dams", NID),
        "weather": as_written(root, request.weather, "--weather", GRIDMET, ERA5_LAND),
        "polygons": as_written(root, request.polygons, "--polygons", NLDI),
    }
    dams = root / fields["dams"] if fields["dams"] and fields["dams"] != NID else None
    if dams and nid.is_inventory(dams):
        nid.read_inventory(dams)
        dams = None
    elif dams:
        gages2.dam_files(dams)
    if request.source:
        folder = region.open_folder(request.source.expanduser().resolve(), request.forcing)
        plan = _plan_from_folder(folder, request, dams, split)
        fields |= {"source": as_written(root, folder.root, "--from"), "folder": folder}
    else:
        usgs = Usgs(services.url("usgs"), services.new_web())
        plan = plan_live_region(usgs, request.huc, request.gauges, split)
        fields |= {
            "source": USGS,
            "dams": fields["dams"] or NID,
            "weather": fields["weather"] or GRIDMET,
        }
    if dams:
        gages2.read_dams(dams, plan.gauge_ids)
    if fields["polygons"] not in (None, NLDI) and not polygons.from_file(
        root / fields["polygons"], plan.gauge_ids
    ):
        raise HydroError(f"{request.polygons} has a polygon for none of the gauges. Check its ids.")

    return settings_text(
        "region", name=name, request=request, live=not request.source, **fields, **vars(plan)
    )


def _plan_from_folder(
    folder: BasinFolder, request: RegionRequest, gages2_path: Path | None, split: Split | None
) -> RegionPlan:
    """Reads the whole source once, so that its faults show now and not in the first run."""
    gauge_ids = folder.gauge_ids
    if request.gauges:
        gauge_ids = match_gauges(read_gauge_list(request.gauges), gauge_ids, str(request.gauges))
    attributes = region.read_attributes(folder, gauge_ids, gages2_path)
    flow = region.read_flow(folder, gauge_ids)
    if flow.empty:
        raise HydroError(f"{folder.root} has no observed flow for these gauges.")
    has_polygons = request.weather or request.polygons
    if folder.flow_unit != "mm/day" and attributes["area_km2"].isna().all() and not has_polygons:
        raise HydroError(
            f"{folder.root} gives no catchment areas, which flow in {folder.flow_unit} needs. "
            "Add attributes.csv with the columns gauge_id and area_km2."
        )

    flow_record = Period(flow["time"].min().date(), flow["time"].max().date())
    if request.weather:  # it is not downloaded yet, and is taken to cover the flow
        first_day = GRIDMET_FIRST_DAY if request.weather.lower() == GRIDMET else flow_record.first
        forcing_record = Period(max(first_day, flow_record.first), flow_record.last)
    else:
        days = region.read_forcing(folder, gauge_ids).indexes["time"]
        forcing_record = Period(days[0].date(), days[-1].date())
    split = split or Split.of_record(region.usable_water_years(flow, forcing_record))
    for label, period in vars(split).items():
        inside = period.overlap(forcing_record)
        if not inside or region.rows_in(flow, period).empty:
            raise HydroError(
                f"--{label} {period} has no data: in {folder.root}, forcing covers "
                f"{forcing_record} and flow {flow_record}. Choose a period inside both."
            )
        if 2 * inside.length_days < period.length_days:
            raise HydroError(
                f"--{label} {period} lies mostly outside the forcing in {folder.root}, which covers "
                f"{forcing_record}. Use {inside}."
            )
    first_day = min(
        forcing_record.first, flow_record.first, *(p.first for p in vars(split).values())
    )
    return RegionPlan(gauge_ids, water_year(first_day), split)
