"""The user's own flow, forcing and attributes."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from hydro_assets.daily.record import Record
from hydro_assets.errors import HydroError
from hydro_assets.sources.region import open_folder
from hydro_assets.sources.usgs_legacy import read_series
from hydro_assets_tests.support import hydro, replace_in, sql

DAYS = pd.date_range("2000-01-01", "2004-09-30")


def tables():
    keys = pd.MultiIndex.from_product([["0042", "Río <b>"], DAYS], names=["gauge_id", "date"])
    rows, day = keys.to_frame(index=False), keys.get_level_values("date").day
    return {
        "flow": rows.assign(flow_m3s=day / 4),
        "forcing": rows.assign(
            precipitation_mm=day % 5 * 1.5, temperature_max_c=day + 0.5, temperature_min_c=-2.5
        ),
        "attributes": pd.DataFrame(
            {
                "gauge_id": keys.levels[0],
                "area_km2": [86.4, 43.2],
                "Lat": [-33.5, 8.5],
                "lon": [150, -12],
            }
        ),
    }


@pytest.fixture
def folder(tmp_path):
    for name, table in tables().items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    return tmp_path


def test_own_tables_reach_the_store(folder):
    hydro("init", folder / "own", "--from", folder)
    hydro("run", "catchment_descriptors", "--project", folder / "own")
    rows = sql(folder / "own", "FROM catchment_descriptors").set_index("gauge_id")
    assert rows["flow_mean_mm_per_day"].to_dict() == pytest.approx(
        {"0042": 3.93, "Río <b>": 7.86}, abs=0.01
    )
    assert rows["latitude_deg"].tolist() == [-33.5, 8.5]
    assert rows["temperature_c"].tolist() == pytest.approx([6.86] * 2, abs=0.01)


@given(
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), None]),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y"]),
    st.booleans(),
)
def test_any_way_of_saving_gives_the_same_record(tmp_path_factory, marks, date_format, loses_zeros):
    folder = tmp_path_factory.mktemp("own")
    for name, table in tables().items():
        if loses_zeros and name == "flow":
            table["gauge_id"] = table["gauge_id"].str.lstrip("0")
        table = table.rename(columns=str.upper).sample(frac=1, random_state=0)
        if marks:
            table.to_csv(
                folder / f"{name}.csv",
                index=False,
                sep=marks[0],
                decimal=marks[1],
                date_format=date_format,
            )
        else:
            table.to_parquet(folder / f"{name}.parquet")
    record = Record.read(folder)
    runoff = record.runoff_mm("2000-01-01/2004-09-30")
    np.testing.assert_allclose(runoff.loc[["0042", "Río <b>"]], [DAYS.day / 4, DAYS.day / 2])
    np.testing.assert_allclose(record.forcing["precipitation"], [DAYS.day % 5 * 1.5] * 2)


@pytest.mark.parametrize(
    ("name", "old", "new", "complaint"),
    [
        ("flow", "flow_m3s", "flow", "named with its unit"),
        (
            "flow",
            "0042,2000-01-03,0.75",
            "0042,2000-01-02,0.75",
            "line 4: 2000-01-02 appears twice",
        ),
        ("flow", "0042,2000-01-03,0.75", ",2000-01-03,0.75", "line 4: gauge_id is empty"),
        ("forcing", "precipitation_mm", "precipitation_in", "Did you mean 'precipitation_mm'"),
        ("attributes", "area_km2", "area", "as area_km2"),
    ],
)
def test_a_doubtful_table_is_refused(folder, name, old, new, complaint):
    replace_in(folder / f"{name}.csv", old, new)
    with pytest.raises(HydroError, match=complaint):
        Record.read(folder)


def test_saved_usgs_files_with_local_grids_and_polygons(tmp_path):
    rows = "".join(
        f"USGS\t01000001\t{day:%Y-%m-%d}\t{'Ice' if day.day == 9 else day.day}\tA:e\n"
        for day in DAYS
    )
    (tmp_path / "saved.rdb").write_text(
        f"# made up\nagency_cd\tsite_no\tdatetime\t7_00060_00003\t7_00060_00003_cd\n"
        f"5s\t15s\t20d\t14n\t10s\n{rows}"
    )
    (tmp_path / "grids").mkdir()
    outline = '{"type": "Polygon", "coordinates": [[[30, 0], [30.1, 0], [30.1, 0.1], [30, 0.1], [30, 0]]]}'
    (tmp_path / "grids/basin.geojson").write_text(outline)
    hours = pd.date_range(DAYS[0], DAYS[-1] + pd.Timedelta(days=1), freq="h")
    axes = {"valid_time": hours, "latitude": [0.2, 0.1, 0.0], "longitude": [30.0, 30.1, 30.2]}

    def write_grids(mm_per_hour):
        running_m = ((hours.hour.to_numpy() - 1) % 24 + 1)[:, None, None] * np.full(
            (3, 3), mm_per_hour / 1000
        )
        grids = xr.Dataset(
            {"tp": (list(axes), running_m), "t2m": (list(axes), 0 * running_m + 290)}, axes
        )
        for year, part in grids.groupby("valid_time.year"):
            part.to_netcdf(tmp_path / f"grids/{year}.nc")

    write_grids(0.25)
    root = tmp_path / "own"
    hydro(
        "init",
        root,
        "--from",
        tmp_path,
        "--weather",
        tmp_path / "grids",
        "--polygons",
        tmp_path / "grids/basin.geojson",
    )
    hydro("run", "catchment_descriptors", "--project", root)
    basin = sql(root, "FROM catchment_descriptors").iloc[0]
    assert (basin["area_km2"], basin["precipitation_mm_per_day"]) == pytest.approx(
        (123.09, 6), rel=1e-3
    )
    flow = sql(
        root, "SELECT DISTINCT approved, qualifier, unit, count(*) FROM observations GROUP BY ALL"
    )
    assert flow.to_numpy().tolist() == [[True, "ESTIMATED", "ft3/s", sum(DAYS.day != 9)]]
    assert "nothing was recomputed" in hydro("run", "catchment_descriptors", "--project", root)

    write_grids(0.5)
    hydro("run", "catchment_descriptors", "--project", root)
    assert sql(root, "FROM catchment_descriptors")["precipitation_mm_per_day"][0] == pytest.approx(
        12
    )


def test_remarks_are_skipped_even_over_several_lines_and_a_spoiled_number_is_not(folder):
    for name in ("forcing", "attributes"):
        tables()[name].assign(remarks="read by\nmeter 2").to_csv(
            folder / f"{name}.csv", index=False
        )
    assert Record.read(folder).attributes["area_km2"].tolist() == [86.4, 43.2]
    replace_in(folder / "attributes.csv", "43.2", "about 43")
    with pytest.raises(HydroError, match="line 4: area_km2 is 'about 43'"):
        Record.read(folder)
    replace_in(folder / "attributes.csv", 'meter 2"\nRío', "meter 2\nRío")
    with pytest.raises(HydroError, match=r"quotation mark|values where"):
        Record.read(folder)


def test_a_spreadsheets_wrapped_ids_and_row_of_units_change_nothing(folder):
    replace_in(folder / "flow.csv", "\n0042,", "\n'0042,")
    replace_in(folder / "flow.csv", "flow_m3s\n", "flow_m3s\n,,m3/s\n")
    tables = open_folder(folder)
    assert tables.gauge_ids == ["0042", "Río <b>"]
    assert tables.read_flow("0042")["value"].tolist() == list(DAYS.day / 4)


def test_recorded_values_keep_their_times_through_a_spreadsheet(tmp_path):
    (tmp_path / "iv.rdb").write_text(
        "site_no,datetime,tz_cd,01_00060\n1234567,1/13/2014 23:15,EST,5\n1234567,1/14/2014 0:00,EST,6\n"
    )
    rows = read_series(tmp_path / "iv.rdb")
    assert rows["time"].astype("str").tolist() == ["2014-01-14 04:15:00", "2014-01-14 05:00:00"]
    assert set(rows["gauge_id"]) == {"01234567"}
