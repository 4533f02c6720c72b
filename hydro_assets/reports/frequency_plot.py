"""A gauge's flood-frequency curve and its annual peaks, on log-probability paper."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from hydro_assets.units import unit_factor

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CURVE_COLOUR = "#1f5fa8"
_CHANCE_TICKS_PERCENT = np.array([99.5, 98, 90, 75, 50, 20, 10, 4, 2, 1, 0.5, 0.2, 0.1])
_PERIOD_TICKS_YEARS = np.array([2, 5, 10, 25, 50, 100, 200, 500, 1500])


def frequency_figure(
    gauge: pd.Series[Any], quantiles: pd.DataFrame, positions: pd.DataFrame
) -> Figure:
    """From one gauge's row of statistics, and its rows of quantiles and plotting positions."""
    from matplotlib.figure import Figure

    unit, per_cfs = gauge["given_unit"], unit_factor("cfs", gauge["given_unit"])
    quantiles, positions = (
        each.assign(**{end: each[f"{end}_cfs"] * per_cfs for end in ("flow", "lower", "upper")})
        for each in (quantiles, positions)
    )
    figure = Figure(figsize=(8.5, 5.5), dpi=130, layout="constrained")
    axes = figure.add_subplot(yscale="log")
    # The curve is not fitted to the low outliers, so it stops at their threshold.
    threshold = gauge["low_outlier_threshold"] * per_cfs
    curve = quantiles[quantiles["flow"].shift(-1, fill_value=np.inf) > threshold]
    deviates = -ndtri(curve["aep"])
    axes.plot(deviates, curve["flow"], color=_CURVE_COLOUR, label="Log-Pearson III")
    limits_label = f"{100 * gauge['confidence']:g}% confidence interval"
    axes.fill_between(
        deviates,
        curve["lower"],
        curve["upper"],
        color=_CURVE_COLOUR,
        alpha=0.15,
        linewidth=0,
        label=limits_label,
    )
    if threshold:
        label = f"Low-outlier threshold, {threshold:,.6g} {unit}"
        axes.axhline(threshold, color="grey", linestyle=":", linewidth=1, label=label)
    is_drawn = positions["aep"].notna() & (positions["flow"] > 0)
    _draw_peaks(axes, positions[is_drawn])
    _label(axes, gauge, undrawn_count=int((~is_drawn).sum()))
    return figure


def _draw_peaks(axes: Axes, peaks: pd.DataFrame) -> None:
    is_range = peaks["lower"] < peaks["upper"]
    kinds = np.select(
        [peaks["is_low_outlier"], np.isinf(peaks["upper"]), is_range, peaks["is_historic"]],
        ["Low outlier", "Greater than shown", "Known within a range", "Historic peak"],
        "Gauged peak",
    )
    for kind, marker, edge, face in (
        ("Gauged peak", "o", "black", "black"),
        ("Historic peak", "D", "#c2571a", "#c2571a"),
        ("Known within a range", "_", "#c2571a", "none"),
        ("Greater than shown", "^", "black", "white"),
        ("Low outlier", "o", "grey", "white"),
    ):
        if len(rows := peaks[kinds == kind]):
            deviates = -ndtri(rows["aep"])
            axes.plot(deviates, rows["flow"], marker, ms=4, mec=edge, mfc=face, label=kind)
            axes.vlines(deviates, rows["lower"], rows["upper"], edge, linewidth=1)


def _label(axes: Axes, gauge: pd.Series[Any], undrawn_count: int) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    bottom, top = axes.get_ylim()
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if top / bottom < 1e4 else (1,)))
    axes.yaxis.set_major_formatter("{x:,.10g}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    measure = "largest daily mean" if gauge["is_daily_mean"] else "peak"
    axes.set_ylabel(f"Annual {measure} ({gauge['given_unit']})")
    ticks = _CHANCE_TICKS_PERCENT
    axes.set_xticks(-ndtri(ticks / 100), [f"{percent:g}" for percent in ticks])
    axes.set_xlabel("Annual exceedance probability (%)")
    periods = axes.secondary_xaxis("top")
    periods.set_xticks(
        -ndtri(1 / _PERIOD_TICKS_YEARS), [f"{each:,}" for each in _PERIOD_TICKS_YEARS]
    )
    periods.set_xlabel("Return period (years)")
    axes.set_title(f"{gauge['gauge_id']}  {gauge['name']}", loc="left", parse_math=False)
    axes.grid(color="0.9")
    axes.set_axisbelow(True)
    axes.legend(loc="upper left", frameon=False, fontsize=9)
    remark = f"Bulletin 17C, {gauge['skew_option']} skew {gauge['skew_used']:.3f}"
    if undrawn_count:
        remark += f"\nZero or “less than” peaks, not drawn: {undrawn_count}"
    axes.text(0.99, 0.02, remark, transform=axes.transAxes, ha="right", fontsize=9, color="0.3")
