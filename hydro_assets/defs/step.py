"""How an asset is declared, once, for Dagster, `hydro run` and `hydro status` alike."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hydro_assets.defs.code_versions import code_version
from hydro_assets.downloads.mirror import Mirror
from hydro_assets.errors import listed
from hydro_assets.periods import year_spans
from hydro_assets.project.sections import Product
from hydro_assets.project.settings import Settings
from hydro_assets.store.manifest import Manifest
from hydro_assets.store.store import Draft, Store

if TYPE_CHECKING:
    from hydro_assets.defs.build import Build


class Grain(Enum):
    """What one partition covers. The value names its second dimension in Dagster."""

    PROJECT = "project"
    REGION = "region"
    REGION_YEAR = "water_year"
    REGION_SUBGROUP = "subgroup"
    REGION_VARIANT = "variant"


class Partition(NamedTuple):
    region: str = ""
    key: str = ""

    def __str__(self) -> str:
        return "/".join(part for part in self if part)


def partitions_text(partitions: Sequence[Partition]) -> str:
    """As in `colorado/1980-1999, 2003`."""
    texts = []
    for region, group in groupby(partitions, lambda each: each.region):
        keys = [each.key for each in group if each.key]
        text = year_spans(keys) if keys and keys[0].isdigit() else listed(keys, most=8)
        texts.append(str(Partition(region, text)))
    return "; ".join(texts)


@dataclass(frozen=True)
class SourceFiles:
    """Outside files that an asset reads, by names that survive a move, and the gauges it takes.

    With `by_year`, they are downloads, each named after the one partition that reads it.
    """

    address: str
    files: Mapping[str, Path]
    gauge_ids: list[str]
    by_year: bool = False


WaterYears = Callable[[Any], Iterable[int]]
Inputs = dict[str, list[Manifest]]


@dataclass(frozen=True)
class Step:
    """An asset, with everything that decides its content.

    It has a partition for each region of its `product`, and `keys` are its subgroups or variants.
    A project has it only if it `is_wanted`. One made `on_request` is left out of a plain run.

    `inputs` maps each upstream asset to the water years read from it. None means the matching
    partition if it is partitioned alike, and else all of the region's. Another product's asset is
    read in the region's `related_regions`. `settings` are keys of hydro.toml. `code` lists the
    modules and packages whose edits make it stale, besides the module that declares it and the
    hydrology that they import. `downloads` names the parts of the downloads that it reads. A
    `fitted` asset is remade from new data only when retraining is asked for, and one that `serves`
    goes on with the fits that there are. `narrow` replaces the inputs with those really read.
    `replay` makes it again from a manifest's inputs and settings. With `alerts`, its notes go to
    the webhook.
    """

    name: str
    description: str
    make: Callable[[Build], Draft]
    grain: Grain
    group: str
    product: Product = "daily"
    kinds: tuple[str, ...] = ("parquet",)
    keys: Callable[[Settings], Iterable[str]] | None = None
    is_wanted: Callable[[Settings], object] = lambda _: True
    on_request: bool = False
    inputs: Mapping[str, WaterYears | None] = field(default_factory=dict)
    settings: tuple[str, ...] = ()
    code: tuple[str, ...] = ()
    source: Callable[[Mirror], SourceFiles] | None = None
    downloads: tuple[str, ...] = ()
    fitted: bool = False
    serves: bool = False
    narrow: Callable[[Store, Any, Inputs], Inputs] | None = None
    replay: Callable[[Store, Inputs, Mapping[str, Any], str | None], Draft] | None = None
    alerts: str | None = None
    schema: str | None = None
    checks: tuple[str, ...] = ()
    table: str | None = None
    sql: str = ""

    @property
    def code_version(self) -> str:
        declaring_module = self.make.__module__.removeprefix("hydro_assets.")
        return code_version(
            (declaring_module, "periods", "text_files", "units", *self.code), self.sql
        )


def step(grain: Grain, group: str, **fields: Any) -> Callable[[Callable[[Build], Draft]], Step]:
    """Declares a function as a `Step` of the same name, described by its docstring."""
    return lambda make: Step(
        make.__name__, " ".join((make.__doc__ or "").split()), make, grain, group, **fields
    )
