"""The options of `hydro init` and `hydro add`, and how they are written into hydro.toml."""

from dataclasses import dataclass, fields
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import tomlkit

from hydro_assets.errors import HydroError, suggestion
from hydro_assets.periods import Period, Split
from hydro_assets.project.sections import Product
from hydro_assets.sources.web import is_url


@dataclass(frozen=True)
class RegionRequest:
    product: Product = "daily"
    source: Path | None = None
    huc: str | None = None
    gauges: Path | None = None
    dams: Path | str | None = None
    weather: str | None = None
    polygons: str | None = None
    forcing: str | None = None
    descriptors: Path | None = None
    ungauged: Path | None = None
    target: str | None = None
    inputs: str | None = None
    timezone: str | None = None
    unit: str | None = None
    flood_stage: float | None = None
    nwm: str | None = None
    nwm_forecasts: str | None = None
    indices: str | None = None
    daily_region: str | None = None
    train: str | None = None
    validate: str | None = None
    test: str | None = None
    simulated: bool = False

    @property
    def split(self) -> Split | None:
        given = [text for text in (self.train, self.validate, self.test) if text]
        if given and len(given) < 3:
            raise HydroError("Give all of --train, --validate and --test, or none of them.")
        return Split(*map(Period.parse, given)) if given else None

    @property
    def input_names(self) -> list[str]:
        return [each.strip() for each in (self.inputs or "").split(",") if each.strip()]

    def allow_only(self, *options: str) -> None:
        """An option of another product would be ignored without a word."""
        for name in (each.name for each in fields(self)):
            is_common = name in ("product", "source", "simulated")
            if getattr(self, name) is not None and not (is_common or name in options):
                raise HydroError(
                    f"--{name.replace('_', '-')} is not an option of --product {self.product}. "
                    "Leave it out, or name the product that it is for."
                )


PERIOD_OPTIONS = ("train", "validate", "test")


def as_written(root: Path, given: Path | str | None, option: str, *names: str) -> str | None:
    """A service's name or an address as it is, and a path from the project if inside it."""
    if given is None or is_url(str(given)):
        return str(given) if given else None
    if str(given).lower() in names:
        return str(given).lower()
    if not (path := Path(given).expanduser().resolve()).exists():
        hint = f" {suggestion(str(given), names)}" if names else ""
        raise HydroError(f"{option} {path} does not exist. Check the path.{hint}")
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def settings_text(template: str, /, **values: Any) -> str:
    """Fills templates/NAME.toml.jinja, where the filter `toml` quotes a value."""
    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    environment.filters["toml"] = lambda value: tomlkit.item(value).as_string()
    text = files(__package__).joinpath(f"templates/{template}.toml.jinja").read_text()
    return environment.from_string(text).render(**values)
