"""Assets that check a site's series and fit its model."""

import pandas as pd

from hydro_assets.defs.assets.hourly import shared
from hydro_assets.defs.build import Build
from hydro_assets.defs.step import Step
from hydro_assets.errors import listed
from hydro_assets.leads.checks import PROBLEMS, find_problems
from hydro_assets.leads.effort import EFFORTS
from hydro_assets.project.sections import Product
from hydro_assets.store.manifest import Check, Summary
from hydro_assets.store.store import Draft

# These can make a score wrong, so they are said and not only listed.
_GRAVE = ("clock_offset", "datum_jump")


def checks(build: Build) -> Draft:
    """Clock offsets, datum jumps, spikes, flat lines and gaps. An odd series is flagged and kept."""
    sources = shared.Sources.of(build)
    problems = find_problems(sources.record(0, is_issued=sources.retrospective.empty))
    texts = {
        kind: [
            f"{name}: {detail}"
            for name, _, detail in problems[problems["problem"] == kind].to_numpy()
        ]
        for kind in PROBLEMS
    }
    notes = [
        f"{kind.replace('_', ' ').capitalize()} at {text}"
        for kind in _GRAVE
        for text in texts[kind]
    ]
    if others := [
        kind.replace("_", " ") + "s" for kind in PROBLEMS if texts[kind] and kind not in _GRAVE
    ]:
        notes.append(f"Flagged and kept: {listed(others)}. The table data_problems says why.")
    results = [
        Check(name=f"no_{kind}", passed=not found, description=" ".join(found) or "Nothing is odd.")
        for kind, found in texts.items()
    ]
    rows = (
        problems[["gauge_id"]]
        .assign(suite=build.place.product)
        .join(problems[["problem", "detail"]])
    )
    return Draft(
        [("problems", build.labelled(rows))], {"dagster/row_count": len(rows)}, notes, results
    )


def model(build: Build) -> Draft:
    """Ridge, trees and a network for each fold, and for each lead the candidate that did best."""
    from hydro_assets.leads.model import SiteModel

    site, settings = build.place, build.project.settings
    made = SiteModel.train(
        shared.fitting_record(build),
        shared.MODES[site.product],
        site.leads,
        EFFORTS[settings.preset],
        settings.seed,
        build.training_monitor,
    )
    choices = pd.DataFrame(
        [
            (f"selected{mode}", lead * site.step_hours, name, rmse, name == choice.model)
            for mode, forecaster in made.forecasters.items()
            for lead, choice in zip(site.leads, forecaster.settled.choices, strict=True)
            for name, rmse in choice.rmse.items()
        ],
        columns=["model", "lead_hours", "candidate", "rmse", "selected"],
    )
    winners = choices.query("selected and model == 'selected'")
    summary: Summary = {
        f"{row.lead_hours} h": f"{row.candidate} (RMSE {row.rmse:.4g})"
        for row in winners.itertuples()
    }
    return Draft(
        [("choices", build.labelled(choices)), *made.files().items()], summary, made.design.notes
    )


def steps(product: Product) -> list[Step]:
    return [
        shared.declare(
            product,
            "checks",
            checks,
            inputs=shared.series_inputs(product),
            settings=shared.record_settings(product),
            code=shared.model_code(product),
            schema="data_problems",
            checks=tuple(f"no_{kind}" for kind in PROBLEMS),
            table="data_problems",
        ),
        shared.declare(
            product,
            "model",
            model,
            kinds=("pytorch", "xgboost"),
            inputs=shared.series_inputs(product, shared.fitting_years),
            settings=shared.fitting_settings(product),
            code=shared.model_code(product),
            schema="lead_selection",
            table="lead_selection",
            fitted=True,
        ),
    ]
