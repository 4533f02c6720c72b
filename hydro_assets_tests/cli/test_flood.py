"""On simulated peaks."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner

from hydro_assets.cli.main import hydro as command
from hydro_assets.floods.at_site import flood_frequency
from hydro_assets_tests.floods.at_site.test_fit import FLOWS, gauge
from hydro_assets_tests.support import hydro


def test_table_json_and_plot(tmp_path):
    path = tmp_path / "peaks.csv"
    pd.concat([gauge("../$a^$", [*FLOWS, 0]), gauge("short", FLOWS[:4])]).to_csv(path, index=False)
    text = hydro("flood", path, "--plot", tmp_path / "curve.svg")
    for words in ("station skew alone", "1,500 years", "5% limit", "short: no fit (too_few_years)"):
        assert words in text
    assert [each.name for each in tmp_path.glob("*.svg")] == ["curve-..%2F%24a%5E%24.svg"]

    options = ["--regional-skew", "-0.2", "--skew-se", "0.4", "--confidence", "0.95", "--json"]
    fitted, short = json.loads(CliRunner().invoke(command, ["flood", str(path), *options]).stdout)
    expected = flood_frequency(path, -0.2, 0.4, confidence=0.95)
    for name in (
        "gauge_id",
        "mean",
        "std",
        "station_skew",
        "skew_used",
        "low_outlier_threshold",
        "confidence",
    ):
        assert fitted[name] == expected.statistics.loc[0, name]
    quantiles = pd.DataFrame(fitted["quantiles"])
    assert quantiles.equals(expected.quantiles[quantiles.columns])
    assert (short["reason"], short["mean"], short["quantiles"]) == ("too_few_years", None, [])


def test_peaks_in_m3s_are_answered_in_m3s(tmp_path):
    """The same numbers under the other unit give the same answer under it."""
    said, fitted = {}, {}
    for unit in ("cfs", "m3s"):
        path = tmp_path / f"{unit}.csv"
        peaks = {"gauge_id": "a", "water_year": range(1900, 1901 + len(FLOWS))}
        pd.DataFrame(peaks | {f"peak_{unit}": [*FLOWS, 0]}).to_csv(path, index=False)
        said[unit] = hydro("flood", path).split()
        [entry] = json.loads(hydro("flood", path, "--json"))
        fitted[unit] = pd.DataFrame(entry["quantiles"])
    assert said["m3s"] == [word.replace("cfs", "m3/s") for word in said["cfs"]]
    flows = fitted["cfs"]["flow_cfs"].to_numpy()
    assert fitted["m3s"]["flow_m3s"].to_numpy() == pytest.approx(flows, rel=1e-5)
    assert fitted["m3s"]["flow_cfs"].to_numpy() == pytest.approx(35.31467 * flows, rel=1e-5)
    hydro("flood", path, "--plot", tmp_path / "curve.svg")
    assert "Annual peak (m3/s)" in (tmp_path / "curve.svg").read_text()


def test_with_nothing_to_fit_it_fails_with_the_reason(tmp_path):
    gauge("a", FLOWS * 0).to_csv(tmp_path / "dry.csv", index=False)
    assert "(all_zeros)" in hydro("flood", tmp_path / "dry.csv", "--json", status=2)
    assert "Cannot read" in hydro("flood", tmp_path / "lost.csv", status=2)
