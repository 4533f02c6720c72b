import subprocess
import sys
from functools import partial

import pytest

from hydro_assets.project.demo import regions
from hydro_assets_tests.support import hydro, replace_in


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("cli.main", "dagster numpy pandas pydantic torch"),
        ("defs.pipeline", "dagster duckdb matplotlib pandera pyproj rasterio scipy torch zarr"),
    ],
)
def test_help_and_status_import_nothing_heavy(module, unwanted):
    code = f"import sys, hydro_assets.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not set(unwanted.split()) & set(loaded)


def test_the_project_comes_from_the_option_the_environment_or_the_folder(
    built, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    assert "is not a project" in hydro("status", status=2)
    expected = hydro("sql", "FROM dams", "--project", built)
    assert hydro("--project", built, "sql", "FROM dams") == expected
    monkeypatch.setenv("HYDRO_PROJECT", str(built))
    assert hydro("sql", "FROM dams") == expected
    monkeypatch.delenv("HYDRO_PROJECT")
    monkeypatch.chdir(built)
    assert hydro("sql", "FROM dams") == expected


def test_csv_keeps_text_as_text(built_original):
    query = (
        """SELECT '09380000' id, '=1+1' formula, 'a,"b"' quoted, -1.5 n, 0.1::FLOAT f, NULL gap"""
    )
    assert hydro("sql", query, "--project", built_original) == (
        'id,formula,quoted,n,f,gap\n09380000,\'=1+1,"a,""b""",-1.5,0.1,\n'
    )


@pytest.mark.parametrize("table", ["dams", "catchment_descriptors"])
def test_counts_print_as_integers(built_original, table):
    query = f"SELECT DISTINCT dam_count FROM {table} ORDER BY ALL"
    assert hydro("sql", query, "--project", built_original) == "dam_count\n0\n1\n"


def test_sql_lists_its_tables(built_original):
    listing = hydro("sql", "--project", built_original)
    assert (
        'observations,"region, gauge_id, variable, time, value, unit, approved, qualifier"'
        in listing
    )


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("FROM metric", "Did you mean 'metrics'?"),
        ("FROM metrics", "not made yet"),
        ("SELEC", "syntax error"),
    ],
)
def test_a_bad_query_is_explained(unbuilt_original, query, complaint):
    assert complaint in hydro("sql", query, "--project", unbuilt_original, status=2)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("hydro.toml", "seed = 0", "seed = 1"),
        ("data/timeseries/csv/simulated/simulated_0002.csv", ",0.0,", ",0.1,"),
    ],
)
def test_sql_says_when_a_table_is_behind(built, file, old, new):
    assert "Note" not in hydro("--project", built, "sql", "FROM metrics LIMIT 1")
    replace_in(built / file, old, new)
    assert "metrics may be out of date" in hydro("--project", built, "sql", "FROM metrics LIMIT 1")


def test_the_demo_runs_and_says_that_it_is_simulated(brief_training, tmp_path, monkeypatch):
    fewer_basins = partial(regions.write_simulated_basins, basin_count=4, year_count=9)
    monkeypatch.setattr(regions, "write_simulated_basins", fewer_basins)
    output = hydro("demo", tmp_path / "demo")
    assert "Median test NSE in simulated (simulated data)" in output
    assert f"Report: {tmp_path / 'demo/reports/simulated.html'}" in output
    for product in ("floods", "stage", "correction", "outlook"):
        assert "Simulated data" in (tmp_path / f"demo/reports/simulated_{product}.html").read_text()
    assert "The sensor found: simulated_stage has new data" in output
    assert "Forecast simulated_stage-20200921T05" in output
    assert "All hashes agree" in output
    assert "ui --project" in output
