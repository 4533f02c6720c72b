"""hydro.toml as typed settings. docs/settings.md describes each key."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, ValidationError, model_validator

from hydro_assets.errors import HydroError
from hydro_assets.periods import SHORTEST_TRAINING_DAYS, Period
from hydro_assets.project.flood_settings import FloodRegion
from hydro_assets.project.hourly_settings import CorrectionSite, StageSite
from hydro_assets.project.outlook_settings import OutlookSite
from hydro_assets.project.sections import (
    NLDI,
    USGS,
    Place,
    PresetName,
    Section,
    SplitPlace,
    WaterYear,
)
from hydro_assets.sources.web import USGS_URL, Web, without_secrets
from hydro_assets.store.bucket import checked_address

REGION_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}")
PAPER_EXPERIMENTS = ["A", "B", "C", "D", "E", "F"]
_NAME = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]


class Region(SplitPlace):
    product = "daily"
    forcing: str | None = None
    dams: str | None = None
    weather: str | None = None
    accumulation: Literal["running", "hourly"] | None = None
    weather_ahead: str | None = None
    polygons: str = NLDI
    rasters: dict[_NAME, str] = {}
    yearly_rasters: dict[_NAME, str] = {}
    raster_years: list[int] | None = None
    anthropogenic: str | None = None
    gauges: Annotated[list[str | int], Field(min_length=1)] | None = None
    first_water_year: WaterYear
    allow_shorter_records: bool = False
    thresholds_cfs: dict[str, Annotated[float, Field(gt=0)]] = {}
    thresholds_m3s: dict[str, Annotated[float, Field(gt=0)]] = {}
    allow_weather_gaps: bool = False
    roll_periods: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.split.require_training_days(SHORTEST_TRAINING_DAYS)
        if self.is_live and not (self.gauges and self.weather):
            raise ValueError(f'a region with source = "{USGS}" needs `gauges` and `weather`.')
        if self.roll_periods and not self.is_live:
            raise ValueError(f'roll_periods needs source = "{USGS}".')
        if self.weather and self.forcing:
            raise ValueError("give `weather` or `forcing`, not both.")
        for name, address in self.yearly_rasters.items():
            if "{year}" not in address and address != "nlcd":
                raise ValueError(f"yearly_rasters.{name} needs {{year}} in its address.")
        return self

    def facts(self) -> dict[str, object]:
        weather = self.weather and without_secrets(self.weather)
        return super().facts() | {
            "gauges": len(self.gauges or ()),
            "forcing": self.forcing or weather,
        }


class Study(Section):
    experiments: list[str] = PAPER_EXPERIMENTS
    groupings: dict[str, str] = {}
    random_repeats: Annotated[int, Field(ge=1, le=99)] = 10
    water_balance_thresholds: Annotated[list[float], Field(min_length=2, max_length=2)] | None = (
        None
    )
    ungauged_folds: Annotated[int, Field(ge=0, le=20)] = 5

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in self.experiments:
            if name not in PAPER_EXPERIMENTS:
                raise ValueError(f"no experiment is named '{name}'. Use A to F, or `groupings`.")
        for name in self.groupings:
            if not re.fullmatch(r"[a-z][a-z0-9_]{1,39}", name) or re.fullmatch(
                r"b\d+|ungauged", name
            ):
                raise ValueError(
                    f"'{name}' cannot name a grouping. Use a word such as 'by_height'."
                )
        if (pair := self.water_balance_thresholds) and pair != sorted(pair):
            raise ValueError("give the lower of the water_balance_thresholds first.")
        if self.ungauged_folds == 1:
            raise ValueError("ungauged_folds must be 2 or more, or 0 for none.")
        return self


class Services(Section):
    """HYDRO_USGS_URL and the like override each address."""

    usgs: str = USGS_URL
    nldi: str = "https://api.water.usgs.gov/nldi"
    gridmet: str = "http://thredds.northwestknowledge.net:8080/thredds/ncss"
    era5_land: str = "https://arco.datastores.ecmwf.int"
    nid: str = "https://nid.sec.usace.army.mil/api/nation/csv"
    dem: str = (
        "https://prd-tnm.s3.amazonaws.com/StagedProducts/Elevation/1/TIFF/USGS_Seamless_DEM_1.vrt"
    )
    nlcd: str = "https://dmsdata.cr.usgs.gov/geoserver/mrlc_Land-Cover-Native_conus_year_data/wcs"
    soilgrids: str = "https://files.isric.org/soilgrids/latest/data"
    forecasts: str = "https://stac.dynamical.org"
    psl: str = "https://psl.noaa.gov/data/correlation"
    cpc: str = "https://www.cpc.ncep.noaa.gov/data/indices"
    cpc_patterns: str = "https://ftp.cpc.ncep.noaa.gov/wd52dg/data/indices"
    ndawn: str = "https://ndawn.ndsu.nodak.edu"
    nwps: str = "https://api.water.noaa.gov/nwps/v1"
    nwm_2_1: str = "https://noaa-nwm-retrospective-2-1-zarr-pds.s3.amazonaws.com/chrtout.zarr"
    nwm_3_0: str = "https://noaa-nwm-retrospective-3-0-pds.s3.amazonaws.com/CONUS/zarr/chrtout.zarr"
    timeout_s: Annotated[float, Field(gt=0, le=3600)] = 60
    retries: Annotated[int, Field(ge=0, le=8)] = 4
    largest_download_gb: Annotated[float, Field(gt=0)] = 500

    def new_web(self) -> Web:
        return Web(self.timeout_s, self.retries)

    def url(self, name: str) -> str:
        address: str = os.environ.get(f"HYDRO_{name.upper()}_URL") or getattr(self, name)
        return address.strip().rstrip("/")


class Live(Section):
    poll_minutes: Annotated[float, Field(gt=0)] = 15
    retrain: Literal["never", "daily", "weekly", "monthly", "yearly"] = "never"
    reread_days: Annotated[int, Field(ge=0)] = 30
    stale_flow_days: Annotated[int, Field(ge=1)] = 3
    stale_weather_days: Annotated[int, Field(ge=1)] = 10
    stale_hours: Annotated[int, Field(ge=1)] = 6


class Forecast(Section):
    flow_unit: Literal["cfs", "m3/s"] = "cfs"
    alert_probability: Annotated[float, Field(ge=0.05, le=0.95)] = 0.5
    refit: bool = False


class Settings(Section):
    preset: PresetName = "standard"
    seed: Annotated[int, Field(ge=0)] = 0
    grid_search: bool = False
    store: Annotated[str, AfterValidator(checked_address)] | None = None
    regions: dict[str, Region] = {}
    floods: dict[str, FloodRegion] = {}
    stage: dict[str, StageSite] = {}
    correction: dict[str, CorrectionSite] = {}
    outlook: dict[str, OutlookSite] = {}
    study: Study | None = None
    services: Services = Services()
    live: Live = Live()
    forecast: Forecast = Forecast()

    def _named_places(self) -> list[tuple[str, Place]]:
        sections = (self.regions, self.floods, self.stage, self.correction, self.outlook)
        return [pair for section in sections for pair in section.items()]

    @property
    def places(self) -> dict[str, Place]:
        """The regions of every product."""
        return dict(self._named_places())

    def names_of(self, product: str) -> list[str]:
        return [name for name, place in self._named_places() if place.product == product]

    def is_simulated(self, region: str) -> bool:
        return region in self.places and self.places[region].simulated

    @property
    def live_regions(self) -> list[str]:
        return [name for name, region in self.regions.items() if region.is_live]

    @property
    def live_sites(self) -> list[str]:
        """Of stage and correction."""
        return [name for name, site in (self.stage | self.correction).items() if site.is_live]

    @property
    def watched_sites(self) -> list[str]:
        """Those whose feeds or files the sensor looks at."""
        return [*self.stage, *self.correction, *self.outlook]

    @property
    def searches_grid(self) -> bool:
        return self.grid_search or self.preset == "paper"

    @model_validator(mode="after")
    def _check_regions(self) -> Self:
        names = [name for name, _ in self._named_places()]
        for number, (name, region) in enumerate(self._named_places()):
            check_region_name(name, names[:number])
            for other in set(region.related_regions or ()) - set(names):
                raise HydroError(f"Region {name} reads the region '{other}', which is not there.")
            first_year = getattr(region, "first_water_year", 0)
            for period in vars(region.split).values() if isinstance(region, SplitPlace) else ():
                if period.water_years[0] < first_year:
                    raise HydroError(
                        f"The period {period} of region {name} starts before its record does, in "
                        f"water year {first_year} (first_water_year). Move it later."
                    )
        return self

    def plain(self, key: str, region: str) -> Any:
        """A setting of the project, one of its sections or a region, as JSON would hold it."""
        sections = (self.places[region], self, self.study, self.forecast)
        section = next((s for s in sections if s and key in type(s).model_fields), sections[0])
        value = getattr(section, "validation" if key == "validate" else key)
        if key == "weather" and value:  # its address may hold a key
            return without_secrets(value)
        if isinstance(value, BaseModel):
            return value.model_dump(mode="json")
        return str(value) if isinstance(value, Period) else value


def check_region_name(name: str, taken: list[str]) -> None:
    if not REGION_NAME.fullmatch(name):
        raise HydroError(
            f"'{name}' cannot name a region. Use up to 60 letters, digits, - and _, "
            f"as in '{region_name_from(name)}'."
        )
    # Names become folders, and some file systems ignore case.
    if name.lower() in map(str.lower, taken):
        raise HydroError(f"The project already has a region named '{name}'. Choose another name.")


def region_name_from(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text).strip("_-")[:60] or "region"


def parse_settings(text: str, path: Path) -> Settings:
    try:
        settings = Settings.model_validate(tomllib.loads(text))
        if not settings.places:
            raise HydroError("it has no region. Make the project again with `hydro init`.")
        return settings
    except (tomllib.TOMLDecodeError, HydroError) as error:
        raise HydroError(f"{path}: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top"
        complaint = first["msg"].removeprefix("Value error, ")
        raise HydroError(f"{path}, at {place}: {complaint}") from None
