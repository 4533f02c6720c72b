"""Ways to drive the product as a user does, and small invented files in publishers' layouts."""

import io
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
from click.testing import CliRunner

from hydro_assets.cli.main import hydro as command
from hydro_assets.defs.pipeline import Pipeline
from hydro_assets.project.project import Project
from hydro_assets.sources import camels_us


def hydro(*arguments, status=0):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout if arguments[0] == "sql" and status == 0 else result.output


def sql(root, query):
    return pd.read_csv(
        io.StringIO(hydro("sql", query, "--project", root)),
        dtype={"gauge_id": str},
        low_memory=False,
    )


def versions(root):
    pipeline = Pipeline(Project.open(root))
    return {
        m.label: m.version for step in pipeline.steps.values() for m in pipeline.published(step)
    }


def changed(before, after):
    return {
        label for label in before.keys() | after.keys() if before.get(label) != after.get(label)
    }


def stored_bytes(root):
    return {path: path.read_bytes() for path in (root / "store").rglob("*") if path.is_file()}


def replace_in(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def live_project(root, *options):
    hydro("init", root, *(options or ("--huc", "14,15")), "--simulated")
    replace_in(root / "hydro.toml", 'preset = "standard"', 'preset = "quick"')
    replace_in(root / "hydro.toml", "[live]", "[services]\nretries = 1\ntimeout_s = 5\n\n[live]")
    return root


@contextmanager
def running_ui(root):
    """`hydro ui` as a process of its own. Gives its address."""
    command = [sys.executable, "-m", "hydro_assets", "ui", "--port", "0", "--project", root]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            found = (re.search(r"UI is at (\S+)", line) for line in process.stdout)
            yield next(filter(None, found))[1]
        finally:
            process.send_signal(signal.SIGTERM)
            process.communicate(timeout=90)  # ends only when the daemon has gone too


def wait_for(condition, patience_s=150):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.3)
    return result


def series_file(root, number):
    return root / f"data/timeseries/csv/simulated/simulated_{number:04}.csv"


def edit_series(root, number, column, days, change):
    path = series_file(root, number)
    series = pd.read_csv(path, index_col="date")
    series.loc[days, column] = change(series.loc[days, column])
    series.to_csv(path)


def write_camels(
    root, gauge_ids=("01000001", "09000002"), last_day="2004-09-30", first_day="2000-01-01"
):
    """Flow is the day of the month in ft3/s, on a catchment of 100 km2."""
    days = pd.date_range(first_day, last_day)
    for gauge_id in gauge_ids:
        flow = root / f"usgs_streamflow/01/{gauge_id}_streamflow_qc.txt"
        forcing = root / f"basin_mean_forcing/daymet/01/{gauge_id}_lump_cida_forcing_leap.txt"
        for path in (flow, forcing):
            path.parent.mkdir(parents=True, exist_ok=True)
        flow.write_text("".join(f"{gauge_id} {d:%Y %m %d} {d.day:8.2f} A\n" for d in days))
        forcing.write_text(
            "  40.00\n1500.00\n 100000000\n"
            "Year Mnth Day Hr\tdayl(s)\tprcp(mm/day)\tsrad(W/m2)\tswe(mm)\ttmax(C)\ttmin(C)\tvp(Pa)\n"
            + "".join(
                f"{d:%Y %m %d} 12\t43200.00\t{d.day % 4}.50\t300.00\t0.00\t{d.day}.00\t-2.00\t500.00\n"
                for d in days
            )
        )
    folder = root / "camels_attributes_v2.0"
    folder.mkdir()
    names = pd.DataFrame({"gauge_id": gauge_ids, "huc_02": "01", "gauge_name": "Made-up Creek, XX"})
    names.to_csv(folder / "camels_name.txt", sep=";", index=False)
    for file_name, columns in camels_us._ATTRIBUTES.items():
        values = dict.fromkeys(columns, np.arange(len(gauge_ids)) + 1.5)
        table = pd.DataFrame({"gauge_id": gauge_ids, **values})
        table.to_csv(folder / file_name, sep=";", index=False)
    return root
