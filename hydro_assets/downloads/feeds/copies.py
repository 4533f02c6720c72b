"""A site's copy of one feed: its year files, and how far they have come."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import pandas as pd
from pydantic import BaseModel, ValidationError

from hydro_assets.downloads.mirror import DamagedDownloadError, Mirror, fingerprint, write_rows
from hydro_assets.errors import HydroError
from hydro_assets.periods import water_year_of_month, water_year_start
from hydro_assets.project.feed_access import Access
from hydro_assets.project.feeds import FEEDS, Feed
from hydro_assets.project.hourly_settings import HourlySite
from hydro_assets.store.objects import write_atomically

_COLUMNS = {
    **dict.fromkeys(("gauge_id", "variable"), "str"),
    "time": "M8[us]",
    "value": "float",
    "unit": "str",
    "approved": "boolean",
    "qualifier": "str",
}
_KEY = ["gauge_id", "time"]
_SMALL_DOWNLOAD_BYTES = 50e6


class Progress(BaseModel):
    """Times are UTC. All from `first` to `through` has been asked for, and `newest` has a value."""

    first: datetime | None = None
    through: datetime | None = None
    newest: datetime | None = None
    is_whole: bool = False
    signature: str = ""
    read_at: datetime = datetime.min
    read_whole_at: datetime = datetime.min
    fault: str = ""
    wait_until: datetime = datetime.min


def now() -> pd.Timestamp:
    return pd.Timestamp(datetime.now(UTC).replace(tzinfo=None))


def typed(rows: pd.DataFrame) -> pd.DataFrame:
    """In the columns of `observations`, less `region`."""
    return rows.reindex(columns=list(_COLUMNS)).astype(_COLUMNS)


@dataclass
class Copy:
    mirror: Mirror
    site: HourlySite
    feed: Feed

    @property
    def access(self) -> Access:
        return Access(self.mirror.project.root, self.mirror.services, self.mirror.web)

    @property
    def kind(self) -> str:
        """Its folder, below the region's."""
        return f"{FEEDS}/{self.feed.kind}-{fingerprint(str(self.feed), self.feed.number)}"

    @property
    def first_hour(self) -> pd.Timestamp:
        return pd.Timestamp(water_year_start(self.site.first_water_year))

    @cached_property
    def progress(self) -> Progress:
        """A record that is to start earlier is downloaded anew."""
        path, found = self._progress_path, Progress()
        try:
            found = Progress.model_validate_json(path.read_bytes()) if path.exists() else found
        except ValidationError:
            raise DamagedDownloadError(path) from None
        is_usable = found.first and found.first <= self.first_hour
        return found if is_usable else Progress(first=self.first_hour)

    @property
    def _progress_path(self) -> Path:
        return self.mirror.folder / self.kind / "progress.json"

    def save_progress(self) -> None:
        write_atomically(self._progress_path, self.progress.model_dump_json().encode())

    def resume_at(self, revised: pd.Timedelta) -> pd.Timestamp:
        """Where a download broke off, or else as far back as values may have been `revised`."""
        done = self.progress
        if done.is_whole and done.newest:
            return max(self.first_hour, pd.Timestamp(done.newest) - revised)
        return (
            pd.Timestamp(done.through) + pd.Timedelta(seconds=1)
            if done.through
            else self.first_hour
        )

    def add(self, rows: pd.DataFrame, request: str) -> None:
        """A value that is missing leaves the one that was sent before."""
        rows = typed(rows).dropna(subset="value")
        rows = rows[rows["time"].between(self.first_hour, now())]
        self.mirror.merge(self.kind, rows, _KEY, f"{self.access.address(self.feed)} {request}")
        self.note_newest(rows["time"])

    def replace_all(self, rows: pd.DataFrame) -> None:
        """For a user's files, of which any value may have changed or gone."""
        rows = typed(rows).dropna(subset="value").sort_values(_KEY)
        years = water_year_of_month(rows["time"].dt.year, rows["time"].dt.month)
        for year, own in rows.groupby(years):
            write_rows(self.year_file(int(str(year))), own, self.access.address(self.feed))
        for year in self.mirror.year_files(self.kind).keys() - set(years):
            self.year_file(year).unlink()
        self.progress.newest = None
        self.note_newest(rows["time"])

    def year_file(self, year: int) -> Path:
        return self.mirror.folder / self.kind / f"{year}.parquet"

    def note_newest(self, times: pd.Series[pd.Timestamp]) -> None:
        if len(times):
            newest = times.max().to_pydatetime()
            self.progress.newest = max(newest, self.progress.newest or newest)

    def reached(self, time: pd.Timestamp) -> None:
        self.progress.through = time.to_pydatetime()
        self.save_progress()
        self.mirror.say(f"{self.feed.label} for {self.mirror.name}: downloaded to {time.date()}")

    def announce(self, size_bytes: int) -> None:
        if self.feed.is_saved:
            return
        size = f"up to {size_bytes / 1e9:,.2f} GB"
        if size_bytes > 1e9 * self.mirror.services.largest_download_gb:
            raise HydroError(
                f"{self.feed.label} would be a download of {size}. Choose a store whose chunks are "
                "long in time, or a later first_water_year, or raise largest_download_gb under "
                "[services] in hydro.toml."
            )
        if size_bytes > _SMALL_DOWNLOAD_BYTES:
            self.mirror.say(f"{self.feed.label} is a download of {size}. It resumes if stopped.")

    def files_signature(self) -> str:
        path = self.access.path(self.feed)
        files = sorted(each for each in (path, *path.rglob("*")) if each.is_file())
        return fingerprint([(e.name, e.stat().st_size, e.stat().st_mtime_ns) for e in files])


def copies(mirror: Mirror) -> list[Copy]:
    site = mirror.place
    if not isinstance(site, HourlySite):
        return []
    return [Copy(mirror, site, feed) for feed in site.parsed_feeds]
