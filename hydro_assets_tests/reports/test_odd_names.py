"""Names that a browser, a spreadsheet or a path could take for something else stay text."""

import csv
import io

import pandas as pd
import pytest
import xarray as xr

from hydro_assets.project.demo.sites import simulated_hours, write_hours
from hydro_assets.project.project import Project
from hydro_assets.reports.export import export
from hydro_assets_tests.support import hydro

NAMES = [f"{first}../{number}\"'</script>\\" for number, first in enumerate("=+-@")]


def test_exports_hold_no_formula(tmp_path):
    labels = dict.fromkeys(("forecast_id", "region", "kind", "simulated"), "a")
    times = dict.fromkeys(("issue_time", "valid_time"), pd.Timestamp("2020-01-01"))
    flows = dict.fromkeys(("value", "q05", "q95"), -1.5)
    rows = pd.DataFrame(
        {"gauge_id": NAMES, "unit": "=m", "product": "stage"} | labels | times | flows
    )
    for name in ("f.csv", "f.nc"):
        export(rows, None, tmp_path / name)
    written = pd.read_csv(tmp_path / "f.csv")[["gauge_id", "unit", "value"]]
    assert written.to_numpy().tolist() == [[f"'{name}", "'=m", -1.5] for name in NAMES]
    with xr.open_dataset(tmp_path / "f.nc") as dataset:
        assert sorted(dataset["gauge_id"].values) == sorted(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_a_query_prints_no_formula_in_cell_or_heading(unbuilt_original, name):
    query = f"PIVOT (SELECT $${name}$$ AS id, id AS heading) ON heading USING first(-1)"
    printed = hydro("sql", query, "--project", unbuilt_original)
    assert list(csv.reader(io.StringIO(printed))) == [["id", f"'{name}"], [f"'{name}", "-1"]]


def test_init_writes_columns_names_as_they_are(tmp_path):
    hours = simulated_hours(150).iloc[:, :4].set_axis(NAMES, axis=1)
    table = write_hours(hours, tmp_path / "=it's.csv")
    options = ("--product", "stage", "--from", table, "--target", NAMES[0], "--unit", NAMES[1])
    hydro("init", tmp_path / "=<b>'..", *options)
    [(name, site)] = Project.open(tmp_path / "=<b>'..").settings.places.items()
    assert (name, site.unit, [site.target, *site.inputs]) == ("b", NAMES[1], NAMES)
