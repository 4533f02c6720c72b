"""How these assets are declared, and how they read one another from the store."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd

from hydro_assets.defs.build import Build
from hydro_assets.defs.step import Grain, SourceFiles, Step, step
from hydro_assets.downloads.mirror import Mirror
from hydro_assets.sources.descriptor_tables import descriptor_files
from hydro_assets.sources.peak_records import PeakRecords
from hydro_assets.store.store import Draft

if TYPE_CHECKING:
    from hydro_assets.floods.at_site import FloodFrequency
    from hydro_assets.floods.regional.model import RegionalModel
    from hydro_assets.floods.regional.paper.model import PaperModel

HEADINGS = "headings.json"


def flood_step(
    *, code: tuple[str, ...] = (), **fields: Any
) -> Callable[[Callable[[Build], Draft]], Step]:
    code = (*code, "defs.assets.floods.shared")
    return step(Grain.REGION, "floods", product="floods", code=code, **fields)


def files_of(*keys: str) -> Callable[[Mirror], SourceFiles]:
    """The tables that these keys of hydro.toml name."""

    def find(mirror: Mirror) -> SourceFiles:
        paths = {
            key: mirror.project.path(text) for key in keys if (text := getattr(mirror.place, key))
        }
        files = {
            str(key / file.relative_to(path)): file
            for key, path in paths.items()
            for file in descriptor_files(path)
        }
        return SourceFiles(", ".join(map(str, paths.values())), files, [])

    return find


def stored_records(build: Build) -> PeakRecords:
    parts = ("peaks", "thresholds", "gauges")
    return PeakRecords(*(build.table("flood_peaks", part=part) for part in parts))


def stored_catchments(build: Build) -> pd.DataFrame:
    return build.table("flood_descriptors").set_index("catchment_id")


def stored_headings(build: Build) -> dict[str, str]:
    files = build.store.files(build.inputs["flood_descriptors"][0], HEADINGS)
    return dict(json.loads(files[HEADINGS]))


def stored_fit(build: Build) -> FloodFrequency:
    from hydro_assets.floods.at_site import FloodFrequency

    parts = ("statistics", "quantiles", "positions")
    return FloodFrequency(*(build.table("flood_fits", part=part) for part in parts))


def stored_model(build: Build) -> RegionalModel:
    from hydro_assets.floods.regional.model import RegionalModel

    return RegionalModel.from_files(build.store.files(build.inputs["flood_model"][0]))


def stored_paper_model(build: Build) -> PaperModel:
    from hydro_assets.floods.regional.paper.model import PaperModel

    return PaperModel.from_files(build.store.files(build.inputs["flood_paper_model"][0]))
