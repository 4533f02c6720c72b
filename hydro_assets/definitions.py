"""The code location that Dagster loads."""

import os
from pathlib import Path

import dagster as dg

from hydro_assets.defs.graph import build_definitions
from hydro_assets.project.demo.regions import DEFAULT_FOLDER, demo_project
from hydro_assets.project.project import SETTINGS_FILE, Project

__all__ = ["build_definitions", "defs"]


@dg.definitions
def defs() -> dg.Definitions:
    """The project in HYDRO_PROJECT or the current folder; with neither, the simulated demo."""
    if os.environ.get("HYDRO_PROJECT") or Path(SETTINGS_FILE).exists():
        return build_definitions(Project.open())
    return build_definitions(demo_project(Path(DEFAULT_FOLDER)))
