import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from hydro_assets.catchments.dams import storage_growth_notes
from hydro_assets.daily.features import dynamic_inputs, shared_forcing_names
from hydro_assets.errors import HydroError
from hydro_assets.periods import Period
from hydro_assets.quality.schemas import validate
from hydro_assets.sources import gages2, region
from hydro_assets_tests.support import replace_in, write_camels


def read(path, gauge_ids=None):
    folder = region.open_folder(path)
    gauge_ids = gauge_ids or folder.gauge_ids
    return (
        region.read_flow(folder, gauge_ids),
        region.read_forcing(folder, gauge_ids),
        region.read_attributes(folder, gauge_ids).set_index("gauge_id"),
    )


@pytest.fixture
def camels(tmp_path):
    return write_camels(tmp_path / "camels", last_day="2000-03-01")


def test_camels(camels):
    flow_file = next(camels.rglob("01000001_streamflow*"))
    replace_in(flow_file, "2000 01 02     2.00 A", "2000 01 02  -999.00 M")
    replace_in(flow_file, "2000 01 03     3.00 A", "2000 01 03     0.00 P:e")
    flow, forcing, attributes = read(camels)

    assert flow.iloc[:2, :].astype(object).to_numpy().tolist() == [
        ["01000001", "discharge", pd.Timestamp("2000-01-01"), 1.0, "ft3/s", True, "A"],
        ["01000001", "discharge", pd.Timestamp("2000-01-03"), 0.0, "ft3/s", False, "P:e"],
    ]
    leap_day = forcing.sel(gauge_id="09000002", time="2000-02-29")
    assert (leap_day.precipitation, leap_day.temperature_mean) == (1.5, 13.5)
    assert leap_day.shortwave_down == 150  # 300 W/m2 for half the day
    assert attributes.loc["09000002", ["area_km2", "elevation_m"]].tolist() == [100, 2.5]


def test_camels_as_its_archive_unpacks(camels, tmp_path):
    expected = read(camels)
    nested = camels / "basin_timeseries_v1p2_metForcing_obsFlow/basin_dataset_public_v1p2"
    nested.mkdir(parents=True)
    for name in ("usgs_streamflow", "basin_mean_forcing"):
        shutil.move(camels / name, nested)
    replace_in(next(nested.rglob("01000001_lump*")), "Year Mnth Day Hr\t", "")
    for path in (camels, nested):
        xr.testing.assert_identical(read(path)[1], expected[1])
        pd.testing.assert_frame_equal(read(path)[2], expected[2])


