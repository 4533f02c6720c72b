"""On invented files."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hydro_assets.errors import HydroError
from hydro_assets.sources.peak_files import read_peak_records
from hydro_assets.sources.peak_records import nwis_codes

WATSTORE = """\
Z01234567                       USGS
H01234567       4030001001500003131145SW10250004100            2370.00
N01234567       INVENTED CREEK
301234567       1950       90007B
301234567       19601015    750                7.14
301234567       196203     45.04B
301234567       19630530                       5.35
301234567       19640718    3106
"""
PEAKS = [[1950, 9000], [1961, 750], [1962, 45], [1964, 310]]
RDB = "#  USGS 01234567 A CREEK\nagency_cd\tsite_no\tpeak_dt\tpeak_va\tpeak_cd\n5s\t15s\t10d\t8s\t33s\n"
RDB_ROWS = "{}\t9000\t7,Bm\n{}\t750\t\n{}\t45\t4,Bd\n{}\t\t\n{}\t310\t6".replace(
    "{}", "USGS\t01234567\t{}"
)


def api_page(**extra):
    rows = [(*peak, "00060") for peak in PEAKS] + [(1963, 5.35, "00065")]
    words = [["HISTORIC", "MONTHUNKNOWN"], None, ["LESSTHAN", "DAYUNKNOWN"], ["REGULATED"], None]
    names = ("water_year", "value", "parameter_code")
    features = [
        {"properties": dict(zip(names, row, strict=True), qualifier=qualifier, time="2000-01-01")}
        for row, qualifier in zip(rows, words, strict=True)
    ]
    for feature in features:
        feature["properties"]["monitoring_location_id"] = "USGS-01234567"
    return json.dumps({"features": features, **extra})


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="peaks.txt"):
        (tmp_path / name).write_text(text)
        return read_peak_records(tmp_path / name)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        WATSTORE,
        RDB + RDB_ROWS.format("1950-00-00", "1960-10-15", "1962-03-00", "1963-05-30", "1964-07-18"),
        RDB + RDB_ROWS.format("00/00/1950", "10/15/1960", "03/00/1962", "5/30/1963", "7/18/1964"),
        RDB.replace("site_no", "Site No")
        + RDB_ROWS.format("1950", "1960-10", "1962", "1963", "1964"),
        api_page(),
        "Invented\n\nSite No;Water Year;Peak (cfs);Code\n1234567;1950;9000;7B\n1234567;1961;750;\n"
        "1234567;1962;45,0;4 B\n1234567;1963;;\n1234567;1964;310;6\n",
    ],
)
def test_every_format_gives_the_same_peaks(read, text):
    columns = [
        "gauge_id",
        "water_year",
        "lower_cfs",
        "upper_cfs",
        "codes",
        "is_historic",
        "is_regulated",
    ]
    assert read(text).peaks[columns].to_numpy().tolist() == [
        ["01234567", 1950, 9000, 9000, "7,B", True, False],
        ["01234567", 1961, 750, 750, "", False, False],
        ["01234567", 1962, 0, 45, "4,B", False, False],
        ["01234567", 1964, 310, 310, "6", False, True],
    ]


@pytest.mark.parametrize(
    "text",
    [
        "water_year,peak_cfs\n1950,9000\n1961,750\n1962,45\n1964,310\n",
        "1950 9000\n1961 750\n1962 45\n1964 310\n",
        "date,stage_ft,Q\n1950,1,9000\n1960-10-15,2,750\n1962-03,3,45\n1964-07-18,4,310\n",
        "year,date,peak\n1950,,9000\n1960,15/10/1960,750\n1962,1/3/1962,45\n1964,18/7/1964,310\n",
        "wy,flow m3/s\n1950,254.8516\n1961,21.23763\n1962,1.274258\n1964,8.778222\n",
        "wy,value,unit\n1950,254.8516,m3/s\n1961,750,cfs\n1962,45,ft^3/s\n1964,310,\n",
    ],
)
def test_plain_tables(read, text):
    peaks = read(text, "creek.csv").peaks
    assert peaks[["water_year", "flow_cfs"]].to_numpy() == pytest.approx(np.array(PEAKS), rel=1e-5)
    assert set(peaks["gauge_id"]) == {"creek"}


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("a.txt", "", "is empty"),
        ("a.txt", "Dear reader", "not a peak file"),
        ("a.txt", "year,peak\n1950,12\n195x,13", "line 3: year is '195x'"),
        ("a.txt", "year,stage\n1950,12", "no column of peak flows"),
        ("a.txt", "year,peak_a,peak_b\n1950,12,13", "could be peak_a, peak_b"),
        ("a.txt", "year,peak_kcfs\n1950,12", "convert 'peak_kcfs'"),
        ("a.txt", "date,peak\n03/10/1950,12\n04/11/1951,12", "day or month first"),
        ("a.txt", WATSTORE.replace("    750", "    7S0"), "line 5"),
        ("a.txt", WATSTORE[:-3], "line 8: the file is cut short"),
        ("a.txt", api_page(links=[{"rel": "next"}]), "only one page"),
        ("a.txt", api_page()[:-20], "not whole JSON"),
        ("a.psf", "I ASCI lost.txt", "line 1: cannot find lost.txt"),
        ("a.psf", "Station 1\nPCPT_Tresh 1 2 3 4", "line 2: .*Did you mean 'pcpt_thresh'"),
        ("a.psf", "Station 1\nInterval 1980 50 45", "line 2: cannot read"),
        ("a.psf", "Station 1\nLOType FIXED", "Add its LoThresh"),
    ],
)
def test_mistakes_are_named(read, name, text, complaint):
    with pytest.raises(HydroError, match=complaint):
        read(text, name)


def test_a_psf_is_laid_over_its_peak_file_also_in_a_folder(read, tmp_path):
    read(WATSTORE)
    records = read(
        "I ASCI C:\\Old Folder\\PEAKS.TXT\nO ConfInterval 0.95\nStation 1234567\n' a comment\n"
        " PCPT_Thresh 1940 1970 0 1E+20 Default\n PCPT_Thresh 1940 1960 8000 1E+20\n"
        " Peak 1950 9500\n Peak 1961 -8888\n Peak 1965 80 'from a diary\n Interval 1962 10 45\n"
        " GenSkew -0.2\n SkewSE 0.4\n LoThresh 20\n Urb/Reg Yes\n HiThresh 5000\n",
        "run.psf",
    )
    peaks = records.peaks.sort_values("water_year")
    assert peaks[["water_year", "lower_cfs", "upper_cfs", "is_historic"]].to_numpy().tolist() == [
        [1950, 9500, 9500, True],
        [1961, 0, np.inf, False],
        [1962, 10, 45, False],
        [1964, 310, 310, False],
        [1965, 80, 80, False],
    ]
    assert records.thresholds.iloc[1].tolist() == ["01234567", 1940, 1960, 8000, np.inf, 1]
    expected = {
        "name": "INVENTED CREEK",
        "latitude_deg": 40.5,
        "longitude_deg": -100.25,
        "regional_skew": -0.2,
        "skew_se": 0.4,
        "confidence": 0.95,
        "regulated_peaks": "use",
        "low_outlier_test": "fixed",
        "remarks": "Not used from the .psf: HiThresh 5000.",
    }
    assert records.gauges.loc[0, list(expected)].to_dict() == expected
    assert read_peak_records(tmp_path).peaks.equals(records.peaks)


def test_words_are_not_taken_for_codes():
    assert nwis_codes("GHNOTASSCPKQ, local, ice, Bd, 2.0, 1259") == "1,2,5,9,B"


@settings(max_examples=12)
@given(st.integers(1000, 2100), st.integers(0, 12), st.integers(0, 28))
def test_a_peak_keeps_its_water_year(tmp_path_factory, year, month, day):
    path = tmp_path_factory.mktemp("dates") / "peaks"
    blanked = "".join(f"{part:02}" if part else "  " for part in (month, day))
    for text in (
        f"{RDB}USGS\t01234567\t{year}-{month:02}-{day:02}\t5\t\n",
        f"301234567       {year}{blanked}      5\n",
    ):
        path.write_text(text)
        assert read_peak_records(path).peaks["water_year"].tolist() == [year + (month >= 10)]


@settings(max_examples=20)
@given(st.integers(0, len(WATSTORE) - 1), st.text(" 3-.x\n\t,", max_size=3))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, place, damage):
    path = tmp_path_factory.mktemp("damaged") / "peaks"
    path.write_text(WATSTORE[:place] + damage + WATSTORE[place + 1 :])
    try:
        peaks = read_peak_records(path).peaks
    except HydroError as error:
        assert str(path) in str(error)
    else:
        assert 3 <= len(peaks) <= 5


def test_a_row_of_units_gives_the_peaks_their_unit(tmp_path):
    (tmp_path / "peaks.csv").write_text("year,peak\n,m3/s\n1990,1\n1991,10\n")
    peaks = read_peak_records(tmp_path / "peaks.csv").peaks
    assert peaks["flow_cfs"].tolist() == pytest.approx([35.3147, 353.147], rel=1e-5)
