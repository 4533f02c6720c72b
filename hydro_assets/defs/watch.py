"""One tick of the sensor: what the services and the user's files have that the store lacks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

from filelock import Timeout

from hydro_assets.defs.forecasting import model_of
from hydro_assets.defs.pipeline import Pipeline
from hydro_assets.defs.status import has_work
from hydro_assets.downloads import flow, sync, weather
from hydro_assets.downloads.feeds import update as feeds
from hydro_assets.downloads.mirror import Mirror
from hydro_assets.project.feeds import FEEDS
from hydro_assets.project.project import Project
from hydro_assets.sources.web import ServiceError, Web

# Dagster gives a tick a minute.
_LONGEST_SILENCE_S = 10


@dataclass
class Look:
    """`reasons` call for a run of the `due` regions. `faults` keep one from being of use."""

    reasons: list[str] = field(default_factory=list)
    due: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)
    cursors: dict[str, str] = field(default_factory=dict)


def look(project: Project) -> Look:
    """Small changes in flow are downloaded at once, so that a touched row needs no run."""
    found = Look()
    for name in (*project.settings.live_regions, *project.settings.watched_sites):
        mirror, reason_count = Mirror(project, name), len(found.reasons)
        mirror.web = Web(min(_LONGEST_SILENCE_S, mirror.services.timeout_s), retries=0)
        try:
            with sync.download_lock(mirror).acquire(blocking=False):
                (_look_at if name in project.settings.regions else _look_at_site)(mirror, found)
        except Timeout:
            continue
        if len(found.reasons) > reason_count:
            found.due.append(name)
        found.stale += sync.staleness(mirror, date.today())
        if name in project.settings.regions:
            found.cursors[name] = str(mirror.state.flow_cursor)
    return found


def _look_at(mirror: Mirror, found: Look) -> None:
    state, name = mirror.state, mirror.name
    if state.wait_until and state.wait_until > datetime.now(UTC):
        found.faults += sync.fault_notes(mirror, *state.faults)
        return
    if not sync.has_flow_and_weather(mirror):
        found.reasons.append(f"{name} has downloads to make")
        return
    if sync.errors(mirror):
        found.reasons.append(f"a download of {name} has failed")
        return

    def poll_flow() -> None:
        if not flow.poll(mirror):
            found.reasons.append(f"USGS has changed many rows of {name}")

    def poll_weather() -> None:
        if weather.latest_advertised(mirror) != state.weather_advertised:
            found.reasons.append(f"{name} has new weather")

    for part, poll in ((sync.FLOW_POLL, poll_flow), (sync.WEATHER_POLL, poll_weather)):
        if error := sync.attempt(mirror, part, poll):
            found.faults.append(str(error))
            if (
                part == sync.FLOW_POLL
                and isinstance(error, ServiceError)
                and error.may_be_one_gauges
            ):
                found.reasons.append(f"one gauge of {name} may be failing the poll")
    if has_work(Pipeline(mirror.project, holds_fits=True), name):
        found.reasons.append(f"{name} has assets to update")


def _look_at_site(mirror: Mirror, found: Look) -> None:
    pipeline, name = Pipeline(mirror.project, holds_fits=True), mirror.name
    if (selection := _selection(pipeline, name)) is None:
        return
    reasons = feeds.poll(mirror)
    found.faults += feeds.faults(mirror)
    if feeds.is_told_to_wait(mirror):
        return
    if sync.errors(mirror, [FEEDS]):
        reasons.append(f"a download of {name} has failed")
    if not reasons and has_work(pipeline, name, selection):
        reasons.append(f"{name} has new data")
    found.reasons += reasons


def _selection(pipeline: Pipeline, name: str) -> list[str] | None:
    """What an update makes of a site that has a model: its forecast, and the checks of its data.

    Until it has one, a live site gets all its assets, and one on files waits for `hydro run`.
    """
    place = pipeline.project.settings.places[name]
    if not model_of(pipeline, name):
        return [] if place.is_live else None
    own = (step for step in pipeline.steps.values() if step.product == place.product)
    return [step.name for step in own if step.serves or step.table == "data_problems"]


def updates(project: Project, retrain: bool) -> Iterator[tuple[list[str], list[str], bool]]:
    """The assets, the regions and whether to retrain, for each run of an update in its turn."""
    settings = project.settings
    if settings.live_regions:
        yield [], settings.live_regions, retrain
    for name in settings.watched_sites:
        pipeline, is_live = Pipeline(project, holds_fits=True), name in settings.live_sites
        if is_live and retrain:
            yield [], [name], True
        elif (selection := _selection(pipeline, name)) is not None and (
            FEEDS in settings.places[name].downloads or has_work(pipeline, name, selection)
        ):
            yield selection, [name], False
