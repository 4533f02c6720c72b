"""A site's copy of the climate indices that NOAA PSL and CPC publish."""

from pathlib import Path

from hydro_assets.downloads.mirror import Mirror, refuse_fewer
from hydro_assets.errors import HydroError
from hydro_assets.project.outlook_settings import INDEX_DOWNLOAD
from hydro_assets.sources.climate_indices import read_index_file
from hydro_assets.sources.web import ServiceError
from hydro_assets.store.objects import write_atomically

INDICES = INDEX_DOWNLOAD
_SERVICE_NAMES = {"psl": "NOAA PSL", "cpc": "NOAA CPC", "cpc_patterns": "NOAA CPC"}


def wanted(mirror: Mirror) -> dict[str, str]:
    """Each file's name, and the key under [services] of its address."""
    names = mirror.project.settings.outlook[mirror.name].psl_indices
    from_psl = {f"{name.removesuffix('.data')}.data": "psl" for name in names}
    return from_psl | {"oni.ascii.txt": "cpc", "tele_index.nh": "cpc_patterns"}


def files(mirror: Mirror) -> dict[str, Path]:
    paths = (mirror.folder / INDICES / name for name in wanted(mirror))
    return {path.name: path for path in paths if path.exists()}


def sync_indices(mirror: Mirror) -> None:
    """A file that cannot be had keeps its last good copy. Only a service's outage is an error."""
    faults, outages = mirror.gauge_faults(INDICES), dict[str, ServiceError]()
    faults.clear()
    for name, service in wanted(mirror).items():
        if service in outages:
            continue
        mirror.say(f"indices {mirror.name}: {name}")
        try:
            fetch(mirror, name, service)
        except ServiceError as error:
            if error.may_be_one_gauges:
                faults[name] = f"The index file {name} was not renewed: {error.summary}."
            else:
                outages[service] = error
    if outages:
        raise next(iter(outages.values()))


def fetch(mirror: Mirror, name: str, service: str) -> None:
    path, arriving = (mirror.folder / folder / name for folder in (INDICES, "arriving"))
    publisher = _SERVICE_NAMES[service]
    write_atomically(arriving, mirror.web.get(publisher, f"{mirror.services.url(service)}/{name}"))
    try:
        count = _value_count(arriving)
    except HydroError as error:
        raise ServiceError(publisher, f"sent a file that cannot be read ({error})", 200) from None
    refuse_fewer(publisher, "values", count, _value_count(path) if path.exists() else 0)
    path.parent.mkdir(exist_ok=True)
    arriving.replace(path)


def _value_count(path: Path) -> int:
    return sum(len(index.values) for index in read_index_file(path))
