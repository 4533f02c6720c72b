"""The asset that writes an outlook's report."""

from hydro_assets.defs.assets.outlook.shared import (
    BACKTESTS,
    CODE,
    MODEL,
    RECORD,
    model_json,
    outlook_step,
)
from hydro_assets.defs.build import Build
from hydro_assets.store.store import Draft


@outlook_step(
    kinds=("html",),
    inputs={**dict.fromkeys((MODEL, BACKTESTS, "outlook_skill")), **RECORD},
    settings=("simulated", "target"),
    code=(*CODE, "reports"),
)
def outlook_report(build: Build) -> Draft:
    """One page that works offline: skill, reliability, predictors, and whether indices helped."""
    from hydro_assets.outlook.members import FOLDS
    from hydro_assets.outlook.model import Outlook
    from hydro_assets.outlook.scores import bootstrap, with_terms
    from hydro_assets.reports.outlook import OutlookResults, render_report

    name, [model] = build.partition.region, build.inputs[MODEL]
    predictors = Outlook.from_json(model_json(build.store, build.inputs)).predictors
    backtests = build.table(BACKTESTS)
    next_month = backtests.query("target == 'month' and lead_months == 1 and period == 'test'")
    results = OutlookResults(
        region=name,
        target=build.place.target,
        simulated=build.place.simulated,
        split=build.place.split,
        backtests=backtests,
        skill=build.table("outlook_skill"),
        intervals={
            str(key): bootstrap(rows) for key, rows in with_terms(next_month).groupby("model")
        },
        choices=build.table(MODEL, part="^choices"),
        chosen=build.table(MODEL, part="^predictors"),
        fold_count=FOLDS,
        used={kind: source.delays_months for kind, source in predictors.sources.items()},
        left_out=predictors.left_out,
        verdict=str(model.summary["verdict"]),
        paper_fit_nse=model.summary.get("paper's NSE on its training years"),
        manifests=build.lineage(),
    )
    scores = results.next_month("test")["nse"]
    shown = [
        f"{key} {scores[key]:.3f}" for key in ("selected", "paper", "climatology") if key in scores
    ]
    return Draft(
        [(f"reports/{name}.html", render_report(results).encode())],
        {"measure": "Test NSE one month ahead", "scores": ", ".join(shown)},
        [results.verdict] * ("indices" in results.used),
    )
