"""The outside files that each partition reads, with their checksums."""

import hashlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hydro_assets.defs.step import Partition, SourceFiles, Step
from hydro_assets.downloads.mirror import Mirror, origin_of
from hydro_assets.errors import HydroError
from hydro_assets.project import sharing
from hydro_assets.project.project import Project
from hydro_assets.sources.web import without_secrets
from hydro_assets.store.manifest import Source
from hydro_assets.store.store import listing_id


class SourceListings:
    """Each file is looked at once, and then remembered."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._fetched_regions: set[str] = set()
        self._source_files: dict[tuple[str, str], SourceFiles] = {}
        self._sources: dict[tuple[str, Partition], tuple[Source, dict[str, Any]]] = {}

    def of(self, step: Step, partition: Partition) -> tuple[Source, dict[str, Any]]:
        assert step.source
        if (step.name, partition.region) not in self._source_files:
            self._fetch_downloads(partition.region)
            mirror = Mirror(self._project, partition.region)
            self._source_files[step.name, partition.region] = step.source(mirror)
        found = self._source_files[step.name, partition.region]
        key = step.name, partition if found.by_year else Partition(partition.region)
        if key not in self._sources:
            self._sources[key] = _described(found, partition.key)
        return self._sources[key]

    def _fetch_downloads(self, region: str) -> None:
        """Once, so that the files do not change between their checksums and their reading."""
        if region not in self._fetched_regions:
            sharing.fetch_downloads(self._project, region)
            self._fetched_regions.add(region)


def _described(found: SourceFiles, year: str) -> tuple[Source, dict[str, Any]]:
    """The manifest's record of source files, and the listing that it cites."""
    files, address, retrieved_at = found.files, found.address, datetime.now(UTC)
    if found.by_year:
        files = {name: path for name, path in files.items() if path.stem == year}
        if origins := dict(map(origin_of, files.values())):
            address, retrieved_at = "; ".join(origins), max(origins.values())
    listing = {
        "gauges": found.gauge_ids,
        "files": {name: _file_checksum(path) for name, path in files.items()},
    }
    return Source(
        address=without_secrets(address), listing=listing_id(listing), retrieved_at=retrieved_at
    ), listing


def _file_checksum(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise HydroError(f"Cannot read {path}: {error.strerror}.") from None
