"""A project's product with plain functions and no Dagster: from its files to test predictions.

    python benchmarks/in_python.py PROJECT

Each function imports its own product, as a user's script would.
"""

import sys

import numpy as np

from hydro_assets.project.project import Project


def daily(project: Project, place) -> int:
    from hydro_assets.daily.model import DailyModel
    from hydro_assets.daily.record import Record

    record = Record.read(project.path(place.source))
    basins, days = record.basins(str(place.train)), record.runoff_mm(str(place.test)).columns
    model = DailyModel.train(basins, project.settings.preset, project.settings.seed)
    return model.simulate(record.forcing, basins.descriptors, days).size


def floods(project: Project, place) -> int:
    from hydro_assets.floods.at_site import flood_frequency
    from hydro_assets.floods.regional.gauged import Gauged
    from hydro_assets.floods.regional.model import RegionalModel
    from hydro_assets.floods.regional.presets import PRESETS
    from hydro_assets.sources.descriptor_tables import DescriptorTable

    quantiles = flood_frequency(project.path(place.source)).quantiles
    catchments = next(DescriptorTable(project.path(place.descriptors)).blocks())
    gauged = Gauged.join(catchments.loc[quantiles["gauge_id"].unique()], quantiles)
    model, _ = RegionalModel.train(gauged, PRESETS[project.settings.preset])
    return len(model.estimate(catchments))


def hourly(project: Project, place) -> int:
    from hydro_assets.correction import nwm
    from hydro_assets.correction import problem as correction
    from hydro_assets.leads.effort import EFFORTS
    from hydro_assets.leads.model import SiteModel
    from hydro_assets.leads.record import Record, on_grid
    from hydro_assets.learning.settings import Monitor
    from hydro_assets.sources.series_table import read_series
    from hydro_assets.stage import problem as stage

    series = on_grid(read_series(project.path(place.source), place.target), 1)
    if place.product == "stage":
        record, modes = Record(series, 1), stage.MODES
    else:
        ahead = nwm.retrospective_ahead(series.pop(place.nwm), max(place.leads))
        record, modes = Record(series, 1, ahead), correction.MODES
    known, effort = record.within(place.train, place.validation), EFFORTS[project.settings.preset]
    model = SiteModel.train(record.only(known), modes, place.leads, effort, 0, Monitor())
    made = model.predict(record, modes, np.flatnonzero(record.within(place.test)))
    return made[""].values["selected"].size


def outlook(project: Project, place) -> int:
    from hydro_assets.outlook.fitting import fit_outlook
    from hydro_assets.outlook.monthly import by_month
    from hydro_assets.outlook.record import Record
    from hydro_assets.outlook.targets import Volume
    from hydro_assets.sources.series_table import read_series

    series = by_month(read_series(project.path(place.source), place.target))
    record = Record(series.pop(place.target), series)
    is_tuned = project.settings.preset != "quick"
    fit = fit_outlook(record, place.split, Volume.of(place.unit, False), is_tuned=is_tuned)
    return len(fit.outlook.backtest(record, place.test))


if __name__ == "__main__":
    opened = Project.open(sys.argv[1])
    [only] = opened.settings.places.values()
    make = {"daily": daily, "floods": floods, "outlook": outlook}.get(only.product, hourly)
    print(f"{make(opened, only):,} predictions")
