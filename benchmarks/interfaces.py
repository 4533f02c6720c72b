"""Every product through Python, the command line and the daemon, on a small and a large input.

    python benchmarks/interfaces.py FOLDER [PRODUCT ...] [--sizes small large] [--no-daemon]

The inputs are simulated, and the preset is `quick`. Each way starts from a project with an empty store.
"""

import argparse
import re
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

import httpx
from timing import HYDRO, timed

from hydro_assets.defs.pipeline import Pipeline
from hydro_assets.defs.runner import select_steps
from hydro_assets.project.demo import outlook as months
from hydro_assets.project.demo import sites
from hydro_assets.project.demo.basins import write_simulated_basins
from hydro_assets.project.demo.floods import write_simulated_floods
from hydro_assets.project.project import Project

sys.path.append(str(Path(__file__).parents[1]))
from hydro_assets_tests import ui_api
from hydro_assets_tests.support import running_ui, versions

Options = tuple[object, ...]


def daily(folder: Path, basin_count: int) -> Options:
    data = write_simulated_basins(folder, basin_count, year_count=20, seed=1)
    return "--from", data, "--dams", data


def floods(folder: Path, gauge_count: int) -> Options:
    peaks, catchments = write_simulated_floods(folder, gauge_count, 10 * gauge_count, seed=1)
    return "--from", peaks, "--descriptors", catchments


def _hourly(folder: Path, year_count: int, columns: list[str]) -> Options:
    table = sites.simulated_hours(365 * year_count, seed=1)[columns]
    return "--from", sites.write_hours(table, folder / "hours.csv"), "--target", columns[0]


def stage(folder: Path, year_count: int) -> Options:
    return *_hourly(folder, year_count, [sites.STAGE, sites.UPSTREAM, sites.RAIN]), "--unit", "m"


def correction(folder: Path, year_count: int) -> Options:
    table = _hourly(folder, year_count, [sites.FLOW, sites.NWM])
    return *table, "--nwm", sites.NWM, "--unit", "m3/s"


def outlook(folder: Path, year_count: int) -> Options:
    table, _ = months.write_simulated_outlook(folder, year_count)
    return "--from", table, "--target", months.TARGET, "--unit", months.UNIT


INPUTS: dict[str, tuple[Callable[[Path, int], Options], str, dict[str, int]]] = {
    "daily": (daily, "basins", {"small": 10, "large": 100}),
    "floods": (floods, "gauges", {"small": 60, "large": 600}),
    "stage": (stage, "years", {"small": 1, "large": 20}),
    "correction": (correction, "years", {"small": 1, "large": 20}),
    "outlook": (outlook, "years", {"small": 30, "large": 120}),
}


def backfill_s(root: Path) -> float:
    """What "Materialize" on the assets of `hydro run` takes, with the UI already up."""
    assets = [step.name for step in select_steps(Pipeline(Project.open(root)), ())]
    with running_ui(root) as url, httpx.Client(base_url=url, timeout=120, trust_env=False) as ui:
        ui_api.await_daemon(ui)
        started_at, backfill_id = time.perf_counter(), ui_api.backfill(ui, assets)
        while (status := ui_api.backfill_status(ui, backfill_id)) == "REQUESTED":
            time.sleep(1)
        if status != "COMPLETED_SUCCESS":
            sys.exit(f"The backfill of {root} ended as {status}.")
        return time.perf_counter() - started_at


def measure(product: str, size: str, folder: Path, with_daemon: bool) -> str:
    write, unit, counts = INPUTS[product]
    root, twin = folder / "command" / product, folder / "daemon" / product
    options = write(folder / "data", counts[size])
    timed(*HYDRO, "init", root, "--product", product, *options, "--simulated")
    Project.open(root).with_preset("quick")
    shutil.copytree(root, twin)

    def seconds_of(*words: object) -> str:
        return f"{timed(*HYDRO, *words, '--project', root).elapsed_s:.1f}"

    python = timed(sys.executable, Path(__file__).with_name("in_python.py"), root)
    run = timed(*HYDRO, "run", "--project", root)
    cells = [product, f"{counts[size]} {unit}", f"{python.elapsed_s:.1f}", f"{run.elapsed_s:.1f}"]
    if with_daemon:
        daemon_s = backfill_s(twin)
        if versions(twin).keys() != versions(root).keys():
            sys.exit(f"The daemon made other assets in {twin} than the command did in {root}.")
    cells.append(f"{daemon_s:.0f} ({daemon_s / run.elapsed_s:.1f}×)" if with_daemon else "")
    cells += [seconds_of("run"), seconds_of("status")]
    table = "flood_quantiles" if product == "floods" else "predictions"
    cells.append(seconds_of("sql", f"SELECT model, count(*) FROM {table} GROUP BY ALL"))
    forecast = re.search(r"Latest forecast (\S+):", run.output)
    cells.append(seconds_of("audit", forecast[1], "--replay") if forecast else "")
    return f"| {' | '.join(cells)} | {run.peak_mb / 1024:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("products", nargs="*", choices=INPUTS)
    parser.add_argument(
        "--sizes", nargs="+", choices=("small", "large"), default=("small", "large")
    )
    parser.add_argument("--daemon", action=argparse.BooleanOptionalAction, default=True)
    given = parser.parse_args()
    print(
        "| Product | Input | Python | `run` | Daemon | `run` again | `status` | `sql` "
        "| `audit --replay` | GB of `run` |"
    )
    print("|---" * 10 + "|")
    for product in given.products or INPUTS:
        for size in given.sizes:
            folder = given.folder.resolve() / f"{product}-{size}"
            print(measure(product, size, folder, given.daemon), flush=True)


if __name__ == "__main__":
    main()
