"""The whole graph, through the command line."""

import shutil
import signal
import subprocess
import sys
import time

import dagster as dg
import numpy as np
import pytest

from hydro_assets.defs.instance import open_instance
from hydro_assets.project.project import Project
from hydro_assets_tests.support import (
    changed,
    edit_series,
    hydro,
    replace_in,
    series_file,
    sql,
    stored_bytes,
    versions,
    write_camels,
)

FITTED = (
    "catchment_descriptors",
    "basin_sets",
    "pooled_model",
    "subgroup_models",
    "finetuned_models",
    "pooled_forecast_model",
    "forecast_models",
    "model_registry",
)
CHOSEN = (
    "simulations",
    "gauge_corrections",
    "calibrated_simulations",
    "model_selection",
    "predictions",
)


def runs(root):
    with open_instance(Project.open(root)) as instance:
        return instance.get_runs()


def test_the_tables_hold_what_the_manual_says(built_original):
    classes = sql(built_original, "SELECT subgroup, count(*) n FROM basin_classes GROUP BY 1")
    assert dict(classes.to_numpy()) == {"pooled": 8, "natural": 4, "ephemeral": 2, "reservoir": 2}
    counts = sql(
        built_original,
        "SELECT model, period, count(*) n FROM predictions WHERE kind = 'simulation' GROUP BY ALL",
    )
    assert len(counts) == 14
    assert set(counts["n"]) == {8 * 1096}
    nse = sql(
        built_original,
        """WITH by_hand AS (
            SELECT gauge_id, 1 - avg((p.value - o.value) ^ 2) / var_pop(o.value) AS nse
            FROM predictions p JOIN observations o USING (gauge_id)
            WHERE o.time = valid_time AND model = 'selected' AND period = 'test'
                AND kind = 'simulation' GROUP BY 1)
        SELECT nse, value FROM by_hand JOIN metrics USING (gauge_id)
        WHERE model = 'selected' AND period = 'test' AND metric = 'nse' AND kind = 'simulation'""",
    )
    np.testing.assert_allclose(nse["nse"], nse["value"], rtol=1e-6)
    assert len(nse) == 8
    assert nse["nse"].median() > 0.6


def test_a_second_run_does_nothing(built, run_history):
    before, run_count = stored_bytes(built), len(runs(built))
    series_file(built, 1).touch()
    assert "nothing was recomputed" in hydro("run", "--project", built)
    assert "Everything is current" in hydro("status", "--project", built)
    assert (stored_bytes(built), len(runs(built))) == (before, run_count)


def test_a_file_saved_another_way_remakes_nothing(built):
    before = versions(built)
    replace_in(series_file(built, 2), ",", ";")
    assert "Everything is current" in hydro("status", "--project", built)
    assert "nothing was recomputed" in hydro("run", "--project", built)
    assert versions(built) == before


def test_one_edited_value_remakes_its_partition_and_what_depends_on_it(built):
    before, stored = versions(built), stored_bytes(built)
    edit_series(built, 2, "streamflow", ["2018-11-05"], lambda flow: flow + 1)
    status = [line.split()[:3] for line in hydro("status", "--project", built).splitlines()]
    first_stale = next(line for line in status if line[0] == "stale")
    assert first_stale == ["stale", "raw_gauges", "sim/2019:"]
    stale = {line[1] for line in status if line[0] == "stale"}
    assert stale.isdisjoint({"reanalysis_forcing", *FITTED, *CHOSEN})

    made = {line.split()[0] for line in hydro("run", "--project", built).splitlines()}
    assert made.isdisjoint({"reanalysis_forcing", *FITTED, *CHOSEN})
    assert changed(before, versions(built)) == {
        *("raw_gauges/sim/2019", "metrics/sim", "report/sim"),
        *("annual_flow", "stg_daily_scores", "basin_skill", "subgroup_skill", "lead_skill"),
        *("forecast_predictions/sim", "forecast_metrics/sim", "forecasts/sim", "conditions/sim"),
    }
    assert stored.items() <= stored_bytes(built).items()


def test_an_edited_training_value_retrains(built, brief_training):
    before = versions(built)
    edit_series(built, 2, "streamflow", ["2013-05-05"], lambda flow: flow + 1)
    hydro("run", "pooled_model", "--project", built)
    assert changed(before, versions(built)) == {
        "raw_gauges/sim/2013",
        "catchment_descriptors/sim",
        "pooled_model/sim",
    }


