"""Assets that fit an outlook and score it."""

import pandas as pd

from hydro_assets.defs.assets.outlook.shared import (
    BACKTESTS,
    CODE,
    MODEL,
    OUTLOOK,
    RECORD,
    model_json,
    outlook_step,
    stored_record,
    volume_of,
    with_units,
)
from hydro_assets.defs.build import Build
from hydro_assets.errors import listed
from hydro_assets.store.content import with_integers
from hydro_assets.store.manifest import Summary
from hydro_assets.store.store import Draft

_PREDICTION_COLUMNS = ["period", "issue_time", "valid_time", "value", "unit", "q05", "q95"]


@outlook_step(
    kinds=("scipy", "xgboost"),
    inputs=RECORD,
    settings=("train", "validate", "test", "seasons", "preset"),
    code=CODE,
    fitted=True,
)
def outlook_model(build: Build) -> Draft:
    """The members, the paper's method, the conditional processors and the choice at each lead."""
    from hydro_assets.outlook.fitting import fit_outlook
    from hydro_assets.outlook.scores import choice_table, index_verdict

    _, record = stored_record(build.store, build.inputs)
    site, is_tuned = build.place, build.project.settings.preset != "quick"
    fit = fit_outlook(record, site.split, volume_of(build.inputs), site.seasons, is_tuned)
    choices, left_out = choice_table(fit.outlook), fit.outlook.predictors.left_out
    summary: Summary = {
        "selected at one month": choices["selected"].iloc[0],
        "verdict": index_verdict(choices),
    }
    if fit.paper_fit_nse is not None and pd.notna(fit.paper_fit_nse):
        summary["paper's NSE on its training years"] = round(fit.paper_fit_nse, 3)
    reasons = listed((f"{name} ({reason})" for name, reason in left_out.items()), most=4)
    notes = [f"Left out as predictors: {reasons}."] * bool(left_out)
    if fit.outlook.paper and not is_tuned:
        notes.append("Under the preset `quick` the paper's trees are not tuned.")
    parts: list[tuple[str, bytes | pd.DataFrame]] = [
        ("model.json", fit.outlook.to_json()),
        ("cross_validated", fit.cross_validated),
        ("choices", choices),
        ("predictors", fit.chosen),
    ]
    return Draft(parts, summary, notes)


@outlook_step(inputs={MODEL: None}, table="outlook_choices")
def outlook_choices(build: Build) -> Draft:
    """The model that `selected` is at each lead and for each season, and what the indices add."""
    rows = with_integers(build.table(MODEL, part="^choices"), "lead_months")
    return Draft([("choices", build.labelled(rows))])


@outlook_step(inputs={MODEL: None}, table="outlook_predictors")
def outlook_predictors(build: Build) -> Draft:
    """The lagged indices that were picked, and in how many folds each was picked again."""
    return Draft([("predictors", build.labelled(build.table(MODEL, part="^predictors")))])


@outlook_step(inputs={MODEL: None, **RECORD}, code=CODE, schema=BACKTESTS, table=BACKTESTS)
def outlook_backtests(build: Build) -> Draft:
    """Every model's past outlooks of months and seasons: cross-validated, and then on test."""
    from hydro_assets.outlook.model import Outlook, lies_in

    _, record = stored_record(build.store, build.inputs)
    split, held_out = build.place.split, build.table(MODEL, part="^cross_validated")
    tested = Outlook.from_json(model_json(build.store, build.inputs)).backtest(record, split.test)
    periods = lies_in(held_out, split.validate).map({True: "validation", False: "train"})
    rows = pd.concat(
        [held_out.assign(period=periods), tested.assign(period="test")], ignore_index=True
    )
    rows = build.labelled(with_units(rows, build.inputs))
    return Draft([("backtests", rows)], {"dagster/row_count": len(rows)})


def _scored_months(build: Build) -> pd.DataFrame:
    return build.table(BACKTESTS).query("target == 'month' and period != 'train'")


def _shared_rows(build: Build, rows: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    labels = {"product": OUTLOOK, "kind": "forecast", "gauge_id": build.place.target}
    rows = rows.assign(**labels).reset_index(drop=True)
    return build.labelled(rows[["product", "model", "kind", "gauge_id", *columns]])


@outlook_step(
    inputs={BACKTESTS: None}, settings=("target",), schema="predictions", table="predictions"
)
def outlook_predictions(build: Build) -> Draft:
    """Each model's median and 90% interval for each month, 1 to 12 months ahead."""
    rows = _shared_rows(build, _scored_months(build), _PREDICTION_COLUMNS)
    return Draft([("predictions", rows)], {"dagster/row_count": len(rows)})


@outlook_step(
    inputs={BACKTESTS: None}, settings=("target",), code=CODE, schema="metrics", table="metrics"
)
def outlook_metrics(build: Build) -> Draft:
    """Scores by model, period and lead."""
    from hydro_assets.outlook.scores import metric_rows

    columns = ["period", "lead_hours", "metric", "value", "n"]
    rows = _shared_rows(build, metric_rows(_scored_months(build)), columns)
    return Draft([("metrics", rows)], {"dagster/row_count": len(rows)})


@outlook_step(inputs={BACKTESTS: None}, code=CODE, table="outlook_skill")
def outlook_skill(build: Build) -> Draft:
    """Scores by calendar month and lead, and for each season."""
    from hydro_assets.outlook.scores import skill_table

    rows = build.labelled(skill_table(build.table(BACKTESTS)))
    return Draft([("skill", rows)], {"dagster/row_count": len(rows)})
