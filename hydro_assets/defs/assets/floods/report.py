"""The asset that writes a flood region's report."""

from hydro_assets.defs.assets.floods.regional import MODELS, TRAINING
from hydro_assets.defs.assets.floods.shared import (
    flood_step,
    stored_fit,
    stored_model,
    stored_paper_model,
)
from hydro_assets.defs.build import Build
from hydro_assets.floods.regional.gauged import DESIGN_PERIOD_YEARS
from hydro_assets.reports.floods import FloodResults, RegionalResults, render_report
from hydro_assets.store.store import Draft

_ASSETS = ("flood_peaks", *reversed(TRAINING), *MODELS, "flood_validation", "flood_estimates")
_HEADLINE_MODELS = ("selected", "xgboost", "log_linear", "paper")


@flood_step(
    kinds=("html",),
    inputs={
        **TRAINING,
        **MODELS,
        **dict.fromkeys(("flood_validation", "flood_scores", "flood_estimates")),
        **dict.fromkeys(("at_site_quantiles", "annual_peaks")),
    },
    settings=("simulated",),
    code=("reports", "floods.regional"),
)
def floods_report(build: Build) -> Draft:
    """One page that works offline: a map of errors, scores, each gauge's curve and screening."""
    name, fit = build.partition.region, stored_fit(build)
    regional = _regional_results(build) if build.inputs["flood_model"] else None
    # Empty versions are no inputs, but their notes say why they are empty.
    current = (build.store.current(asset, name) for asset in _ASSETS)
    results = FloodResults(
        region=name,
        simulated=build.place.simulated,
        preset=build.project.settings.preset,
        gauges=build.table("flood_screening"),
        quantiles=fit.quantiles,
        positions=fit.positions,
        regional=regional,
        manifests=[each for each in current if each],
    )
    draft = Draft([(f"reports/{name}.html", render_report(results).encode())])
    fitted = f"{fit.quantiles['gauge_id'].nunique()} of {len(results.gauges)}"
    draft.summary = {"measure": "Gauges fitted", "scores": fitted}
    if regional:
        errors = regional.design_scores["median_error_percent"].xs("random")
        draft.summary = {
            "measure": "Median error of the 100-year flood at held-out gauges",
            "scores": ", ".join(f"{each} {errors[each]:.0f}%" for each in _HEADLINE_MODELS),
        }
    return draft


def _regional_results(build: Build) -> RegionalResults:
    from hydro_assets.floods.regional.validation import scores

    model, rows = stored_model(build), build.table("flood_validation")
    rows = rows[rows["return_period_years"] == DESIGN_PERIOD_YEARS]
    return RegionalResults(
        errors=rows,
        scores=build.table("flood_scores"),
        koppen_scores=scores(rows[rows["koppen"] != ""], ["koppen", "scheme", "model"]),
        left_out=build.table("flood_model", part="left_out"),
        member_weights=model.member_weights,
        importance=model.importance,
        paper_networks=stored_paper_model(build).summary(),
        estimates=build.inputs["flood_estimates"][0].summary,
    )