@pytest.mark.parametrize("validate_from", ["2014-04-01", "2016-04-01"], ids=["long", "short"])
def test_the_test_periods_flow_reaches_nothing_fitted_or_chosen(
    unbuilt, brief_training, tmp_path, validate_from
):
    # Periods that meet in the middle of a water year share a partition.
    settings = unbuilt / "hydro.toml"
    replace_in(settings, "2012-10-01/2014-09-30", "2012-04-01/2013-12-31")
    replace_in(settings, "2014-10-01/2017-09-30", f"{validate_from}/2017-06-30")
    test = ("2017-07-01", "2020-09-30") if validate_from < "2016" else ("2014-01-01", "2016-03-31")
    replace_in(settings, "2017-10-01/2020-09-30", "/".join(test))
    corrupted = shutil.copytree(unbuilt, tmp_path / "corrupted")
    for number in range(1, 9):
        wrong = (0, 500, np.nan)[number % 3]
        edit_series(corrupted, number, "streamflow", slice(*test), lambda _, wrong=wrong: wrong)

    hydro("run", "metrics", "--project", unbuilt)
    shutil.copytree(
        unbuilt / "store", corrupted / "store"
    )  # what has the same inputs is not remade
    hydro("run", "metrics", "--project", corrupted)
    moved = {label.split("/")[0] for label in changed(versions(unbuilt), versions(corrupted))}
    assert moved == {"raw_gauges", "metrics", "forecast_predictions", "forecast_metrics"}
    judged_on = sql(unbuilt, "SELECT DISTINCT judged_on FROM model_selection").iloc[0, 0]
    assert ("cross-validation" in judged_on) == (validate_from > "2016")


def cut_in_a_line(root):
    series_file(root, 3).write_text(series_file(root, 3).read_text()[:50_000].rsplit(",", 1)[0])


def cut_after_a_line(root):
    series_file(root, 3).write_text(
        "".join(series_file(root, 3).read_text().splitlines(True)[:900])
    )


def drop_an_attribute(root):
    replace_in(next(root.rglob("attributes_other*")), "gauge_lat", "other")


def list_an_unknown_gauge(root):
    replace_in(root / "hydro.toml", "# gauges = [", 'gauges = ["09999999", ')


def write_kelvin(root):
    edit_series(root, 5, "temperature_2m_mean", ["2016-01-01"], lambda celsius: 273)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (cut_in_a_line, "The file looks truncated"),
        (cut_after_a_line, "simulated_0003.csv looks truncated: it ends on 2014-03-17"),
        (drop_an_attribute, "attributes_other_simulated.csv has no column 'gauge_lat'"),
        (list_an_unknown_gauge, "unknown gauge 09999999"),
        (write_kelvin, "temperature_mean is 273 at gauge simulated_0005 on 2016-01-01"),
        (lambda root: shutil.rmtree(root / "data"), "data is not a folder"),
    ],
)
def test_bad_input_is_named_and_harms_nothing(built, built_original, spoil, complaint):
    before, stored = versions(built), stored_bytes(built)
    spoil(built)
    assert complaint in hydro("run", "--project", built, status=2)
    failing = [
        line for line in hydro("status", "--project", built).splitlines() if "failing " in line
    ]
    assert any(complaint in line for line in failing)
    assert versions(built) == before
    assert stored.items() <= stored_bytes(built).items()

    shutil.copytree(built_original / "data", built / "data", dirs_exist_ok=True)
    shutil.copy(built_original / "hydro.toml", built)
    assert "nothing was recomputed" in hydro("run", "--project", built)


def test_a_shorter_record_can_be_accepted(built):
    cut_after_a_line(built)
    replace_in(
        built / "hydro.toml", "allow_shorter_records = false", "allow_shorter_records = true"
    )
    hydro("run", "raw_gauges", "--project", built)
    query = "SELECT max(time)::DATE FROM observations WHERE gauge_id = 'simulated_0003'"
    assert sql(built, query).iloc[0, 0] == "2014-03-17"


