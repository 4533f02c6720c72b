"""NWM flow by issue time and steps ahead, from a retrospective run or from issued forecasts."""

import numpy as np
import pandas as pd

from hydro_assets.leads.problem import ahead
from hydro_assets.leads.record import Values


def retrospective_ahead(flow: pd.Series[float], longest_lead: int) -> Values:
    return ahead(flow.to_numpy(float), range(longest_lead + 1))


def issued_ahead(
    issued: pd.DataFrame, past: pd.Series[float], step_hours: int, longest_lead: int
) -> Values:
    """The flow at the issue time itself is from the latest issue to reach it, or else from `past`."""
    step = pd.Timedelta(hours=step_hours)
    table = np.full((len(past), longest_lead + 1), np.nan, np.float32)
    # A forecast issued within a step is known at its end.
    issue_times = issued["issue_time"].dt.ceil(step)
    rows = past.index.get_indexer(pd.Index(issue_times))
    leads = ((issued["valid_time"] - issue_times) / step).to_numpy()
    fits = (rows >= 0) & (leads >= 0) & (leads <= longest_lead) & (leads % 1 == 0)
    table[rows[fits], leads[fits].astype(int)] = issued["value"].to_numpy()[fits]
    latest = (
        issued[leads >= 0]
        .sort_values("issue_time", kind="stable")
        .groupby("valid_time")["value"]
        .last()
    )
    table[:, 0] = latest.reindex(past.index).fillna(past)
    return table
