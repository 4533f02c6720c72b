import os
import shutil
import uuid

import pytest

from hydro_assets.project.demo.basins import write_simulated_basins
from hydro_assets.store.bucket import Bucket
from hydro_assets_tests.deploy.servers import s3_server
from hydro_assets_tests.support import hydro, replace_in


@pytest.fixture(scope="session")
def s3_environment(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as environment:
        yield environment


@pytest.fixture
def s3_url(s3_environment, monkeypatch):
    """An empty folder in a bucket."""
    for name in [each for each in os.environ if each.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in s3_environment.items():
        monkeypatch.setenv(name, value)
    return f"s3://hydro/{uuid.uuid4().hex}"


@pytest.fixture
def bucket(s3_url, tmp_path):
    return Bucket.open(s3_url, tmp_path / "cache")


@pytest.fixture
def small(small_original, tmp_path):
    return shutil.copytree(small_original, tmp_path / "sim")


@pytest.fixture(scope="session")
def small_original(tmp_path_factory):
    """Four simulated basins, one of each kind, with nothing made yet."""
    root = tmp_path_factory.mktemp("small") / "sim"
    data = write_simulated_basins(root / "data", basin_count=4, year_count=5)
    hydro(
        *("init", root, "--from", data, "--dams", data, "--simulated"),
        *("--train", "2016-10-01/2018-09-30"),
        *("--validate", "2018-10-01/2019-09-30"),
        *("--test", "2019-10-01/2020-09-30"),
    )
    replace_in(root / "hydro.toml", 'preset = "standard"', 'preset = "quick"')
    return root
