"""`hydro flood`: Bulletin 17C on a peak file, as a table to read, as JSON or as a plot."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click
import pandas as pd

from hydro_assets.errors import HydroError, counted
from hydro_assets.floods.at_site import RETURN_PERIODS_YEARS, FloodFrequency, flood_frequency
from hydro_assets.floods.at_site.curves import PEAKFQ_AEPS
from hydro_assets.units import M3_PER_FT3, unit_factor

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_SKEW_SOURCES = {"option": "as given", "psf": "from the .psf", "grid": "from the grid"}
_JSON_QUANTILES = ["aep", "return_period_years", "flow_cfs", "lower_cfs", "upper_cfs"]


def tell_floods(
    file: Path,
    regional_skew: float | None,
    skew_se: float | None,
    skew_grid: Path | None,
    confidence: float | None,
    plot: Path | None,
    as_json: bool,
    weighting: str | None,
) -> None:
    if plot and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise HydroError(f"--plot {plot} must end in {', '.join(_PLOT_SUFFIXES)}.")
    periods = [*RETURN_PERIODS_YEARS, *(1 / PEAKFQ_AEPS if plot else [])]
    fit = flood_frequency(file, regional_skew, skew_se, skew_grid, confidence, weighting, periods)
    unfitted = fit.statistics[fit.statistics["reason"] != ""]
    refusals = [
        _printable(f"{file}, gauge {gauge['gauge_id']}: no fit ({gauge['reason']}). ")
        + " ".join([gauge["explanation"], *_notes(gauge)])
        for _, gauge in unfitted.iterrows()
    ]
    if len(unfitted) == len(fit.statistics):
        raise HydroError("\n".join(refusals))

    shown = fit.quantiles[fit.quantiles["return_period_years"].isin(RETURN_PERIODS_YEARS)]
    quantiles = dict(list(shown.groupby("gauge_id")))
    if as_json:
        entries = [
            _entry(gauge, quantiles.get(gauge["gauge_id"], shown[:0]))
            for _, gauge in fit.statistics.iterrows()
        ]
        click.echo(json.dumps(entries, indent=2))
    else:
        blocks = [
            "\n".join(map(_printable, _lines(gauge, quantiles[gauge["gauge_id"]])))
            for _, gauge in fit.statistics.drop(unfitted.index).iterrows()
        ]
        click.echo("\n\n".join(blocks))
    for refusal in refusals:
        click.echo(refusal, err=True)
    if plot:
        _save_plots(fit, plot)


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _notes(gauge: pd.Series[Any]) -> list[str]:
    return list(map(_printable, gauge["notes"].splitlines()))


def _entry(gauge: pd.Series[Any], quantiles: pd.DataFrame) -> dict[str, Any]:
    facts = {
        str(name): None if pd.isna(fact) or fact == "" else fact for name, fact in gauge.items()
    }
    for name in ("first_year", "last_year", "low_outliers"):
        facts[name] = None if pd.isna(gauge[name]) else int(gauge[name])
    table = quantiles[_JSON_QUANTILES]
    if gauge["given_unit"] == "m3/s":
        ends = ("flow", "lower", "upper")
        table = table.assign(**{f"{end}_m3s": table[f"{end}_cfs"] * M3_PER_FT3 for end in ends})
    rows = table.to_dict("records")
    return {**facts, "notes": _notes(gauge), "quantiles": rows}


def _lines(gauge: pd.Series[Any], quantiles: pd.DataFrame) -> Iterator[str]:
    yield f"{gauge['gauge_id']}  {gauge['name']}".strip()
    record = [counted(gauge["gauged_peaks"], "gauged peak")]
    for count, words in (
        (gauge["zero_peaks"], "of them zero"),
        (gauge["historic_peaks"], "historic"),
        (gauge["years"] - gauge["gauged_peaks"] - gauge["historic_peaks"], "under a threshold"),
    ):
        record += [f"{count:,} {words}"] if count else []
    yield f"  Record        {gauge['first_year']:.0f} to {gauge['last_year']:.0f}: {', '.join(record)}"
    unit, per_cfs = gauge["given_unit"], unit_factor("cfs", gauge["given_unit"])
    threshold = gauge["low_outlier_threshold"] * per_cfs
    log_mean = gauge["mean"] + math.log10(per_cfs)
    outliers = f"{gauge['low_outliers']:.0f} below {_flow(threshold)} {unit}"
    yield f"  Low outliers  {outliers if gauge['low_outliers'] else 'none'}"
    yield f"  Log10 of {unit:4} mean {log_mean:.4f}, standard deviation {gauge['std']:.4f}"
    yield f"  Skew          {gauge['skew_used']:.3f}, {_skew_text(gauge)}"
    yield from (f"  Note          {note}" for note in _notes(gauge))

    tail_percent = 50 * (1 - gauge["confidence"])
    layout = "  {:>13}  {:>13}  {:>11}  {:>12}  {:>12}".format
    limits = (f"{tail_percent:g}% limit", f"{100 - tail_percent:g}% limit")
    yield ""
    yield layout("Return period", "Annual chance", f"Flow ({unit})", *limits)
    for aep, years, *flows_cfs in quantiles[_JSON_QUANTILES].to_numpy():
        flows = (_flow(each * per_cfs) for each in flows_cfs)
        yield layout(f"{years:,.0f} years", f"{100 * aep:.3g}%", *flows)


def _skew_text(gauge: pd.Series[Any]) -> str:
    if gauge["skew_option"] == "station":
        return "the station skew alone: no regional skew is used"
    station, source = f"{gauge['station_skew']:.3f}", _SKEW_SOURCES[gauge["skew_source"]]
    if gauge["skew_option"] == "regional":
        return f"the regional skew alone, {source}; the station's is {station}"
    regional = f"{gauge['regional_skew']:.3f} ± {gauge['skew_se']:g} {source}"
    return f"weighted: station {station}, regional {regional}"


def _flow(flow: float) -> str:
    """To four figures, as PeakFQ prints it."""
    return f"{float(f'{flow:.4g}'):,.12g}"


def _save_plots(fit: FloodFrequency, path: Path) -> None:
    """Several gauges get a file each, named after them."""
    from hydro_assets.reports.frequency_plot import frequency_figure

    curves, peaks = fit.quantiles.groupby("gauge_id"), fit.positions.groupby("gauge_id")
    for _, gauge in fit.statistics.query("reason == ''").iterrows():
        gauge_id = gauge["gauge_id"]
        figure = frequency_figure(gauge, curves.get_group(gauge_id), peaks.get_group(gauge_id))
        own_path = path.with_stem(f"{path.stem}-{quote(gauge_id, safe=' ')}")
        target = path if len(fit.statistics) == 1 else own_path
        figure.savefig(target)
        click.echo(f"Wrote {target}", err=True)
