"""Assets that fit each gauge, and choose those that the regional models learn from."""

from dataclasses import replace

import numpy as np

from hydro_assets.defs.assets.floods.shared import (
    files_of,
    flood_step,
    stored_catchments,
    stored_fit,
    stored_records,
)
from hydro_assets.defs.build import Build
from hydro_assets.errors import counted, listed
from hydro_assets.quality.catchment_columns import KOPPEN, NAME, OUTLET
from hydro_assets.store.content import with_integers
from hydro_assets.store.store import Draft

BULLETIN_17C = "bulletin_17c"
_SCREEN = ("fewest_years", "least_fit_correlation", "widest_limits", "use_regulated", "use_urban")


@flood_step(
    inputs=dict.fromkeys(("flood_peaks", "flood_descriptors")),
    source=files_of("skew_grid"),
    settings=("regional_skew", "skew_se", "confidence"),
    code=("floods.at_site", "sources"),
)
def flood_fits(build: Build) -> Draft:
    """Bulletin 17C at each gauge: moments, low outliers, quantiles and plotting positions."""
    from hydro_assets.floods.at_site import fit_gauges

    place, records = build.place, stored_records(build)
    gauges = records.gauges.set_index("gauge_id")
    gauges[NAME] = gauges[NAME].mask(gauges[NAME] == "")
    described = stored_catchments(build).filter([NAME, *OUTLET])
    gauges = gauges.fillna(described).fillna({NAME: ""}).reset_index()
    grid = build.project.path(place.skew_grid) if place.skew_grid else None
    fit = fit_gauges(
        replace(records, gauges=gauges), place.regional_skew, place.skew_se, grid, place.confidence
    )
    statistics = fit.statistics
    notes = [
        f"No fit at {listed(rows['gauge_id'])}: {str(reason).replace('_', ' ')}."
        for reason, rows in statistics[statistics["reason"] != ""].groupby("reason")
    ]
    fitted = statistics[statistics["reason"] == ""]
    if count := int((fitted["skew_option"] == "station").sum()):
        notes.append(f"Station skew is used at {counted(count, 'gauge')}, with no regional skew.")
    if count := int(fitted["is_daily_mean"].sum()):
        notes.append(
            f"The maxima of {counted(count, 'gauge')} are daily means. Floods estimated from them "
            "lie below instantaneous peaks."
        )
    return Draft(vars(fit).items(), {"gauges fitted": len(fitted)}, notes)


@flood_step(inputs={"flood_fits": None}, schema="flood_quantiles", table="flood_quantiles")
def at_site_quantiles(build: Build) -> Draft:
    """Each gauge's floods by Bulletin 17C, with confidence limits."""
    fit = stored_fit(build)
    gauges = fit.statistics.set_index("gauge_id").loc[fit.quantiles["gauge_id"]]
    rows = fit.quantiles.assign(
        model=BULLETIN_17C,
        catchment_id=fit.quantiles["gauge_id"],
        outside_range=False,
        caution=np.select([gauges["is_regulated"], gauges["is_urban"]], ["regulated", "urban"], ""),
        is_daily_mean=gauges["is_daily_mean"].to_numpy(),
    )
    columns = [
        *("model", "catchment_id", "return_period_years", "flow_cfs", "lower_cfs", "upper_cfs"),
        *("outside_range", "caution", "is_daily_mean"),
    ]
    return Draft([("quantiles", build.labelled(rows[columns]))] if len(rows) else [])


@flood_step(
    inputs=dict.fromkeys(("flood_fits", "flood_descriptors")),
    settings=_SCREEN,
    code=("floods.screening",),
    table="flood_gauges",
)
def flood_screening(build: Build) -> Draft:
    """Each gauge's fit, and whether the regional models may learn from it."""
    from hydro_assets.floods.screening import Screen, screened

    fit, catchments = stored_fit(build), stored_catchments(build)
    screen = Screen(**{key: getattr(build.place, key) for key in _SCREEN})
    rows = fit.statistics.merge(screened(fit, catchments, screen), on="gauge_id")
    rows[KOPPEN] = rows["gauge_id"].map(catchments[KOPPEN]).fillna("").astype("str")
    rows = with_integers(rows, "first_year", "last_year", "low_outliers")
    reasons = rows.loc[~rows["is_used"], "left_out_for"].value_counts()
    counts = ", ".join(f"{reason} ({count})" for reason, count in reasons.items())
    notes = [f"Left out of regional training: {counts}. The table flood_gauges names them."]
    summary = {"gauges used": int(rows["is_used"].sum())}
    return Draft([("gauges", build.labelled(rows))], dict(summary), notes if counts else [])
