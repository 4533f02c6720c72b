import pandas as pd
import pytest

from hydro_assets.errors import HydroError
from hydro_assets.sources.gauge_ids import ids_in, match_gauges, read_gauge_list, usgs_key
from hydro_assets.sources.table_files import read_table

KNOWN = ["01013500", "09380000", "10336740"]


@pytest.mark.parametrize(
    "text",
    [
        "01013500\n09380000\n",
        "1013500\r\n\r\n9380000.0",
        "\ufeffgauge_id\n01013500\n09380000\n09380000\n",
        "My basins for 2024\n01013500 Fish River\nUSGS-09380000  # Lees Ferry\n",
        'Name;STAID\n"Fish; River";1013500\nColorado;9380000\n',
        "01013500, 09380000",
    ],
)
def test_lists_as_people_type_them(tmp_path, text):
    (tmp_path / "gauges.txt").write_text(text, encoding="utf-8")
    assert match_gauges(read_gauge_list(tmp_path / "gauges.txt"), KNOWN, "list") == KNOWN[:2]


@pytest.mark.parametrize("text", ["0938OOOO\n01013500\n", "01013500\n0938OOOO\n"])
def test_a_mistyped_id_is_never_skipped(tmp_path, text):
    (tmp_path / "gauges.txt").write_text(text)
    with pytest.raises(HydroError, match="0938OOOO"):
        match_gauges(read_gauge_list(tmp_path / "gauges.txt"), KNOWN, "list")


def test_caravan_ids_match_without_their_prefix_unless_two_would():
    assert match_gauges(["9380000"], ["camels_09380000"], "list") == ["camels_09380000"]
    with pytest.raises(HydroError, match="could be camels_09380000, hysets_09380000"):
        match_gauges(["09380000"], ["camels_09380000", "hysets_09380000"], "list")


def test_a_foreign_gauge_is_not_taken_for_a_usgs_one():
    assert usgs_key("camels_10500000") == usgs_key("10500000") != usgs_key("camelsbr_10500000")


def test_names_under_the_heading_are_ids(tmp_path):
    (tmp_path / "gauges.txt").write_text("Gauge ID\nupper\n=Lees Ferry  # dammed\nsite_3\n")
    assert read_gauge_list(tmp_path / "gauges.txt") == ["upper", "=Lees Ferry", "site_3"]


def ids_saved_as(folder, *cells):
    pd.DataFrame({"id": cells, "flow": 1}).to_csv(folder / "table.csv", index=False)
    return ids_in(read_table(folder / "table.csv", "id"), "id").tolist()


def test_only_a_spreadsheets_wrapping_comes_off_an_id(tmp_path):
    wrapped = ('="09380000"', "'09380000", "=09380000", "09380000.0")
    assert ids_saved_as(tmp_path, *wrapped, "=1+1", "=culvert") == [
        *["09380000"] * 4,
        "=1+1",
        "=culvert",
    ]


def test_an_id_that_a_spreadsheet_rounded_is_refused(tmp_path):
    with pytest.raises(HydroError, match=r"line 3: id is '4\.01E\+14', a long id"):
        ids_saved_as(tmp_path, "09380000", "4.01E+14")
