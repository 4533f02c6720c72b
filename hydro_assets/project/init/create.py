"""Making a project, and adding a region to one."""

from pathlib import Path

from hydro_assets.errors import HydroError
from hydro_assets.project.init import daily, floods, hourly, outlook
from hydro_assets.project.init.request import RegionRequest, settings_text
from hydro_assets.project.project import SETTINGS_FILE, Project, read_settings_text, save_settings
from hydro_assets.project.settings import Settings, check_region_name, region_name_from

_SECTIONS = {
    "daily": daily.section,
    "floods": floods.section,
    "stage": hourly.section,
    "correction": hourly.section,
    "outlook": outlook.section,
}


def init_project(folder: Path, request: RegionRequest, name: str | None = None) -> Project:
    """A project with one region, named after the folder unless `name` is given."""
    root = folder.expanduser().resolve()
    if (root / SETTINGS_FILE).exists():
        raise HydroError(f"{root} is already a project. Add to it with `hydro add`.")
    name = name or region_name_from(root.name)
    return _with_region(Project(root, Settings()), settings_text("project"), name, request)


def add_region(project: Project, name: str, request: RegionRequest) -> Project:
    return _with_region(project, read_settings_text(project.root), name, request)


def _with_region(project: Project, text: str, name: str, request: RegionRequest) -> Project:
    check_region_name(name, list(project.settings.places))
    section = _SECTIONS[request.product](project.root, name, request, project.settings)
    if not request.source and "live" not in project.settings.model_fields_set:
        section = settings_text("live") + section
    return save_settings(project.root, text.rstrip() + "\n" + section)


def with_study(project: Project) -> Project:
    """Turns the study on, with its default settings, unless it is on already."""
    if project.settings.study:
        return project
    if not project.settings.regions:
        raise HydroError("The study needs a daily region. Add one with `hydro add`.")
    text = read_settings_text(project.root).rstrip() + "\n" + settings_text("study")
    return save_settings(project.root, text)
