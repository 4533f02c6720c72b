"""Serves a folder of basins as live services, and takes commands from the terminal."""

import argparse
import sys
import tempfile
from pathlib import Path

from hydro_assets.project.demo.basins import write_simulated_basins
from hydro_assets.sources.gauge_ids import read_gauge_list
from hydro_assets_tests.loopback.server import KINDS, Fault, Server
from hydro_assets_tests.loopback.world import World

COMMANDS = (
    "Type: day | hour | revise GAUGE DATE CFS | touch | fault PATTERN KIND | heal. Ctrl-C stops it."
)


def obey(server, words):
    match words:
        case ["day"]:
            server.world.add_day()
        case ["hour"]:
            server.hours.add_hour()
        case ["revise", gauge_id, day, flow_cfs]:
            server.world.revise(gauge_id, day, value=float(flow_cfs))
        case ["touch"]:
            server.world.touch()
        case ["fault", where, kind] if kind.isdigit() or kind in KINDS:
            server.faults.append(Fault(where, int(kind) if kind.isdigit() else kind))
        case ["heal"]:
            server.faults.clear()
        case _:
            raise ValueError


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--from", dest="source", help="Default: simulated basins.")
    parser.add_argument("--gauges", type=Path)
    parser.add_argument("--dams", help="GAGES-II, to put a simulated dam in each dammed basin.")
    parser.add_argument("--port", type=int, default=8900)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not options.source:
            options.source = options.dams = write_simulated_basins(Path(folder))
        world = World(
            options.source, options.gauges and read_gauge_list(options.gauges), options.dams
        )
    with Server(world, options.port) as server:
        for name, address in server.environment.items():
            print(f"export {name}={address}")
        print(f"# {COMMANDS}", flush=True)
        for line in sys.stdin:
            try:
                obey(server, line.split())
                print(f"# Done. The last day is {world.last_day.date()}.", flush=True)
            except ValueError, AssertionError:
                print(f"# That cannot be done. {COMMANDS}", flush=True)
        server.closing.wait()


if __name__ == "__main__":
    main()
