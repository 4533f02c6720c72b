"""Assets that choose among the candidates, and publish their predictions and scores."""

from collections.abc import Iterator

import pandas as pd

from hydro_assets.catchments.descriptors import usable
from hydro_assets.daily import candidates, selection
from hydro_assets.daily.basins import WARM_UP_DAYS, Basins
from hydro_assets.daily.candidates import SELECTED
from hydro_assets.defs.assets.daily.flows import (
    CANDIDATE_ASSETS,
    FLOWS_CODE,
    candidate_flows,
    metric_rows,
    models_in,
    prediction_files,
)
from hydro_assets.defs.assets.daily.training import subgroups_of_e
from hydro_assets.defs.assets.daily.years import is_cross_validated, scored_years
from hydro_assets.defs.build import Build, days_of
from hydro_assets.defs.step import Grain, step
from hydro_assets.errors import listed
from hydro_assets.periods import Period
from hydro_assets.project.settings import Region
from hydro_assets.reports.thumbnails import nse_distribution_png
from hydro_assets.store.content import Attachment
from hydro_assets.store.manifest import Summary
from hydro_assets.store.store import Draft

_CHOICE_CODE = (FLOWS_CODE, "defs.assets.daily.training")


def _judged_periods(region: Region) -> list[Period]:
    return [region.train, region.validation] if is_cross_validated(region) else [region.validation]


def _judged_years(region: Region) -> list[int]:
    return [year for period in _judged_periods(region) for year in period.water_years]


def _cross_validation_span(region: Region) -> Period:
    periods = (region.train, region.validation)
    return Period(min(period.first for period in periods), max(period.last for period in periods))


def _cross_validation_forcing_years(region: Region) -> range:
    span = _cross_validation_span(region).extended_back(WARM_UP_DAYS)
    return span.water_years if is_cross_validated(region) else range(0)


@step(
    Grain.REGION,
    "results",
    inputs={
        **CANDIDATE_ASSETS,
        "basin_sets": None,
        "catchment_descriptors": None,
        "raw_gauges": _judged_years,
        "reanalysis_forcing": _cross_validation_forcing_years,
    },
    settings=("train", "validate", "seed"),
    code=(
        "daily",
        "evaluation.metrics",
        "learning",
        "catchments",
        *_CHOICE_CODE,
        "defs.assets.daily.years",
    ),
    schema="model_selection",
    table="model_selection",
    fitted=True,
)
def model_selection(build: Build) -> Draft:
    """For each subgroup, the candidate with the best median NSE on validation."""
    descriptors, subgroups = usable(build.by_gauge("catchment_descriptors")), subgroups_of_e(build)
    periods = _judged_periods(build.region)
    observed_mm = pd.concat([build.runoff_mm(descriptors, period) for period in periods], axis=1)
    if is_cross_validated(build.region):
        span = _cross_validation_span(build.region)
        forcing = build.forcing(span.extended_back(WARM_UP_DAYS))
        basins = Basins(descriptors, forcing, observed_mm.reindex(columns=days_of(span)))
        seed = build.project.settings.seed
        flows = selection.cross_validated_flows(basins, subgroups, seed, build.listener.progress)
        judged_on = "blocked cross-validation over the training and validation periods"
    else:
        flows, judged_on = candidate_flows(build, "validation"), "the validation period"

    choices = selection.choose(flows, observed_mm, subgroups).assign(judged_on=judged_on)
    winners = choices[choices["selected"]]
    summary: Summary = {
        str(row.subgroup): f"{row.model} (NSE {row.median_nse:.3f})" for row in winners.itertuples()
    }
    notes = [
        f"No {row.subgroup} basin has flow to judge the models by, so {row.model} serves them."
        for row in winners[winners["gauge_count"] == 0].itertuples()
    ]
    return Draft([("choices", build.labelled(choices))], {**summary, "judged on": judged_on}, notes)


@step(
    Grain.REGION,
    "results",
    inputs={**CANDIDATE_ASSETS, "model_selection": None, "basin_sets": None},
    code=("daily.selection", "evaluation.tables", *_CHOICE_CODE),
    schema="predictions",
    table="predictions",
)
def predictions(build: Build) -> Draft:
    """Every model's simulated flow in mm/day, and `selected`, the default answer."""
    choices, subgroups = build.table("model_selection"), subgroups_of_e(build)
    summary: Summary = {}

    def files() -> Iterator[tuple[str, pd.DataFrame]]:
        row_count = 0
        for period_name in build.region.split.scored:
            flows = candidate_flows(build, period_name)
            flows[SELECTED] = selection.selected_flow(flows, choices, subgroups)
            for model, flow in flows.items():
                row_count += int(flow.count().sum())
                yield from prediction_files(build, flow, model, period_name)
        summary.update({"dagster/row_count": row_count, "models": ", ".join(flows)})

    return Draft(files(), summary)


@step(
    Grain.REGION,
    "results",
    inputs={"predictions": None, "raw_gauges": scored_years, "catchment_descriptors": None},
    settings=("validate", "test"),
    code=("evaluation", "catchments.runoff", FLOWS_CODE),
    schema="metrics",
    table="metrics",
)
def metrics(build: Build) -> Draft:
    """NSE, KGE and its parts, RMSE, bias, and high- and low-flow bias, by model and gauge."""
    table = metric_rows(build, models_in(build.inputs["predictions"][0]), "predictions")
    test_nse = table.query("period == 'test' and metric == 'nse'").pivot(
        index="gauge_id", columns="model", values="value"
    )
    summary: Summary = {"dagster/row_count": len(table)}
    for name, median in test_nse.median().dropna().items():
        summary[f"median test NSE of {name}"] = round(median, 4)
    scored_days = (
        table.query(f"period == 'test' and model == '{SELECTED}'").groupby("gauge_id")["n"].max()
    )
    is_unscored = test_nse[SELECTED].isna()
    doubts = {
        "No test NSE, for want of days with varying flow and forcing": is_unscored,
        "Scored on under half of the test days": ~is_unscored
        & (2 * scored_days < scored_days.max()),
    }
    notes = [f"{text}: {listed(at.index[at])}." for text, at in doubts.items() if at.any()]
    plot = nse_distribution_png(test_nse[[SELECTED, candidates.POOLED, candidates.CLIMATOLOGY]])
    return Draft([("metrics", table), ("plot.png", Attachment(plot))], summary, notes)
