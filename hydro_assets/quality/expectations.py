"""Runs the plausibility rules as Great Expectations suites, and renders their Data Docs."""

import html
import os
import re
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import pandas as pd

from hydro_assets.quality.plausibility import RULES, Rule

SUITES = tuple(dict.fromkeys(rule.suite for rule in RULES))
PROBLEM_COLUMNS = ["gauge_id", "suite", "problem", "detail"]


@dataclass(frozen=True)
class Judgement:
    problems: pd.DataFrame
    data_docs: dict[str, str]


def judge(statistics: pd.DataFrame, region: str) -> Judgement:
    """Each gauge's problems, and a page of Data Docs for each suite."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    batch = (
        context.data_sources.add_pandas(region)
        .add_dataframe_asset("gauge statistics")
        .add_batch_definition_whole_dataframe("all gauges")
        # Data Docs put a cell into their page as it is.
        .get_batch({"dataframe": statistics.rename(html.escape).reset_index(names="gauge_id")})
    )
    result_format = {"result_format": "COMPLETE", "unexpected_index_column_names": ["gauge_id"]}

    problems, pages = [], {}
    for name in SUITES:
        rules = {rule.statistic: rule for rule in RULES if rule.suite == name}
        suite = gx.ExpectationSuite(name, [_expectation(rule) for rule in rules.values()])
        outcome = batch.validate(suite, result_format=result_format)
        for result in outcome.results:
            assert result.expectation_config, result.exception_info
            rule = rules[result.expectation_config.kwargs["column"]]
            problems += [
                (
                    html.unescape(odd["gauge_id"]),
                    name,
                    rule.problem,
                    rule.detail.format(odd[rule.statistic]),
                )
                for odd in result.result["unexpected_index_list"]
            ]
        pages[name] = _offline_page(outcome)
    return Judgement(pd.DataFrame(sorted(problems), columns=PROBLEM_COLUMNS, dtype="str"), pages)


def _expectation(rule: Rule) -> Any:
    from great_expectations.expectations import ExpectColumnValuesToBeBetween

    return ExpectColumnValuesToBeBetween(
        column=rule.statistic,
        max_value=rule.highest,
        description=f"{rule.statistic} is at most {rule.highest:g}, or else: {rule.problem}.",
    )


def _offline_page(outcome: Any) -> str:
    """Data Docs load scripts, styles and a logo from the web. Ours carry one style sheet."""
    from great_expectations.render.renderer import ValidationResultsPageRenderer
    from great_expectations.render.view import DefaultJinjaPageView

    page: str = DefaultJinjaPageView().render(ValidationResultsPageRenderer().render(outcome))
    page = re.sub(r"(?s)<(script|style)\b.*?</\1>|<(link|img)\b[^>]*>", "", page)
    # Links to pages of a whole site, and controls that need the scripts, would lead nowhere.
    page = re.sub(r'\s(href|onclick)="[^"]*"', "", page)
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    style = files(__package__).joinpath("data_docs.css").read_text()
    head = f'<meta http-equiv="Content-Security-Policy" content="{policy}"><style>{style}</style>'
    return page.replace("<head>", f"<head>{head}", 1)