@pytest.mark.parametrize("pattern", ["01000001_streamflow*", "01000001_lump*"])
def test_a_file_cut_anywhere_in_a_line_is_called_truncated(camels, pattern):
    path = next(camels.rglob(pattern))
    text = path.read_text()
    line_start = text.index("\n", len(text) // 2) + 1
    for end in range(line_start + 1, text.index("\n", line_start)):
        path.write_text(text[:end])
        with pytest.raises(HydroError, match=f"{path.name}.*truncated"):
            read(camels)


def test_a_repeated_day_must_agree_with_itself(camels):
    path = next(camels.rglob("01000001_streamflow*"))
    expected = read(camels)[0]
    path.write_text(path.read_text() + "01000001 2000 01 05     5.00 A\n")
    pd.testing.assert_frame_equal(read(camels)[0], expected)
    path.write_text(path.read_text() + "01000001 2000 01 06     7.00 A\n")
    with pytest.raises(HydroError, match="line 63: 2000-01-06 appears twice"):
        read(camels)


def test_another_gauges_rows_are_refused(camels):
    replace_in(next(camels.rglob("01000001_streamflow*")), "01000001 2000 02", "09000002 2000 02")
    with pytest.raises(HydroError, match="line 32: this row is for gauge 09000002"):
        read(camels)


def test_mopex_dates_run_together_and_every_negative_flow_is_missing(tmp_path):
    rows = [
        ("1975 518", 0.5),
        ("1975 519", -99),
        ("1975 520", -50),
        ("197511 1", 0),
        ("19751112", 2),
    ]
    lines = [
        f"{day}{3:10.4f}{1.5:10.4f}{flow:10.4f}{10:10.4f}{-20:10.4f}\r\n" for day, flow in rows
    ]
    (tmp_path / "1048000.dly").write_bytes("".join(lines).encode())
    flow, forcing, _ = read(tmp_path)
    assert flow["time"].dt.strftime("%m-%d").tolist() == ["05-18", "11-01", "11-12"]
    assert flow["value"].tolist() == [0.5, 0, 2]
    assert forcing.sel(gauge_id="01048000", time="1975-05-19").temperature_mean == -5
    assert np.isnan(forcing.sel(time="1975-06-01").precipitation).all()


def test_caravan_netcdf_equals_its_csv(unbuilt):
    data = unbuilt / "data"
    expected = read(data)
    (data / "timeseries/netcdf/simulated").mkdir(parents=True)
    for path in data.glob("timeseries/csv/*/*.csv"):
        series = pd.read_csv(path, index_col="date", parse_dates=True).astype(np.float32)
        series.to_xarray().to_netcdf(data / f"timeseries/netcdf/simulated/{path.stem}.nc")
    shutil.rmtree(data / "timeseries/csv")
    pd.testing.assert_frame_equal(read(data)[0], expected[0])
    xr.testing.assert_identical(read(data)[1], expected[1])

    cut = data / "timeseries/netcdf/simulated/simulated_0003.nc"
    cut.write_bytes(cut.read_bytes()[:9000])
    with pytest.raises(HydroError, match=r"simulated_0003\.nc .* truncated"):
        read(data)


def test_gages2_as_usgs_splits_it(tmp_path):
    folder = tmp_path / "spreadsheets-in-csv-format"
    folder.mkdir()
    header = '"STAID","NDAMS_2009","STOR_NOR_2009","MAJ_NDAMS_2009"\n'
    (folder / "conterm_hydromod_dams.txt").write_text(
        header + '"9380000",5,1.5,2\n"01013500",0,0,0\n'
    )
    (folder / "AKHIPR_hydromod_dams.txt").write_text(header + '"15072000",1,-999,1\n')
    dams = gages2.read_dams(tmp_path, ["camels_09380000", "01013500", "15072000", "02000000"])
    np.testing.assert_array_equal(dams["major_dam_count"], [2, 0, 1, np.nan])
    np.testing.assert_array_equal(dams["dam_storage_mm"], [1.5, 0, np.nan, np.nan])


def test_real_mopex_agrees_with_real_camels(real_data):
    from hydro_assets.catchments.runoff import runoff_mm_per_day

    days = pd.date_range("1985-01-01", "2000-12-31")
    runoff = []
    for name in ("camels_us", "mopex"):
        flow, _, attributes = read(real_data / "daily" / name, ["09430500"])
        runoff.append(runoff_mm_per_day(flow, attributes["area_km2"], days).iloc[0])
        assert attributes["area_km2"].iloc[0] == pytest.approx(4828, rel=0.02)
    assert runoff[0].corr(runoff[1]) > 0.999
    assert runoff[0].mean() == pytest.approx(runoff[1].mean(), rel=0.02)


def test_real_caravan(real_data):
    flow, forcing, _ = read(real_data / "daily/caravan_native")
    assert (len(flow), str(flow["time"].max().date())) == (9496, "2018-12-31")
    first = forcing.isel(gauge_id=0, time=0)
    assert first.surface_pressure == pytest.approx(69_460)
    assert first.dew_point_max == pytest.approx(-5.78)
    assert first.snow_water_equivalent == pytest.approx(11.57)


def test_several_camels_forcings_at_once(camels):
    second = shutil.copytree(
        camels / "basin_mean_forcing/daymet", camels / "basin_mean_forcing/nldas"
    )
    replace_in(next(second.rglob("01000001*")), "\t1.50\t", "\t7.50\t")
    folder = region.open_folder(camels, "daymet, nldas")
    forcing = region.read_forcing(folder, folder.gauge_ids)
    validate("forcing", forcing)
    day = forcing.sel(gauge_id="01000001", time="2000-01-01")
    assert (day.precipitation, day.precipitation__nldas) == (1.5, 7.5)
    weather = {name: forcing[name].to_numpy() for name in shared_forcing_names(forcing)}
    assert "root_precipitation__nldas" in dynamic_inputs(
        weather, np.zeros(1), np.ones(2), derived=True
    )


def test_a_reservoir_built_in_the_record_is_named_from_gages2(tmp_path):
    decades = ",".join(f"pre{year}_STOR" for year in range(1940, 2000, 10))
    rows = {
        "new": "0,0,0,5,5,300,300",
        "old": "0,200,200,200,200,250,250",
        "ponds": "0,0,1,2,3,4,9",
    }
    path = tmp_path / "dams.csv"
    path.write_text(
        f"STAID,{decades},STOR_NID_2009\n" + "".join(f"{k},{v}\n" for k, v in rows.items())
    )
    history = gages2.read_storage_history(path, [*rows, "unknown"])
    [note] = storage_growth_notes(history, Period.of_water_years(1949, 1977))
    assert "since 1950 at new:" in note
    assert not storage_growth_notes(history, Period.of_water_years(1985, 2000))
    assert not storage_growth_notes(history, Period.of_water_years(2012, 2020))
