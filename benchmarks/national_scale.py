"""CPU time and peak memory of each asset, in one `hydro run --preset quick` from files to a report.

    python benchmarks/national_scale.py FOLDER --basins 3000 [--years 40]

The basins are simulated, so their scores say nothing of real rivers. It needs Linux.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from timing import HYDRO, timed

from hydro_assets.project.demo.basins import write_simulated_basins

_MADE = re.compile(r"(\w+) +(\d+ new version|same content|empty)")


def cpu_s(process: Path) -> float:
    user_ticks, system_ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")


def take_peak_mb(process: Path) -> float:
    """The most that was resident since the last call."""
    [peak_kb] = re.findall(r"VmHWM:\s+(\d+)", (process / "status").read_text())
    (process / "clear_refs").write_text("5")
    return int(peak_kb) / 1024


def measure_run(root: Path) -> Iterator[tuple[str, float, float]]:
    """Each asset's name, CPU seconds and peak, read when the command says that it is made."""
    command = [*HYDRO, "run", "--preset", "quick", "--project", root]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
        process, spent_s = Path(f"/proc/{run.pid}"), 0.0
        for line in run.stdout or ():
            if made := _MADE.match(line):
                before_s, spent_s = spent_s, cpu_s(process)
                yield made[1], spent_s - before_s, take_peak_mb(process)
    if run.returncode:
        sys.exit(f"`hydro run` ended with status {run.returncode}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--basins", type=int, default=300)
    parser.add_argument("--years", type=int, default=40)
    arguments = parser.parse_args()
    root = arguments.folder

    def show(name: str, spent_s: float, peak_mb: float) -> None:
        print(f"{name:24}{spent_s:9.1f}{peak_mb:9.0f}", flush=True)

    def show_command(label: str, *words: object) -> None:
        run = timed(*HYDRO, *words)
        show(label, run.cpu_s, run.peak_mb)

    data = write_simulated_basins(root / "data", arguments.basins, arguments.years)
    print(f"{arguments.basins:,} simulated basins, {arguments.years} years")
    print(f"{'':24}{'CPU s':>9}{'Peak MB':>9}")
    show_command("hydro init", "init", root, "--from", data, "--dams", data, "--simulated")

    started_at, total_s, highest_mb = time.perf_counter(), 0.0, 0.0
    for name, spent_s, peak_mb in measure_run(root):
        show(name, spent_s, peak_mb)
        total_s, highest_mb = total_s + spent_s, max(highest_mb, peak_mb)
    show("hydro run", total_s, highest_mb)
    print(f"It took {time.perf_counter() - started_at:.0f} s by the clock.")

    show_command("hydro run, again", "run", "--project", root)
    show_command("hydro status", "status", "--project", root)
    for name in ("store", "reports"):
        size = sum(path.stat().st_size for path in (root / name).rglob("*") if path.is_file())
        print(f"{name}/ holds {size / 1e6:,.0f} MB")


if __name__ == "__main__":
    main()
