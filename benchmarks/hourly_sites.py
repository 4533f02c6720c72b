"""Skill and time of stage and correction on real rivers, as whole commands.

    python benchmarks/hourly_sites.py $HYDRO_TEST_DATA FOLDER [SITE ...] [--preset paper]

Each site becomes a project in FOLDER. Under `paper` the papers' own models are scored too, and
the time of each asset shows what they cost beside `selected`.
"""

import argparse
import io
import re
import sys
from pathlib import Path

import pandas as pd
from timing import HYDRO, timed

sys.path.append(str(Path(__file__).parents[1]))
from hydro_assets_tests.leads.real_sites import SITES

SCORES = """FROM metrics WHERE period = 'test'
    AND metric IN ('coverage_90', if(product = 'stage', 'rmse', 'nse'))"""


def show(name: str, data: Path, folder: Path, preset: str) -> None:
    timed(*HYDRO, "init", folder / name, *SITES[name](data, folder))
    run = timed(*HYDRO, "run", "--preset", preset, "--project", folder / name)
    print(f"{name}: {run.elapsed_s:.0f} s, {run.cpu_s:.0f} CPU seconds, {run.peak_mb:.0f} MB")
    print(*re.findall(r"(?m)^\w+_(?:models?|predictions) .*|^Note.*", run.output), sep="\n")
    rows = pd.read_csv(io.StringIO(timed(*HYDRO, "sql", SCORES, "--project", folder / name).output))
    table = rows.pivot(index=["metric", "model"], columns="lead_hours", values="value")
    print(table.round(4).to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sites", nargs="*", choices=SITES)
    parser.add_argument("--preset", default="standard")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    for site in given.sites or SITES:
        show(site, given.data, given.folder, given.preset)
