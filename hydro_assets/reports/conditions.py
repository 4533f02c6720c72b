"""The conditions page, and a forecast's audit page. They are made daily, so they are kept small."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hydro_assets.catchments.runoff import flow_in, runoff_mm_per_day
from hydro_assets.reports.basemap import outlines
from hydro_assets.reports.flood_marks import FloodMarks
from hydro_assets.reports.lineage import lineage_tree, provisional_lines
from hydro_assets.reports.pages import render
from hydro_assets.store import record
from hydro_assets.store.audit import Audit
from hydro_assets.store.manifest import Manifest
from hydro_assets.units import M3_PER_FT3

_PAST_DAYS = 30
# Persistence is exact on a flat recession, and nothing can be a share of that.
_ROUNDING_MM = 1e-5
_NORMAL = [f"normal_q{level}" for level in (10, 25, 50, 75, 90)]
_CURVES = ["value", "q05", "q25", "q75", "q95", *_NORMAL]


@dataclass(frozen=True)
class Conditions:
    """`rows` is the latest forecast's details with its `value`; `verified` is `verified_skill`."""

    region: str
    simulated: bool
    flow_unit: str
    forecast: Manifest
    recent: Sequence[Manifest]
    rows: pd.DataFrame
    attributes: pd.DataFrame
    observations: pd.DataFrame
    verified: pd.DataFrame
    thresholds_m3s: Mapping[str, float]
    threshold_faults: list[str]
    alert_probability: float
    floods: Mapping[str, FloodMarks]


def chances(shown: Conditions) -> pd.DataFrame:
    """For each gauge with a threshold, the day that is likeliest to pass it, and that chance."""
    rows = shown.rows[shown.rows["gauge_id"].isin(list(shown.thresholds_m3s))]
    quantiles = rows.filter(regex=r"^q\d\d$")
    levels = np.array([int(name[1:]) / 100 for name in quantiles.columns])
    quantiles_m3s = flow_in("m3/s", quantiles.to_numpy(float), rows[["area_km2"]].to_numpy())
    chance = [
        1 - np.interp(shown.thresholds_m3s[gauge_id], flows, levels, left=0.05, right=1)
        for gauge_id, flows in zip(rows["gauge_id"], quantiles_m3s, strict=True)
    ]
    by_day = rows[["gauge_id", "valid_time"]].assign(chance=np.round(chance, 2))
    return (
        by_day.sort_values("chance", ascending=False, kind="stable")
        .drop_duplicates("gauge_id")
        .set_index("gauge_id")
    )


def threshold_warnings(shown: Conditions) -> list[str]:
    likely = chances(shown).query("chance >= @least", local_dict={"least": shown.alert_probability})
    per_m3s = flow_in(shown.flow_unit, 1.0, 86.4)
    return [
        f"Gauge {gauge_id} is likely to pass its threshold of "
        f"{shown.thresholds_m3s[str(gauge_id)] * per_m3s:,.6g} "
        f"{shown.flow_unit} on {row['valid_time']:%Y-%m-%d} (chance {row['chance']:.0%})."
        for gauge_id, row in likely.sort_index().iterrows()
    ]


def render_conditions(shown: Conditions) -> str:
    ratios = shown.verified.assign(
        **{
            name: shown.verified["rmse"]
            / shown.verified[f"{name}_rmse"].where(lambda rmse: rmse > _ROUNDING_MM)
            for name in ("persistence", "climatology")
        }
    )
    by_lead = ratios.groupby("lead_hours").agg(
        {"n": "max", "persistence": "median", "climatology": "median", "coverage_90": "mean"}
    )
    return render(
        "conditions.html",
        simulated=shown.simulated,
        shown=shown,
        warnings=threshold_warnings(shown),
        by_lead=by_lead,
        data=_page_data(shown),
    )


def _page_data(shown: Conditions) -> dict[str, Any]:
    issue_day = record.issue_time(shown.forecast)
    area_km2, likeliest = (
        shown.rows.groupby("gauge_id")["area_km2"].first(),
        chances(shown)["chance"],
    )
    past_mm = runoff_mm_per_day(
        shown.observations, area_km2, pd.date_range(end=issue_day, periods=_PAST_DAYS, unit="us")
    )
    places = shown.attributes.reindex(area_km2.index)[["name", "longitude_deg", "latitude_deg"]]
    last_days = shown.observations.groupby("gauge_id")["time"].max().dt.strftime("%Y-%m-%d")
    gauges = json.loads(
        places.assign(lastDay=last_days, chance=likeliest).reset_index().to_json(orient="records")
    )
    for gauge, (gauge_id, rows) in zip(gauges, shown.rows.groupby("gauge_id"), strict=True):
        curves = {"past": past_mm.loc[str(gauge_id)], **{name: rows[name] for name in _CURVES}}
        for name, flow_mm in curves.items():
            flows = flow_in("m3/s", flow_mm.to_numpy(float), area_km2[str(gauge_id)])
            gauge[name] = [None if np.isnan(each) else float(f"{each:.4g}") for each in flows]
        gauge |= {
            "subgroup": rows["subgroup"].iloc[0],
            "threshold": shown.thresholds_m3s.get(str(gauge_id)),
            "floods": vars(marks) if (marks := shown.floods.get(str(gauge_id))) else None,
        }
    placed = places.dropna(subset=["longitude_deg", "latitude_deg"])
    return {
        "issueDay": str(issue_day.date()),
        "gauges": gauges,
        "cfsPerM3s": 1 / M3_PER_FT3,
        "alertChance": shown.alert_probability,
        "outlines": outlines(
            placed["longitude_deg"].tolist(), placed["latitude_deg"].tolist(), margin_deg=10
        ),
    }


def render_audit(audit: Audit, provisional: pd.DataFrame, simulated: bool) -> str:
    lines = [lineage_tree(audit), "", *provisional_lines(provisional)]
    return render("audit.html", forecast=audit.root, text="\n".join(lines), simulated=simulated)
