"""The asset graph, a package for each product."""

from dataclasses import replace
from types import ModuleType

from hydro_assets.defs.assets import daily, floods, hourly, outlook
from hydro_assets.defs.assets.daily.report import report, with_study
from hydro_assets.defs.assets.daily.training import with_validation_data
from hydro_assets.defs.assets.sql_models import sql_steps
from hydro_assets.defs.step import Step
from hydro_assets.project.project import Project


def _steps_in(*modules: ModuleType) -> list[Step]:
    return [each for module in modules for each in vars(module).values() if isinstance(each, Step)]


# Each after its inputs.
DECLARED = {
    step.name: step
    for step in (
        *_steps_in(*floods.MODULES, *daily.MODULES),
        *hourly.STEPS,
        *_steps_in(*outlook.MODULES),
    )
}


def project_steps(project: Project) -> list[Step]:
    """Every asset of the project, each after its inputs."""
    settings = project.settings
    wanted = {
        name: step
        for name, step in DECLARED.items()
        if settings.names_of(step.product)
        and step.is_wanted(settings)
        and (settings.study or step.group != "study")
    }
    unwanted = DECLARED.keys() - wanted.keys()
    steps = [
        replace(
            step,
            inputs={name: years for name, years in step.inputs.items() if name not in unwanted},
        )
        for step in wanted.values()
    ]
    if settings.searches_grid:
        steps = [with_validation_data(each) for each in steps]
    last = with_study(report) if settings.study else report
    built_in, users = sql_steps(project, [*steps, last])
    return [*steps, *built_in, *[last] * bool(settings.regions), *users]
