"""Assets that describe, check and classify the catchments."""

import numpy as np
import pandas as pd

from hydro_assets.catchments.classes import DAM_COUNTS, SUBGROUPS, classify, unknown_dam_notes
from hydro_assets.catchments.descriptors import describe, exclusion_notes, usable
from hydro_assets.defs.assets.daily.years import training_years
from hydro_assets.defs.build import Build, days_of, water_year_of
from hydro_assets.defs.step import Grain, step
from hydro_assets.errors import counted, listed
from hydro_assets.periods import Period
from hydro_assets.quality.expectations import SUITES, judge
from hydro_assets.quality.plausibility import gauge_statistics
from hydro_assets.store.content import Attachment, with_integers
from hydro_assets.store.manifest import Check, Summary
from hydro_assets.store.store import Draft


@step(
    Grain.REGION,
    "catchments",
    inputs={
        "raw_gauges": training_years,
        "reanalysis_forcing": training_years,
        "catchment_attributes": None,
        "dams": None,
    },
    settings=("train",),
    code=("catchments",),
    schema="catchment_descriptors",
    table="catchment_descriptors",
    fitted=True,
)
def catchment_descriptors(build: Build) -> Draft:
    """Attributes, climate indices and flow signatures, from the training period only."""
    attributes = build.by_gauge("catchment_attributes").join(build.by_gauge("dams"))
    train = build.region.train
    descriptors = describe(attributes, build.forcing(train), build.runoff_mm(attributes, train))
    summary: Summary = {
        "dagster/row_count": len(descriptors),
        "usable gauges": len(usable(descriptors)),
        "median aridity": round(descriptors["aridity"].median(), 2),
        "potential evaporation": descriptors["evaporation_method"].iloc[0],
    }
    table = build.labelled(with_integers(descriptors.reset_index(), *DAM_COUNTS))
    return Draft([("descriptors", table)], summary, exclusion_notes(descriptors))


@step(
    Grain.REGION,
    "catchments",
    kinds=("greatexpectations",),
    inputs={"raw_gauges": None, "reanalysis_forcing": None, "catchment_attributes": None},
    settings=("train", "validate", "test"),
    code=("quality", "catchments.runoff"),
    schema="data_problems",
    checks=tuple(f"plausible_{suite}" for suite in SUITES),
    table="data_problems",
)
def data_quality(build: Build) -> Draft:
    """Great Expectations' judgement of each basin's record. An odd basin is flagged and kept."""
    attributes = build.by_gauge("catchment_attributes")
    periods = vars(build.region.split).values()
    years = [water_year_of(each) for each in build.inputs["raw_gauges"]]
    years += [year for period in periods for year in period.water_years]
    record = Period.of_water_years(min(years), max(years))
    days = days_of(record)
    statistics = gauge_statistics(
        build.runoff_mm(attributes, record),
        build.forcing(record).reindex(gauge_id=attributes.index.to_numpy(object), time=days),
        attributes,
        in_use=np.any([days.isin(days_of(period)) for period in periods], axis=0),
    )
    judgement = judge(statistics, build.partition.region)
    problems = judgement.problems
    pages = [
        (f"reports/{build.partition.region}-data-docs/{suite}.html", Attachment(page.encode()))
        for suite, page in judgement.data_docs.items()
    ]
    flagged = counted(problems["gauge_id"].nunique(), "gauge")
    kinds = listed(f"{name} {count}" for name, count in problems["problem"].value_counts().items())
    return Draft(
        [("problems", build.labelled(problems)), *pages],
        {"gauges checked": len(attributes), "gauges flagged": problems["gauge_id"].nunique()},
        [f"{flagged} flagged and kept ({kinds}). The table data_problems says why."]
        if len(problems)
        else [],
        checks=[_suite_check(suite, problems[problems["suite"] == suite]) for suite in SUITES],
    )


def _suite_check(suite: str, problems: pd.DataFrame) -> Check:
    findings = [
        f"{problem} at {counted(len(rows), 'gauge')} ({listed(rows['gauge_id'], most=3)})"
        for problem, rows in problems.groupby("problem")
    ]
    description = f"Flagged and kept: {'; '.join(findings)}." if findings else "Nothing is odd."
    return Check(name=f"plausible_{suite}", passed=not findings, description=description)


@step(
    Grain.REGION,
    "catchments",
    inputs={"catchment_descriptors": None},
    code=("catchments",),
    schema="basin_classes",
    table="basin_classes",
    fitted=True,
)
def basin_sets(build: Build) -> Draft:
    """Each usable basin's subgroup: pooled in A; reservoir, ephemeral or natural in E."""
    descriptors = usable(build.by_gauge("catchment_descriptors"))
    classes = classify(descriptors)
    counts: Summary = {
        subgroup: int((classes["subgroup"] == subgroup).sum()) for subgroup in SUBGROUPS
    }
    return Draft([("classes", build.labelled(classes))], counts, unknown_dam_notes(descriptors))
