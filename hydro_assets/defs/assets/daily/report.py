"""The asset that writes a region's report."""

from dataclasses import replace

import pandas as pd

from hydro_assets.catchments.descriptors import usable
from hydro_assets.daily.candidates import CLIMATOLOGY, POOLED, SELECTED
from hydro_assets.defs.assets.daily.flows import FLOWS_CODE, predicted_mm
from hydro_assets.defs.assets.daily.years import scored_years
from hydro_assets.defs.build import Build
from hydro_assets.defs.step import Grain, Step, step
from hydro_assets.reports.daily import DailyResults, report_files
from hydro_assets.reports.study import analyse
from hydro_assets.store.store import Draft


@step(
    Grain.REGION,
    "reports",
    kinds=("html",),
    inputs={
        **dict.fromkeys(("basin_skill", "subgroup_skill", "stg_basins", "model_selection")),
        **dict.fromkeys(("predictions", "metrics", "data_quality", "catchment_descriptors")),
        **dict.fromkeys(("basin_sets", "lead_skill")),
        "raw_gauges": scored_years,
    },
    settings=("simulated",),
    code=("reports", "evaluation.comparison", FLOWS_CODE),
)
def report(build: Build) -> Draft:
    """One page that works offline: classes, skill, hydrographs, data problems and versions."""
    name = build.partition.region
    descriptors = usable(build.by_gauge("catchment_descriptors"))
    periods = build.region.split.scored

    def rows(asset: str) -> pd.DataFrame:
        table = build.table(asset)
        return table[table["region"] == name].drop(columns="region")

    flows = {"observed": [build.runoff_mm(descriptors, period) for period in periods.values()]}
    for model in (SELECTED, POOLED, CLIMATOLOGY):
        flows[model] = [predicted_mm(build, descriptors, model, each) for each in periods]

    classes = build.store.table([*build.inputs["basin_sets"], *build.inputs["study_sets"]])
    attributions = build.table("attributions") if build.inputs["attributions"] else None

    results = DailyResults(
        region=name,
        simulated=build.region.simulated,
        split=build.region.split,
        preset=build.project.settings.preset,
        basins=rows("stg_basins"),
        basin_skill=rows("basin_skill"),
        subgroup_skill=rows("subgroup_skill"),
        lead_skill=rows("lead_skill"),
        choices=rows("model_selection"),
        problems=rows("data_quality"),
        flows_mm=flows,
        manifests=build.lineage(),
        analysis=analyse(rows("basin_skill"), classes, descriptors, attributions),
    )
    files = [(f"reports/{path}", text.encode()) for path, text in report_files(results).items()]
    medians = build.inputs["metrics"][0].summary
    scores = [
        f"{model} {medians[key]:.3f}"
        for model in (SELECTED, POOLED, CLIMATOLOGY)
        if (key := f"median test NSE of {model}") in medians
    ]
    summary = {"measure": "Median test NSE", "scores": ", ".join(scores) or "none"}
    size_mb = sum(len(data) for _, data in files) / 1e6
    return Draft(files, {**summary, "size in MB": round(size_mb, 1)})


def with_study(declared: Step) -> Step:
    study_inputs = dict.fromkeys(("study_sets", "study_metrics", "attributions"))
    return replace(declared, inputs={**declared.inputs, **study_inputs})
