"""How these assets are declared, and how they read a site's record from the store."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hydro_assets.correction import nwm
from hydro_assets.correction import problem as correction
from hydro_assets.defs.build import Build
from hydro_assets.defs.sites import stored_series
from hydro_assets.defs.step import Grain, Inputs, Step, WaterYears, step
from hydro_assets.errors import HydroError
from hydro_assets.leads import scoring
from hydro_assets.leads.record import Record, Rows, on_grid
from hydro_assets.project.hourly_settings import HourlySite
from hydro_assets.project.sections import Product
from hydro_assets.stage import problem as stage
from hydro_assets.store.manifest import Manifest
from hydro_assets.store.store import Draft, Store

if TYPE_CHECKING:
    from hydro_assets.leads.model import Modes, SiteModel

ISSUED = "correction_nwm_forecasts"
MODES: Mapping[str, Modes] = {"stage": stage.MODES, "correction": correction.MODES}


def declare(
    product: Product,
    role: str,
    make: Callable[[Build], Draft],
    grain: Grain = Grain.REGION,
    **fields: Any,
) -> Step:
    """The asset PRODUCT_ROLE."""
    return replace(step(grain, product, product=product, **fields)(make), name=f"{product}_{role}")


def series_inputs(
    product: Product, years: WaterYears | None = None
) -> dict[str, WaterYears | None]:
    return dict.fromkeys([f"{product}_observations", *[ISSUED] * (product == "correction")], years)


def fitting_years(site: HourlySite) -> list[int]:
    return [*site.train.water_years, *site.validation.water_years]


def record_settings(product: Product) -> tuple[str, ...]:
    return (
        "target",
        "inputs",
        "unit",
        "step_hours",
        "delay_hours",
        *["nwm"] * (product == "correction"),
    )


def fitting_settings(product: Product) -> tuple[str, ...]:
    return *record_settings(product), "leads_hours", "train", "validate", "preset", "seed"


def model_code(product: Product) -> tuple[str, ...]:
    own = ("stage.problem",) if product == "stage" else ("correction.problem", "correction.nwm")
    return "leads", "learning", "defs.sites", "defs.assets.hourly.shared", *own


class Sources:
    """A site's stored series and issued forecasts. `settings` hold its `record_settings`."""

    def __init__(
        self, store: Store, inputs: Inputs, product: Product, settings: Mapping[str, Any]
    ) -> None:
        self.step_hours = int(settings["step_hours"])
        self.target = str(settings["target"])
        self._nwm = settings.get("nwm")
        self._is_correction, self._delays = product == "correction", settings["delay_hours"]
        self._names = list(dict.fromkeys([self.target, *settings["inputs"]]))
        if not (manifests := inputs.get(f"{product}_observations")):
            raise HydroError(f"There is no reading of {self.target} in these years.")
        self.series = stored_series(store, manifests, [*self._names, *filter(None, [self._nwm])])
        self.issued = store.table(inputs[ISSUED]) if inputs.get(ISSUED) else None

    @classmethod
    def of(cls, build: Build) -> Sources:
        site = build.place
        settings = {name: getattr(site, name) for name in record_settings(site.product)}
        return cls(build.store, build.inputs, site.product, settings)

    @property
    def retrospective(self) -> pd.Series[float]:
        return (
            self.series[str(self._nwm)].dropna() if self._nwm else self.series[self.target].iloc[:0]
        )

    def forget_after(self, time: pd.Timestamp) -> None:
        """But for the retrospective run, which a hindcast is given."""
        self.series.loc[self.series.index > time, self._names] = np.nan
        if self.issued is not None:
            self.issued = self.issued[self.issued["issue_time"] <= time]

    def record(
        self, longest_lead: int, is_issued: bool, until: pd.Timestamp | None = None
    ) -> Record:
        grid = on_grid(self.series, self.step_hours, until)
        for name, hours in self._delays.items():
            grid[name] = grid[name].shift(-(-hours // self.step_hours))
        if not self._is_correction:
            return Record(grid[self._names], self.step_hours)
        past = grid[self._nwm] if self._nwm else pd.Series(float("nan"), grid.index)
        if is_issued and self.issued is not None:
            ahead = nwm.issued_ahead(self.issued, past, self.step_hours, longest_lead)
        else:
            ahead = nwm.retrospective_ahead(past, longest_lead)
        return Record(grid[self._names], self.step_hours, ahead, is_issued)


def fitting_record(build: Build) -> Record:
    """The training and validation periods alone. Issued forecasts win if they cover half as much."""
    site, sources = build.place, Sources.of(build)

    def training_days(times: pd.Series[pd.Timestamp]) -> int:
        days = times[times.dt.date.between(site.train.first, site.train.last)]
        return days.dt.date.nunique()

    issued_days = (
        0
        if sources.issued is None
        else training_days(sources.issued["issue_time"].drop_duplicates())
    )
    is_issued = 2 * issued_days > training_days(sources.retrospective.index.to_series())
    record = sources.record(max(site.leads), is_issued)
    return record.only(record.within(site.train, site.validation))


def load_model(store: Store, inputs: Inputs, product: Product) -> SiteModel:
    from hydro_assets.leads.model import SiteModel

    return SiteModel.from_files(store.files(inputs[f"{product}_model"][0], r"^(design|selected)"))


def years_to_last_period(site: HourlySite) -> range:
    """A datum jump stays in all that follows it, so a record is read from its start."""
    return range(
        site.first_water_year, max(each.water_years.stop for each in vars(site.split).values())
    )


def scoring_settings(product: Product) -> tuple[str, ...]:
    return *record_settings(product), "leads_hours", "train", "validate", "test"


def kind_of(product: Product, is_issued: bool) -> str:
    return "forecast" if product == "stage" or is_issued else "hindcast"


def scored_periods(
    build: Build, is_issued: bool
) -> Iterator[tuple[str, Record, Rows, dict[str, str]]]:
    """Each period's name, the record that it may see, its issue times, and its labels."""
    site = build.place
    whole = Sources.of(build).record(max(site.leads), is_issued)
    for name, period in site.split.scored.items():
        record = whole if name == "test" else whole.only(~whole.within(site.test))
        labels = {"region": build.partition.region, "product": site.product, "period": name}
        yield (
            name,
            record,
            np.flatnonzero(record.within(period)),
            labels | {"kind": kind_of(site.product, is_issued)},
        )


def observed(build: Build) -> pd.Series[float]:
    """The target's readings on the grid. None is filled."""
    site = build.place
    series = stored_series(build.store, build.inputs[f"{site.product}_observations"], [site.target])
    return on_grid(series, site.step_hours)[str(site.target)]


def scores(
    build: Build, manifests: list[Manifest], more: Mapping[str, pd.DataFrame] | None = None
) -> pd.DataFrame:
    """Rows of `metrics`, from predictions in parts named PERIOD-MODEL: stored ones, and `more`."""
    tables, readings = [], observed(build)
    for period in build.place.split.scored:
        columns = ["kind", "model", "issue_time", "valid_time", "value", "q05", "q95"]
        extra = [each[columns] for name, each in (more or {}).items() if name.startswith(period)]
        rows = pd.concat([build.store.table(manifests, columns, f"^{period}-"), *extra])
        labels = {
            "region": build.partition.region,
            "product": build.place.product,
            "period": period,
        }
        tables.append(scoring.metric_rows(readings, rows, labels | {"kind": rows["kind"].iloc[0]}))
    return pd.concat(tables, ignore_index=True)
