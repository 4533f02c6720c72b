"""The section of hydro.toml that `hydro init` writes for a monthly outlook."""

from datetime import timedelta
from pathlib import Path

from hydro_assets.errors import HydroError, suggestion
from hydro_assets.outlook.monthly import by_month
from hydro_assets.outlook.record import Record, first_days, fitted_flow, months_of
from hydro_assets.periods import Period, Split
from hydro_assets.project.init.request import (
    PERIOD_OPTIONS,
    RegionRequest,
    as_written,
    settings_text,
)
from hydro_assets.project.outlook_settings import DAILY_GAUGES, NOAA
from hydro_assets.project.settings import Settings
from hydro_assets.sources.climate_indices import index_files, read_indices
from hydro_assets.sources.gauge_ids import match_gauges, usgs_number
from hydro_assets.sources.region import open_folder
from hydro_assets.sources.series_table import read_series

_HELD_OUT_YEARS = 10
# A larger region's gauges are mostly far from the target, so they are inputs only if named.
_MOST_DEFAULT_GAUGES = 12


def section(root: Path, name: str, request: RegionRequest, settings: Settings) -> str:
    """`settings` are the project's so far."""
    request.allow_only(
        "target", "inputs", "unit", "timezone", "indices", "daily_region", *PERIOD_OPTIONS
    )
    if not (request.target and (request.source or request.daily_region)):
        raise HydroError(
            "An outlook needs --target, and --from with a table of flows or --daily-region."
        )
    if request.daily_region and request.daily_region not in settings.regions:
        hint = suggestion(request.daily_region, settings.regions) if settings.regions else ""
        raise HydroError(
            f"The project has no daily region '{request.daily_region}'. "
            + (hint or "Make one first, and then use `hydro add`.")
        )
    inputs = None if request.inputs is None else request.input_names
    source = as_written(root, request.source.absolute(), "--from") if request.source else None
    if source:
        series = read_series(root / source, request.target.strip(), inputs, request.timezone)
        target, *inputs = series.columns
        split = _checked_split(Record(by_month(series)[target].dropna()), request.split, source)
    else:
        target, *inputs = _gauges(root, request, inputs, settings)
        split = request.split or settings.regions[str(request.daily_region)].split
    indices = as_written(root, request.indices, "--indices", NOAA)
    if indices and indices != NOAA:
        read_indices(index_files(root / indices, root / source if source else None))
    return settings_text(
        "outlook",
        name=name,
        request=request,
        # A table that is itself called `daily` must not pass for the word.
        source=f"./{source}" if source == DAILY_GAUGES else source or DAILY_GAUGES,
        target=target,
        inputs=inputs,
        indices=indices,
        split=split,
    )


def _checked_split(record: Record, given: Split | None, source: str) -> Split:
    """By default, the last ten water years test and the ten before them validate."""
    if record.flow.empty:
        raise HydroError(f"{source} has no whole month of the target. Give a longer record.")
    first, after = first_days(record.flow.index.to_numpy()[[0, -1]] + [0, 1]).tolist()
    years = Period(first.date(), after.date() - timedelta(days=1)).whole_water_years
    split = given or Split.of_record(years, _HELD_OUT_YEARS)
    fitted_flow(record, split)
    if not record.flow.index.isin(months_of(split.test)).any():
        raise HydroError(f"{source} has no flow in the test period {split.test}. Move the period.")
    return split


def _gauges(
    root: Path, request: RegionRequest, inputs: list[str] | None, settings: Settings
) -> list[str]:
    """The target and then the inputs, as the daily region spells them."""
    if request.unit or request.timezone:
        raise HydroError("--unit and --timezone describe a table. A daily region has its own.")
    region, where = settings.regions[str(request.daily_region)], f"Region {request.daily_region}"
    typed = list(map(str, region.gauges or ()))
    if region.is_live:
        known = sorted(map(usgs_number, typed))
    else:
        known = open_folder(root / Path(region.source).expanduser(), region.forcing).gauge_ids
        known = match_gauges(typed, known, where) if typed else known
    [target] = match_gauges([str(request.target)], known, where)
    if inputs is None:
        inputs = known if len(known) <= _MOST_DEFAULT_GAUGES else []
    others = match_gauges(inputs, known, where) if inputs else []
    return [target, *(each for each in others if each != target)]
