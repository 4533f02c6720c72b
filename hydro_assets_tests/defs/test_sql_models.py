import pytest

from hydro_assets.store.sql import read_model, run_model
from hydro_assets_tests.support import hydro, sql, versions


def add_model(root, name, text):
    (root / "dbt_like_sql/marts").mkdir(parents=True, exist_ok=True)
    (root / f"dbt_like_sql/marts/{name}.sql").write_text(text)


def test_a_users_models_join_the_graph(built):
    add_model(
        built, "a_top", "WITH best AS (FROM Wettest) SELECT *, [1, 2] AS l, 1.5 AS d FROM best;\n"
    )
    add_model(
        built,
        "wettest",
        "-- Peaks\nSELECT gauge_id FROM annual_flow ORDER BY mean_flow DESC LIMIT 3",
    )
    hydro("run", "--project", built)
    assert len(sql(built, "FROM a_top")) == 3

    add_model(built, "wettest", "SELECT gauge_id FROM annual_flow LIMIT 0")
    assert "its code changed" in hydro("status", "--project", built)
    hydro("run", "a_top", "--project", built)
    assert sql(built, "FROM a_top").empty


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("mine", "SELECT * FROM observation", "Did you mean 'observations'?"),
        ("mine", "SELECT nothing_here FROM dams", "nothing_here"),
        ("mine", "SELECT FROM WHERE (", "is not valid SQL"),
        ("mine", "SELECT 1; DROP TABLE dams", "exactly one SELECT"),
        ("mine", "SELECT * FROM mine", "reads itself"),
        ("mine", "SELECT * FROM read_text('hydro.toml')", "disabled"),
        ("metrics", "SELECT 1", "has the name of another table"),
    ],
)
def test_a_faulty_model_is_named_and_stops_nothing_else(built, monkeypatch, name, text, complaint):
    monkeypatch.chdir(built)
    before = versions(built)
    add_model(built, name, text)
    output = hydro("run", status=2)
    assert f"{name}.sql" in output
    assert complaint in output
    assert versions(built) == before
    assert not sql(built, "FROM metrics").empty


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_model_means_the_same_in_any_encoding(tmp_path, encoding):
    (tmp_path / "mine.sql").write_bytes("SELECT 'Río' AS name\r\n".encode(encoding))
    assert run_model(read_model(tmp_path / "mine.sql"), {})["name"].tolist() == ["Río"]
