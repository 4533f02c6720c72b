"""The demo project: a simulated region of each product."""

from pathlib import Path

from hydro_assets.errors import HydroError
from hydro_assets.project.demo import outlook, sites
from hydro_assets.project.demo.basins import write_simulated_basins
from hydro_assets.project.demo.floods import write_simulated_floods
from hydro_assets.project.init.create import add_region, init_project
from hydro_assets.project.init.request import RegionRequest
from hydro_assets.project.project import SETTINGS_FILE, Project

DEFAULT_FOLDER = "hydro-demo"
STAGE_REGION = "simulated_stage"
_DATA, _STAGE_TABLE = "simulated_data", "hourly/stage.csv"
# The stage table starts this much short of its end, so that readings can arrive.
_WITHHELD_HOURS, _ARRIVING_HOURS = 240, 6


def demo_project(folder: Path) -> Project:
    """The demo project in `folder`, made there if need be."""
    if (folder / SETTINGS_FILE).exists():
        project = Project.open(folder)
        if not all(region.simulated for region in project.settings.places.values()):
            raise HydroError(f"{folder} holds a project of real basins. Name another folder.")
        return project
    basins = write_simulated_basins(folder / _DATA / "basins")
    daily = RegionRequest(source=basins, dams=basins, simulated=True)
    project = init_project(folder, daily, "simulated").with_preset("quick")
    for name, request in _other_products(folder / _DATA).items():
        project = add_region(project, name, request)
    return project


def _other_products(data: Path) -> dict[str, RegionRequest]:
    peaks, catchments = write_simulated_floods(data / "floods")
    months, indices = outlook.write_simulated_outlook(data / "outlook")
    hours = sites.simulated_hours()
    stage = hours[[sites.STAGE, sites.UPSTREAM, sites.RAIN]].iloc[:-_WITHHELD_HOURS]
    flow = hours[[sites.FLOW, sites.NWM]]
    return {
        "simulated_floods": RegionRequest("floods", peaks, descriptors=catchments, simulated=True),
        STAGE_REGION: RegionRequest(
            "stage",
            sites.write_hours(stage, data / _STAGE_TABLE),
            target=sites.STAGE,
            unit="m",
            flood_stage=3.0,
            simulated=True,
        ),
        "simulated_correction": RegionRequest(
            "correction",
            sites.write_hours(flow, data / "hourly/flow.csv"),
            target=sites.FLOW,
            nwm=sites.NWM,
            unit="m3/s",
            simulated=True,
        ),
        "simulated_outlook": RegionRequest(
            "outlook",
            months,
            target=outlook.TARGET,
            unit=outlook.UNIT,
            indices=str(indices),
            simulated=True,
        ),
    }


def add_readings(project: Project) -> int:
    """Appends the next hours to the stage table, as a logger would. Gives their count."""
    path = project.root / _DATA / _STAGE_TABLE
    if not path.exists():
        return 0
    header, *rows = path.read_text().splitlines()
    arriving = sites.simulated_hours()[header.split(",")[1:]].iloc[len(rows) :][:_ARRIVING_HOURS]
    arriving.to_csv(path, mode="a", header=False, date_format=sites.TIME_FORMAT)
    return len(arriving)
