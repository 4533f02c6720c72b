import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hydro_assets.errors import HydroError
from hydro_assets.sources.series_table import read_series, spacing_of

HOURLY_FORMS = [
    "%Y-%m-%d %H:%M",
    "%Y-%m-%dT%H:%M:%S",
    "%Y-%m-%d_%H:%M:%S",
    "%m/%d/%Y %I:%M %p",
    "%d.%m.%Y %H:%M",
    "%d %b %Y %H:%M:%S",
    "%Y%m%d%H%M",
]


def write(path, times, separator=",", top="", heading="time"):
    rows = [f"{time}{separator}{n % 7 + 0.5}{separator}{n % 3}" for n, time in enumerate(times)]
    path.write_text(top + "\n".join([separator.join([heading, "05082500", "Rain"]), *rows]) + "\n")
    return path


@given(
    first=st.sampled_from(["2019-03-01", "2019-10-20", "2020-02-20", "2020-09-25"]),
    zone=st.sampled_from(["America/Chicago", "Europe/Berlin", "Asia/Seoul", "UTC"]),
    form=st.sampled_from(HOURLY_FORMS),
    separator=st.sampled_from(",;\t"),
    backwards=st.booleans(),
)
def test_local_times_in_any_spelling_come_back_in_utc(
    tmp_path_factory, first, zone, form, separator, backwards
):
    utc = pd.date_range(first, periods=24 * 35, freq="h", tz="UTC", unit="us")
    typed = utc.tz_convert(zone).strftime(form)[:: -1 if backwards else 1]
    path = write(
        tmp_path_factory.mktemp("t") / "t.csv", typed, separator, "Red River, provisional\n\n"
    )
    series = read_series(path, "05082500", zone=zone)
    assert list(series.index) == list(utc.tz_localize(None))
    assert list(series["05082500"])[:: -1 if backwards else 1] == [
        n % 7 + 0.5 for n in range(len(utc))
    ]


@pytest.mark.parametrize(
    "form", ["%Y/%m", "%m/%Y", "%Y-%b", "%Y%m", "%b %Y", "%m/%d/%Y", "%d/%m/%Y", "%Y-%m-15"]
)
def test_a_month_is_its_first_day(tmp_path, form):
    months = pd.date_range("1953-01", periods=30, freq="MS", unit="us")
    series = read_series(
        write(tmp_path / "t.csv", months.strftime(form), heading="When"), "05082500"
    )
    assert list(series.index) == list(months)
    assert spacing_of(series.index) == "month"


def test_months_in_two_columns_as_usgs_heads_them(tmp_path):
    path = write(
        tmp_path / "t.csv", ["1999,11", "1999,12", "2000,1", "2000,2"], heading="year_nu,month_nu"
    )
    series = read_series(path, "05082500")
    assert list(series.index.strftime("%Y-%m")) == ["1999-11", "1999-12", "2000-01", "2000-02"]
    assert list(series.columns) == ["05082500", "Rain"]


def test_zones_in_the_file_and_hours_that_run_to_24(tmp_path):
    expected = list(pd.date_range("2020-01-01 14:00", periods=3, freq="h"))
    for typed, zone in (
        (["2020010123", "2020010124", "2020010201"], "UTC+9"),
        (["2020-01-01T08:00-06:00", "2020-01-01 15:00Z", "2020-01-01 11:00 EST"], None),
        (["2020-01-01 23:00", "2020-01-02", "2020-01-02 01:00"], "asia/seoul"),
    ):
        assert (
            list(read_series(write(tmp_path / "t.csv", typed), "05082500", zone=zone).index)
            == expected
        )


def test_parquet_with_a_zone_equals_text(tmp_path):
    times = pd.date_range("2020-03-07", periods=72, freq="h", tz="America/Denver", name="time")
    pd.DataFrame({"level": np.arange(72) / 8, "code": "A"}, times).to_parquet(
        tmp_path / "t.parquet"
    )
    series = read_series(tmp_path / "t.parquet", "level")
    assert list(series.columns) == ["level"]
    assert list(series.index) == list(times.tz_convert(None))


def test_headings_and_fill_values(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(
        "row,Year,Month,Day,5082500,RAIN mm,note,site\n"
        "1,2020,1,1,-999,2,fine,7\n2,2020,1,2,-1.5,0,iced up,7\n3,2020,1,3,2,1,fine,7\n"
    )
    series = read_series(path, "05082500")
    assert list(series.columns) == ["05082500", "RAIN mm"]
    np.testing.assert_array_equal(series["05082500"], [np.nan, -1.5, 2])
    assert list(read_series(path, "05082500", ["rain_mm"]).columns) == ["05082500", "rain_mm"]


@pytest.mark.parametrize(
    ("typed", "zone", "cause"),
    [
        (["2020-01-01 01:00", "2020-01-01 02:00"], None, "have no zone"),
        (["2020-01-01 01:00", "2020-01-01 02:00"], "Chicago/America", "not a time zone"),
        (["2020-03-08 01:00", "2020-03-08 02:00"], "America/Chicago", "line 3: .* never came"),
        (["2020-01-01 01:00Z", "2020-01-01 02:00"], "UTC", "line 3: .* has no zone"),
        (["2020-01-01 01:00", "2020-01-01 25:00"], "UTC", "line 3: .* not a time"),
        (["2020-01-01", "2020-01-02", "2020-01-01"], None, "line 4: .* a second time"),
        (["01/02/2020 01:00", "01/02/2020 02:00"], "UTC", "day or month first"),
        (["Jan-53", "Feb-53"], None, "line 2: 'Jan-53' has a year of two digits"),
        (["1953/01", "1953/02", "Notes"], None, "line 4: cannot read 'NOTES'"),
        (["43831", "43832"], None, "line 2: .* count of days"),
        (["one", "two"], None, "no column of times"),
    ],
)
def test_doubtful_times_are_refused(tmp_path, typed, zone, cause):
    with pytest.raises(HydroError, match=cause):
        read_series(write(tmp_path / "t.csv", typed), "05082500", zone=zone)


def test_a_mistyped_target_gets_a_suggestion(tmp_path):
    with pytest.raises(HydroError, match="Did you mean '05082500'"):
        read_series(write(tmp_path / "t.csv", ["2020-01-01"]), "05082050")


def test_a_row_of_units_is_skipped_and_doubtful_thousands_are_refused(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("date;level;flow\n;m;m3/s\n2020-01-01;1,25;2.743\n2020-01-02;1,5;980\n")
    assert list(read_series(path, "level", [])["level"]) == [1.25, 1.5]
    with pytest.raises(HydroError, match=r"line 3: flow is '2\.743', whose mark"):
        read_series(path, "level")


@pytest.mark.parametrize("cell", ["({}.5)", "<{}", "{}mm"])
def test_an_input_of_unreadable_numbers_is_named_and_not_dropped(tmp_path, cell):
    rows = "".join(f"2020-01-0{day},{day},{cell.format(day)}\n" for day in range(1, 6))
    (tmp_path / "table.csv").write_text("date,stage,rain\n" + rows)
    with pytest.raises(HydroError, match=r"line 2: rain is .* not a number"):
        read_series(tmp_path / "table.csv", "stage")
