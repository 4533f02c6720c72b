"""The files in `downloads/REGION`, and the record of how far each download has come."""

import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError

from hydro_assets.errors import HydroError
from hydro_assets.periods import water_year_of_month, water_year_start
from hydro_assets.project.project import Project
from hydro_assets.project.sections import Place
from hydro_assets.project.settings import Region, Services
from hydro_assets.sources.web import ServiceError, Web, without_secrets
from hydro_assets.store.content import canonical_json, checksum
from hydro_assets.store.objects import write_atomically

if TYPE_CHECKING:
    from hydro_assets.sources.usgs import Usgs


class GaugeWeather(BaseModel):
    """`land_shares` is the most of the catchment that each variable has ever had values for."""

    outline: str
    through: date
    land_shares: dict[str, float] = {}


class State(BaseModel):
    """`finished` holds what each part was last whole for; `faults` why its last try failed."""

    finished: dict[str, str] = {}
    tried_at: dict[str, datetime] = {}
    faults: dict[str, str] = {}
    gauge_faults: dict[str, dict[str, str]] = {}
    wait_until: datetime | None = None

    flow_from: date | None = None
    flow_cursor: datetime | None = None
    flow_read_at: dict[str, datetime] = {}
    flow_through: dict[str, date] = {}

    weather_source: str = ""
    weather_advertised: str = ""
    weather: dict[str, GaugeWeather] = {}

    raster_values: dict[str, dict[str, dict[str, float | None]]] = {}


class DamagedDownloadError(HydroError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"The download {path} is damaged. Delete the region's folder under downloads, and "
            "`hydro run` fetches it again. The store is not affected."
        )


def fingerprint(*facts: object) -> str:
    return checksum(canonical_json(facts))[:16]


@dataclass
class Mirror:
    project: Project
    name: str
    say: Callable[[str], object] = field(default=lambda _: None)

    @property
    def region(self) -> Region:
        return self.project.settings.regions[self.name]

    @property
    def place(self) -> Place:
        """The region's settings, whichever its product."""
        return self.project.settings.places[self.name]

    @property
    def services(self) -> Services:
        return self.project.settings.services

    @property
    def folder(self) -> Path:
        return self.project.downloads_folder / self.name

    @property
    def first_day(self) -> date:
        return water_year_start(self.region.first_water_year)

    @cached_property
    def web(self) -> Web:
        return self.services.new_web()

    @property
    def usgs(self) -> Usgs:
        from hydro_assets.sources.usgs import Usgs

        return Usgs(self.services.url("usgs"), self.web)

    @cached_property
    def state(self) -> State:
        path = self.folder / "state.json"
        try:
            return State.model_validate_json(path.read_bytes()) if path.exists() else State()
        except ValidationError:
            raise DamagedDownloadError(path) from None

    def save_state(self) -> None:
        write_atomically(self.folder / "state.json", self.state.model_dump_json().encode())

    def gauge_faults(self, part: str) -> dict[str, str]:
        return self.state.gauge_faults.setdefault(part, {})

    def require(self, part: str, wanted: str) -> None:
        """Nothing is published from a download that has not been whole."""
        if self.state.finished.get(part) != wanted:
            raise NotDownloadedError(self.name, part, self.state.faults.get(part))

    def year_files(self, kind: str) -> dict[int, Path]:
        paths = sorted((self.folder / kind).glob("[0-9]*.parquet"))
        return {int(path.stem): path for path in paths}

    def merge(self, kind: str, rows: pd.DataFrame, key: Sequence[str], request: str) -> list[int]:
        """Adds rows to their water years, in place of those with the same key. Gives those changed."""
        years = water_year_of_month(rows["time"].dt.year, rows["time"].dt.month)
        changed = []
        for year, new in rows.groupby(years):
            path = self.folder / kind / f"{year}.parquet"
            every = pd.concat([read_rows(path), new]) if path.exists() else new
            merged = every.drop_duplicates(list(key), keep="last").sort_values(list(key))
            if write_rows(path, merged, request):
                changed.append(int(str(year)))
        return changed


class NotDownloadedError(HydroError):
    def __init__(self, region: str, part: str, fault: str | None) -> None:
        super().__init__(
            fault
            or f"Region {region} has not downloaded its {part} yet. Use `hydro run`, or "
            "materialize `downloads`."
        )
        self.has_failed = fault is not None


def refuse_fewer(service: str, things: str, count: int, held: int) -> None:
    """A record that has shrunk by over a tenth is sooner a fault than a revision."""
    if not count or count < 0.9 * held:
        raise ServiceError(service, f"sent {count:,} {things}, where it had {held:,}", 200)


def read_rows(path: Path, columns: Iterable[str] | None = None) -> pd.DataFrame:
    try:
        rows: pd.DataFrame = pq.read_table(path, columns=columns and list(columns)).to_pandas()
    except pa.ArrowException, OSError:
        raise DamagedDownloadError(path) from None
    return rows


def write_rows(path: Path, rows: pd.DataFrame, request: str) -> bool:
    """Leaves a file with the same values alone, so that it keeps the time they first came."""
    rows = rows.reset_index(drop=True)
    if path.exists() and read_rows(path).equals(rows):
        return False
    table = pa.Table.from_pandas(rows, preserve_index=False)
    origin = {"request": without_secrets(request), "retrieved_at": datetime.now(UTC).isoformat()}
    sink = io.BytesIO()
    pq.write_table(
        table.replace_schema_metadata(table.schema.metadata | origin), sink, compression="zstd"
    )
    write_atomically(path, sink.getvalue())
    return True


def origin_of(path: Path) -> tuple[str, datetime]:
    """The request that last changed the file, and when."""
    try:
        about = pq.read_schema(path).metadata
    except pa.ArrowException, OSError:
        raise DamagedDownloadError(path) from None
    return about[b"request"].decode(), datetime.fromisoformat(about[b"retrieved_at"].decode())