def test_damaged_files_and_deleted_reports_are_made_again(built):
    before, report = versions(built), (built / "reports/sim.html").read_bytes()
    next(built.glob("store/versions/raw_gauges/*/*.parquet")).write_bytes(b"rot")
    next(built.glob("store/versions/pooled_model/*/weights*")).unlink()
    shutil.rmtree(built / "reports")
    assert "is missing or altered" in hydro(
        "sql", "FROM observations", "--project", built, status=2
    )
    assert "a stored file is damaged" in hydro("status", "--project", built)
    hydro("run", "--project", built)
    assert versions(built) == before
    assert (built / "reports/sim.html").read_bytes() == report


def test_an_interrupted_and_then_killed_run_is_finished_by_the_next(
    unbuilt, built_original, run_history
):
    command = [sys.executable, "-m", "hydro_assets", "run", "--project", unbuilt]
    for stop, asset in ((signal.SIGINT, "pooled_model"), (signal.SIGKILL, "subgroup_models")):
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        while process.poll() is None and not list(
            unbuilt.glob(f".work/checkpoints/{asset}*/*/[!.]*")
        ):
            time.sleep(0.002)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode == (130 if stop == signal.SIGINT else -stop)
    hydro("run", "subgroup_models", "--project", unbuilt)
    assert "subgroup_models/sim/E_natural" in versions(unbuilt)
    assert versions(unbuilt).items() <= versions(built_original).items()
    assert dg.DagsterRunStatus.STARTED not in {run.status for run in runs(unbuilt)}


def test_an_empty_subgroup_does_not_make_its_asset_look_current(tmp_path, brief_training):
    hydro("init", tmp_path, "--from", write_camels(tmp_path / "camels"))
    hydro("run", "subgroup_models", "--preset", "quick", "--project", tmp_path)
    next(tmp_path.glob("store/versions/subgroup_models/*/weights*")).unlink()
    lines = [line.split()[:2] for line in hydro("status", "--project", tmp_path).splitlines()]
    assert [state for state, asset in lines if asset == "subgroup_models"] == ["stale"]


def test_a_second_region_with_no_dams_odd_gauges_and_empty_subgroups(built, brief_training):
    before = versions(built)
    camels = write_camels(built / "camels", ("01000001", "01000002", "01000003", "01000004"))
    next(camels.rglob("01000003_lump*")).unlink()
    replace_in(camels / "camels_attributes_v2.0/camels_soil.txt", "01000002;2.5", "01000002;NA")
    hydro("add", "east", "--from", camels, "--project", built)

    for output in (hydro("run", "--project", built), hydro("status", "--project", built)):
        assert "Note on east: No dam data: no basin can be classed as reservoir" in output
        assert "Left out: 01000003 (0 days of forcing" in output
        assert "Missing attribute bedrock_depth_m at 01000002" in output
    assert "No dam data" in (built / "reports/east.html").read_text()
    assert "No dam data" not in (built / "reports/sim.html").read_text()
    gauges = sql(
        built, "SELECT DISTINCT gauge_id FROM predictions WHERE region = 'east' ORDER BY 1"
    )
    assert gauges["gauge_id"].tolist() == ["01000001", "01000002", "01000004"]
    assert {label for label in changed(before, versions(built)) if "/sim" in label} <= {
        "report/sim"
    }

    # One region's fault does not stop the other.
    shutil.rmtree(camels)
    edit_series(built, 2, "streamflow", ["2018-11-05"], lambda flow: flow + 1)
    output = hydro("run", "--project", built, status=2)
    assert "camels is not a folder" in output
    assert "sim.html" in output
    assert "east.html" not in output


def test_a_selection_makes_only_what_it_needs(unbuilt):
    hydro("run", "raw_gauges", "--project", unbuilt)
    assert {label.split("/")[0] for label in versions(unbuilt)} == {"raw_gauges"}
    assert "Did you mean 'raw_gauges'?" in hydro("run", "raw_gages", "--project", unbuilt, status=2)


def test_a_period_moved_past_the_forcing_is_refused(built):
    for number in range(1, 9):
        edit_series(
            built, number, "total_precipitation_sum", slice("2019-10-01", None), lambda _: np.nan
        )
    replace_in(built / "hydro.toml", 'test = "2017-10-01', 'test = "2019-10-01')
    assert "no forcing to simulate its test period" in hydro("run", "--project", built, status=2)
