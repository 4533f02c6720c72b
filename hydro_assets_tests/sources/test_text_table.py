import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hydro_assets.errors import HydroError
from hydro_assets.sources.table_files import read_table
from hydro_assets.text_files import LARGEST_FILE_BYTES


def table_of(folder, text, encoding="utf-8"):
    (folder / "table.csv").write_bytes(text.encode(encoding))
    return read_table(folder / "table.csv", "date")


@given(
    values=st.lists(st.none() | st.integers(-(10**8), 10**8), min_size=40, max_size=40),
    first_day=st.dates(pd.Timestamp("1900-01-01").date(), pd.Timestamp("2020-01-01").date()),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    spelling=st.sampled_from(
        ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%Y%m%d", "%F 00:00"]
    ),
    title=st.sampled_from([[], ["Flow by date at Río Seco", ""], ["# exported"]]),
    decimal_comma=st.booleans(),
    missing=st.sampled_from(["", "NA", "NaN", "#N/A"]),
)
def test_any_way_of_saving_gives_the_same_values(
    tmp_path_factory,
    values,
    first_day,
    separator,
    line_end,
    encoding,
    spelling,
    title,
    decimal_comma,
    missing,
):
    days = pd.date_range(first_day, periods=len(values))
    numbers = np.array([np.nan if value is None else value / 100 for value in values])
    mark = "," if decimal_comma and separator != "," else "."
    cells = [missing if np.isnan(n) else f"{n:.2f}".replace(".", mark) for n in numbers]
    rows = [f"{day:{spelling}}{separator} {cell}" for day, cell in zip(days, cells, strict=True)]
    lines = [*title, f"DATE{separator}Flow ", *rows[:3], separator, *rows[3:], ""]

    table = table_of(tmp_path_factory.mktemp("table"), line_end.join(lines), encoding)
    assert list(table.dates("date")) == list(days)
    np.testing.assert_array_equal(table.numbers("flow"), numbers)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (("1,234.5", "7"), [1234.5, 7]),
        (("1.234,5", "0,25"), [1234.5, 0.25]),
        (("1 234", "2"), [1234, 2]),
    ],
)
def test_thousands_marks(tmp_path, cells, expected):
    text = "date;flow\n" + "".join(f"2000-01-01;{cell}\n" for cell in cells)
    assert table_of(tmp_path, text).numbers("flow").tolist() == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("date,flow\n01/02/2000,1\n01/03/2000,1\n", "line 2: '01/02/2000' may be day or month"),
        ("date,flow\n2000-01-01,1\n\n2000-02-30,1\n", "line 4: cannot read '2000-02-30'"),
        ("date,flow\n2000-01-01,1\n2000-01-02,Ice\n", "line 3: flow is 'Ice', not a number"),
        ("date,flow\n2000-01-01,inf\n", "line 2: flow is infinite"),
        ("date;flow\n2000-01-01;1,234\n", "line 2: .* decimals or for thousands"),
        ("date;flow\n2000-01-01;1.234\n", "line 2: .* decimals or for thousands"),
        ("date\tflow\n2000-01-01\t950\n2000-01-02\t1.087\n", "line 3: .* or for thousands"),
        ("date,flow\n36526,1\n", "line 2: '36526' is a spreadsheet's count of days"),
        ("date,flow\n1/13/00,1\n", "line 2: '1/13/00' has a year of two digits"),
        ("flow,date\n1,2000-01-01\n#DIV/0!,2000-01-02\n", "line 3: flow is '#DIV/0!'"),
        ("date,flow,rain\n2000-01-01,1,2\n2000-01-02,1", "line 3: .* truncated"),
        ("date,flow,Flow\n2000-01-01,1,2\n", "2 columns named 'flow'"),
        ("date,rain\n2000-01-01,1\n", "no column 'flow'"),
        ("date,flow\n", "no rows"),
        ("", "the file is empty"),
        ("date,flow\n2000-01-01,\0\0\0", "not a text file"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, text, complaint):
    with pytest.raises(HydroError, match=rf"table\.csv.*{complaint}"):
        table = table_of(tmp_path, text)
        table.dates("date")
        table.numbers("flow")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(LARGEST_FILE_BYTES + 1)
    with pytest.raises(HydroError, match="over the limit"):
        read_table(tmp_path / "huge.csv", "date")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('date,flow,rain\nx,"1,040",2.5\n', [1040]),
        ("date;flow;rain\nx;1.040;2.5\n", [1.04]),
        ("date,flow\nx,1.040\ny,2\n", [1.04, 2]),
        ("date,flow\nx,1\ny,2\nTotal,3\n", [1, 2]),
        ("date,flow\n#2 Dam,1\n#x,2\n# 3 of them\n#N/A,4\n", [1, 4]),
        ("# remark\n" * 100 + "date,flow\nx,1\n", [1]),
        ("date,flow\n" + "x,\N{MINUS SIGN}68.25\n" * 3, [-68.25] * 3),
    ],
)
def test_the_rest_of_the_file_settles_a_cell(tmp_path, text, expected):
    assert table_of(tmp_path, text).numbers("flow").tolist() == expected


@given(
    name=st.text("aZéñüÅø°µ–€<'=", min_size=1, max_size=6),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_short_name_is_never_garbled(tmp_path_factory, name, encoding):
    table = table_of(tmp_path_factory.mktemp("table"), f"date,name\n1,{name}\n", encoding)
    assert table.text("name").tolist() == [name]
