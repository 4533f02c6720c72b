import pytest

from hydro_assets.project.project import Project
from hydro_assets_tests.support import hydro, replace_in, write_camels

PERIODS = ("--train", "2000-10-01/2002-09-30", "--validate", "2002-10-01/2003-09-30", "--test")


@pytest.fixture
def camels(tmp_path):
    return write_camels(tmp_path / 'my "data"')


def test_init_counts_the_gauges_that_it_found(camels, tmp_path):
    assert "gauges      all 2 in the folder" in hydro("init", tmp_path / "all", "--from", camels)


def test_init_splits_the_record_and_matches_typed_gauges(camels, tmp_path):
    (tmp_path / "list.txt").write_text("9000002\n")
    hydro("init", tmp_path / "Upper Río", "--from", camels, "--gauges", tmp_path / "list.txt")
    [(name, region)] = Project.open(tmp_path / "Upper Río").settings.regions.items()
    assert (name, region.gauges, region.source) == ("Upper_R_o", ["09000002"], str(camels))
    assert list(map(str, vars(region.split).values())) == [
        "2000-10-01/2002-09-30",
        "2002-10-01/2003-09-30",
        "2003-10-01/2004-09-30",
    ]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ((*PERIODS, "2003-09-01/2004-09-30"), "overlap on 2003-09-01/2003-09-30"),
        ((*PERIODS, "2010-10-01/2012-09-30"), "--test 2010-10-01/2012-09-30 has no data"),
        ((*PERIODS, "2003-10-01/2012-09-30"), "Use 2003-10-01/2004-09-30"),
        (("--train", "2000-10-01/2002-09-30"), "Give all of"),
        (("--gauges", "list.txt"), "list.txt: unknown gauge 09999999"),
        (("--gauges", "nowhere.txt"), "Cannot read nowhere.txt"),
        (("--dams", "."), "no GAGES-II table of dams"),
        (("--forcing", "daymt"), "Did you mean 'daymet'?"),
        (("--region", "../up"), "cannot name a region"),
        (("--from", "."), "holds no basins"),
    ],
)
def test_a_mistake_is_named_and_makes_no_project(camels, tmp_path, monkeypatch, options, complaint):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "list.txt").write_text("01000001\n09999999\n")
    assert complaint in hydro("init", "new", "--from", camels, *options, status=2)
    assert not (tmp_path / "new").exists()


def test_a_missing_attribute_is_named(camels, tmp_path):
    replace_in(camels / "camels_attributes_v2.0/camels_topo.txt", "slope_mean", "other")
    output = hydro("init", tmp_path / "new", "--from", camels, status=2)
    assert "camels_topo.txt has no column 'slope_mean'" in output


def test_init_and_add_overwrite_nothing(unbuilt):
    before = (unbuilt / "hydro.toml").read_text()
    assert "already a project" in hydro("init", unbuilt, "--from", unbuilt / "data", status=2)
    output = hydro("add", "SIM", "--from", unbuilt / "data", "--project", unbuilt, status=2)
    assert "already has a region" in output
    assert (unbuilt / "hydro.toml").read_text() == before


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("seed =", "sead =", "unknown key 'sead'. Did you mean 'seed'?"),
        (
            "validate =",
            "validation =",
            "at regions.sim: unknown key 'validation'. Did you mean 'validate'?",
        ),
        ('= "quick"', '= "fast"', "at preset: Input should be 'quick'"),
        ("seed = 0", "seed = ", "line 6"),
        (
            "/2020-09-30",
            "/2020-09-31",
            "at regions.sim.test: '2017-10-01/2020-09-31' is not a period",
        ),
        ('test = "2017-10-01', 'test = "2016-10-01', "overlap on 2016-10-01/2017-09-30"),
    ],
)
def test_a_mistake_in_the_settings_is_named(unbuilt, old, new, complaint):
    replace_in(unbuilt / "hydro.toml", old, new)
    output = hydro("status", "--project", unbuilt, status=2)
    assert "hydro.toml" in output
    assert complaint in output


def test_the_preset_is_saved_among_the_comments(unbuilt):
    before = (unbuilt / "hydro.toml").read_text()
    hydro("run", "dams", "--preset", "standard", "--project", unbuilt)
    assert (unbuilt / "hydro.toml").read_text() == before.replace('= "quick"', '= "standard"')


def test_the_demo_keeps_out_of_a_real_project(camels, tmp_path):
    hydro("init", tmp_path / "real", "--from", camels)
    assert "real basins" in hydro("demo", tmp_path / "real", status=2)
