"""The asset that shows the latest daily forecast."""

from hydro_assets.defs.assets.conditions import (
    CONDITIONS_CODE,
    FLOODS,
    audit_page,
    known_floods,
    recent_skill,
)
from hydro_assets.defs.build import Build, water_year_of
from hydro_assets.defs.step import Grain, Inputs, step
from hydro_assets.downloads.mirror import fingerprint
from hydro_assets.errors import HydroError
from hydro_assets.project.settings import Region
from hydro_assets.reports.conditions import (
    Conditions,
    render_conditions,
    threshold_warnings,
)
from hydro_assets.sources.gauge_ids import match_gauges
from hydro_assets.store import record
from hydro_assets.store.content import Attachment
from hydro_assets.store.record import FORECASTS
from hydro_assets.store.store import Draft, Store
from hydro_assets.units import M3_PER_FT3


def _recent_flow(_: Store, __: Region, inputs: Inputs) -> Inputs:
    year = record.issue_time(inputs[FORECASTS][0]).year if inputs.get(FORECASTS) else 0
    return {
        **inputs,
        "raw_gauges": [
            each for each in inputs.get("raw_gauges", []) if abs(water_year_of(each) - year) <= 1
        ],
    }


def _thresholds_m3s(build: Build, gauge_ids: list[str]) -> tuple[dict[str, float], list[str]]:
    """A mistyped gauge is named, and silences no other's warning."""
    thresholds, faults = {}, []
    for table, factor in (
        (build.region.thresholds_cfs, M3_PER_FT3),
        (build.region.thresholds_m3s, 1),
    ):
        for typed, flow in table.items():
            try:
                thresholds[match_gauges([typed], gauge_ids, "")[0]] = flow * factor
            except HydroError:
                faults.append(
                    f"The threshold for '{typed}' matches no one gauge. Correct it in hydro.toml."
                )
    return thresholds, faults


@step(
    Grain.REGION,
    "forecasting",
    kinds=("html",),
    inputs=dict.fromkeys((FORECASTS, "raw_gauges", "catchment_attributes", FLOODS)),
    narrow=_recent_flow,
    settings=("simulated", "flow_unit", "thresholds_cfs", "thresholds_m3s", "alert_probability"),
    code=CONDITIONS_CODE,
    serves=True,
    alerts="threshold",
)
def conditions(build: Build) -> Draft:
    """One page of the latest forecast: a map, each gauge's fan, and how earlier ones have done."""
    store, name, [latest] = build.store, build.partition.region, build.inputs[FORECASTS]
    recent, verified = recent_skill(store, latest, build.inputs["raw_gauges"])
    attributes, settings = build.by_gauge("catchment_attributes"), build.project.settings.forecast
    rows = store.table([latest], part="^forecast_details").assign(
        value=store.table([latest], part="^forecasts")["value"]
    )
    issue_day = record.issue_time(latest)
    thresholds_m3s, threshold_faults = _thresholds_m3s(build, list(attributes.index))
    shown = Conditions(
        region=name,
        simulated=build.region.simulated,
        flow_unit=settings.flow_unit,
        forecast=latest,
        recent=recent,
        rows=rows,
        attributes=attributes,
        observations=store.table(build.inputs["raw_gauges"]).query(
            "time <= @issue_day", local_dict={"issue_day": issue_day}
        ),
        verified=verified,
        thresholds_m3s=thresholds_m3s,
        threshold_faults=threshold_faults,
        alert_probability=settings.alert_probability,
        floods=known_floods(build, list(attributes.index)),
    )
    mark = fingerprint(record.id_of(latest), verified.to_csv(), thresholds_m3s, repr(shown.floods))
    return Draft(
        [
            (f"reports/{name}-conditions.html", Attachment(render_conditions(shown).encode())),
            audit_page(store, latest, shown.simulated),
            ("shown.txt", mark.encode()),
        ],
        {"forecast_id": record.id_of(latest)},
        threshold_warnings(shown) + threshold_faults,
    )
