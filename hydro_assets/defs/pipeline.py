"""Which partitions exist, whether each is current, and making one current.

The store decides staleness, by content: Dagster's own ignores assets with many partitions.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

from hydro_assets.defs.assets import project_steps
from hydro_assets.defs.build import Build, Listener
from hydro_assets.defs.instance import publishing
from hydro_assets.defs.source_files import SourceListings
from hydro_assets.defs.step import Grain, Partition, Step
from hydro_assets.errors import HydroError
from hydro_assets.periods import water_year
from hydro_assets.project import sharing
from hydro_assets.project.project import Project
from hydro_assets.sources.web import without_secrets
from hydro_assets.store.content import canonical_json, checksum
from hydro_assets.store.manifest import Check, Manifest, Recipe, label_of
from hydro_assets.store.objects import Disk
from hydro_assets.store.store import DamagedStoreError, Store, draft_version

NEVER_MADE = "never made"
# Files of a version that are also copied into the project folder, for people to open.
_EXPORTED = "^reports/"


@dataclass(frozen=True)
class Outcome:
    manifest: Manifest
    recomputed: bool
    is_new_version: bool


class Pipeline:
    """One look at a project: manifests and source files are read once, and then remembered.

    With `holds_fits`, fitted assets count as current however their data have changed.
    """

    def __init__(self, project: Project, *, holds_fits: bool = False) -> None:
        self.project, self.holds_fits = project, holds_fits
        self.store = Store(project.store_folder)
        self.steps = {step.name: step for step in project_steps(project)}
        self._work = project.shared.below(".work")
        self._listings = SourceListings(project)
        self._current: dict[tuple[str, Partition], Manifest | None] = {}
        self._shared_by: tuple[str, str] | None = None
        self._shared: dict[str, Any] = {}
        self._decoded_forcing: dict[str, Any] = {}

    def partitions(self, step: Step, region: str = "") -> list[Partition]:
        """The step's partitions, in one region or in all."""
        if step.grain is Grain.PROJECT:
            return [Partition()]
        names = self.project.settings.names_of(step.product)
        regions = [name for name in names if region in ("", name)]
        return [Partition(name, key) for name in regions for key in self._keys(step, name)]

    def _keys(self, step: Step, region: str) -> Iterable[str]:
        settings = self.project.settings
        if step.grain is Grain.REGION_YEAR:
            first_year = settings.plain("first_water_year", region)
            return map(str, range(first_year, water_year(date.today()) + 1))
        return step.keys(settings) if step.keys else [""]

    def with_ancestors(self, names: Iterable[str]) -> list[Step]:
        """The named steps and all that they are made from, upstream first."""
        wanted = set(names)
        for step in reversed(self.steps.values()):
            if step.name in wanted:
                wanted |= set(step.inputs)
        return [step for step in self.steps.values() if step.name in wanted]

    def upstream(self, step: Step, partition: Partition) -> Iterator[tuple[Step, Partition]]:
        place = self.project.settings.places.get(partition.region)
        for name, years_read in step.inputs.items():
            parent = self.steps[name]
            if place and parent.product != step.product:
                regions = [""] if place.related_regions is None else place.related_regions
                partitions = [each for name in regions for each in self.partitions(parent, name)]
            elif parent.grain is step.grain:
                partitions = [partition]
            else:
                partitions = self.partitions(parent, partition.region)
            if years_read:
                years = set(years_read(place))
                partitions = [each for each in partitions if int(each.key) in years]
            yield from ((parent, each) for each in partitions)

    def current(self, step: Step, partition: Partition) -> Manifest | None:
        if (step.name, partition) not in self._current:
            try:
                manifest = self.store.current(step.name, str(partition))
            except DamagedStoreError:
                manifest = None
            self._current[step.name, partition] = manifest
        return self._current[step.name, partition]

    def published(self, step: Step) -> list[Manifest]:
        """The step's current partitions that hold anything."""
        manifests = (self.current(step, partition) for partition in self.partitions(step))
        return [manifest for manifest in manifests if manifest and manifest.files]

    def _inputs(self, step: Step, partition: Partition) -> dict[str, list[Manifest]]:
        inputs = defaultdict(list)
        for parent, parent_partition in self.upstream(step, partition):
            # Leaving out empty partitions keeps a new, empty water year from moving anything.
            if (manifest := self.current(parent, parent_partition)) and manifest.files:
                inputs[parent.name].append(manifest)
        if step.narrow:
            region = self.project.settings.places[partition.region]
            return defaultdict(list, step.narrow(self.store, region, dict(inputs)))
        return inputs

    def _recipe(
        self, step: Step, partition: Partition, inputs: dict[str, list[Manifest]], source: bool
    ) -> Recipe:
        return Recipe(
            inputs={each.label: each.as_input() for group in inputs.values() for each in group},
            settings={
                name: self.project.settings.plain(name, partition.region) for name in step.settings
            },
            code_version=step.code_version,
            source=self._listings.of(step, partition)[0] if step.source and source else None,
        )

    def takes_as_it_is(self, step: Step, parent: Step, partition: Partition) -> bool:
        """Forecasts go on with the fit that there is, and with or without other products."""
        return step.serves and (
            parent.product != step.product
            or (parent.fitted and self.current(parent, partition) is not None)
        )

    def awaits_retraining(self, step: Step, partition: Partition) -> bool:
        """Whether a held fit was made by other settings or code, so that nothing may build on it."""
        if not (self.holds_fits and step.fitted and (manifest := self.current(step, partition))):
            return False
        recipe = self._recipe(step, partition, {}, source=False)
        return (recipe.settings, recipe.code_version) != (
            manifest.recipe.settings,
            manifest.recipe.code_version,
        )

    def why_outdated(self, step: Step, partition: Partition, *, deep: bool = True) -> str | None:
        """Judged against its inputs as stored now. `deep` also hashes source and stored files."""
        manifest = self.current(step, partition)
        if manifest is None:
            return NEVER_MADE
        if self.holds_fits and step.fitted:
            return None
        try:
            recipe = self._recipe(step, partition, self._inputs(step, partition), source=deep)
            if deep:
                self.store.verify(manifest)
        except DamagedStoreError:
            return "a stored file is damaged"
        return recipe.change_since(manifest.recipe)

    def content_is_unchanged(self, step: Step, partition: Partition) -> bool:
        """Whether edited source files still give this partition's stored content."""
        manifest = self.current(step, partition)
        inputs = self._inputs(step, partition)
        draft = step.make(
            self._build(step, partition, inputs, Listener(), self.project.work_folder)
        )
        return manifest is not None and draft_version(draft) == manifest.version

    def confirm(self, step: Step, partition: Partition) -> None:
        """For unchanged content: notes any new source files in a manifest, and restores pages."""
        manifest = self.current(step, partition)
        assert manifest
        if step.source and not (self.holds_fits and step.fitted):
            recipe = self._recipe(step, partition, self._inputs(step, partition), source=True)
            if recipe.change_since(manifest.recipe):
                self.store.keep_listing(self._listings.of(step, partition)[1])
                self._current[step.name, partition] = self.store.restate(manifest, recipe)
        self._export(manifest)

    def _export(self, manifest: Manifest) -> None:
        for name, data in self.store.files(manifest, _EXPORTED).items():
            Disk(self.project.local_folder).put(name, data)
            if self.project.bucket:
                self.project.bucket.put(name, data)

    def refresh(self, step: Step, partition: Partition, listener: Listener) -> Outcome:
        """Makes the partition current, computing nothing if it already is."""
        if not step.fitted:
            return self._refresh(step, partition, listener)
        # Two runs must not share one folder of checkpoints. The second finds the work done.
        with sharing.local_lock(self.project, f"fitting/{label_of(step.name, str(partition))}"):
            self._current.pop((step.name, partition), None)
            return self._refresh(step, partition, listener)

    def _refresh(self, step: Step, partition: Partition, listener: Listener) -> Outcome:
        previous = self.current(step, partition)
        self._require_current_inputs(step, partition, set())
        if previous and not self.why_outdated(step, partition):
            self._export(previous)
            return Outcome(previous, recomputed=False, is_new_version=False)

        inputs = self._inputs(step, partition)
        recipe = self._recipe(step, partition, inputs, source=True)
        try:
            with publishing(self.project):
                manifest = self._make(step, partition, inputs, recipe, listener)
        except Exception as error:
            cause = str(error) if isinstance(error, HydroError) else without_secrets(repr(error))
            with suppress(HydroError):  # a full disk must not hide the first error
                self._work.put(f"failures/{_attempt(step, partition, recipe)}", cause.encode())
            raise
        self._export(manifest)
        return Outcome(manifest, True, previous is None or previous.version != manifest.version)

    def _make(
        self,
        step: Step,
        partition: Partition,
        inputs: dict[str, list[Manifest]],
        recipe: Recipe,
        listener: Listener,
    ) -> Manifest:
        from hydro_assets.quality.schemas import validator

        attempt = _attempt(step, partition, recipe)
        with sharing.checkpoints(self.project, attempt, listener.progress) as (folder, progress):
            listener = replace(listener, progress=progress)
            draft = step.make(self._build(step, partition, inputs, listener, folder))
            if step.source:
                self.store.keep_listing(self._listings.of(step, partition)[1])
            if step.schema:
                draft.checks.append(schema_passed(step.schema))
            validate = validator(step.schema) if step.schema else None
            manifest = self.store.publish(step.name, str(partition), draft, recipe, validate)
            self._current[step.name, partition] = manifest
        return manifest

    def _build(
        self,
        step: Step,
        partition: Partition,
        inputs: dict[str, list[Manifest]],
        listener: Listener,
        checkpoints: Path,
    ) -> Build:
        if self._shared_by != (step.name, partition.region):
            self._shared_by, self._shared = (step.name, partition.region), {}
        return Build(
            self.project,
            self.store,
            partition,
            inputs,
            listener,
            checkpoints,
            self._shared,
            self._decoded_forcing,
        )

    def last_failure(self, step: Step, partition: Partition) -> str | None:
        """The error from making this partition, if nothing that it is made from has changed."""
        recipe = self._recipe(step, partition, self._inputs(step, partition), source=True)
        cause = self._work.get(f"failures/{_attempt(step, partition, recipe)}")
        return None if cause is None else cause.decode()

    def _require_current_inputs(self, step: Step, partition: Partition, seen: set[str]) -> None:
        """The UI can start any asset alone. One made from half its years would be wrong."""
        if step.grain is Grain.PROJECT:
            return  # SQL models gather whichever regions are there
        for parent, parent_partition in self.upstream(step, partition):
            label = label_of(parent.name, str(parent_partition))
            if self.takes_as_it_is(step, parent, parent_partition):
                continue
            if label not in seen:
                seen.add(label)
                self._require_current_inputs(parent, parent_partition, seen)
                if reason := self.why_outdated(parent, parent_partition, deep=False):
                    raise HydroError(
                        f"This needs {label}, which is not current ({reason}). "
                        "Materialize that first, or use `hydro run`."
                    )


def schema_passed(schema: str) -> Check:
    return Check(name="schema", passed=True, description=f"Meets the Pandera schema '{schema}'.")


def _attempt(step: Step, partition: Partition, recipe: Recipe) -> str:
    """A name for making this partition by this recipe."""
    versions = {label: used.version for label, used in recipe.inputs.items()}
    listing = recipe.source and recipe.source.listing
    facts = [str(partition), versions, recipe.settings, recipe.code_version, listing]
    return f"{step.name}-{checksum(canonical_json(facts))[:16]}"
