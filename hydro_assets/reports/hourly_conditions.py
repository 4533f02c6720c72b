"""The page of a site's latest forecast. One is made every hour, so it is small: an SVG, no script."""

import io
from dataclasses import dataclass

import pandas as pd

from hydro_assets.reports.flood_marks import FloodMarks
from hydro_assets.reports.pages import render
from hydro_assets.store.manifest import Manifest
from hydro_assets.units import m3_per_s_in

CHANCE = "chance_above_flood_stage"
_FLOOD_DASHES = (":", "--", "-")


@dataclass(frozen=True)
class SiteConditions:
    """`rows` are the forecast's, with its details. `verified` is `verified_skill`."""

    region: str
    simulated: bool
    forecast: Manifest
    rows: pd.DataFrame
    observed: pd.Series[float]
    verified: pd.DataFrame
    flood_stage: float | None
    alert_probability: float
    floods: FloodMarks | None = None

    @property
    def flood_peaks(self) -> dict[int, float]:
        """By return period, in the site's unit. There are none if that is no known unit of flow."""
        m3s = m3_per_s_in(self.rows["unit"].iloc[0])
        if not (self.floods and m3s):
            return {}
        return {years: peak / m3s for years, peak in self.floods.peaks_m3s.items()}

    @property
    def warnings(self) -> list[str]:
        if CHANCE not in self.rows or self.rows[CHANCE].max() < self.alert_probability:
            return []
        row = self.rows.iloc[self.rows[CHANCE].argmax()]
        level = f"{self.flood_stage:g} {row['unit']}".strip()
        return [
            f"{row['gauge_id']} is likely to be above its flood stage of {level} at "
            f"{row['valid_time']:%Y-%m-%d %H:%M} UTC (chance {row[CHANCE]:.0%})."
        ]


def render_site_conditions(shown: SiteConditions) -> str:
    return render(
        "hourly_conditions.html",
        simulated=shown.simulated,
        shown=shown,
        fan=_fan_svg(shown),
        chance=CHANCE,
    )


def _fan_svg(shown: SiteConditions) -> str:
    import matplotlib as mpl
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
    from matplotlib.figure import Figure

    rows, first = shown.rows, shown.rows.iloc[0]
    reach = max(rows["valid_time"].max() - first["issue_time"], pd.Timedelta(days=2))
    past = shown.observed.loc[first["issue_time"] - 2 * reach :]
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "0", "text.parse_math": False}):
        figure = Figure(figsize=(11, 4), layout="constrained")
        axes = figure.subplots()
        axes.plot(past.index, past, color="#1d2733", label="observed")
        for low, high, share in (("q05", "q95", 90), ("q25", "q75", 50)):
            axes.fill_between(
                rows["valid_time"],
                rows[low],
                rows[high],
                color="#0b62a4",
                alpha=1.1 - share / 95,
                lw=0,
                label=f"{share}% band",
            )
        axes.plot(
            rows["valid_time"], rows["value"], "o-", color="#0b62a4", ms=4, label=first["kind"]
        )
        if "nwm" in rows and rows["nwm"].max() < 10 * rows["q95"].max():
            axes.plot(rows["valid_time"], rows["nwm"], "--", color="#e08a00", label="raw NWM")
        if shown.flood_stage is not None:
            axes.axhline(shown.flood_stage, color="#c2331a", ls=":", label="flood stage")
        # A flood far above the flow would flatten the plot, and is left off it.
        highest = 3 * axes.get_ylim()[1]
        for (years, peak), dashes in zip(shown.flood_peaks.items(), _FLOOD_DASHES, strict=False):
            if peak < highest:
                label = f"{years}-year instantaneous peak"
                axes.axhline(peak, color="#7b3294", ls=dashes, lw=1, label=label)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))
        axes.set(xlabel="UTC", ylabel=first["unit"], title="Simulated data" * shown.simulated)
        axes.grid(color="#dde3ea")
        figure.legend(loc="outside upper left", ncols=5, frameon=False)
        figure.savefig(text := io.StringIO(), format="svg", metadata={"Date": None})
    return text.getvalue()[text.getvalue().index("<svg") :]
