"""The water years of a region that several assets read."""

from hydro_assets.daily import selection
from hydro_assets.daily.basins import WARM_UP_DAYS
from hydro_assets.project.settings import Region


def training_years(region: Region) -> range:
    return region.train.water_years


def scored_years(region: Region) -> list[int]:
    return [*region.validation.water_years, *region.test.water_years]


def scored_and_warm_up_years(region: Region) -> list[int]:
    periods = (period.extended_back(WARM_UP_DAYS) for period in region.split.scored.values())
    return [year for period in periods for year in period.water_years]


def is_cross_validated(region: Region) -> bool:
    return region.validation.length_days < selection.SHORTEST_TRUSTED_VALIDATION_DAYS
