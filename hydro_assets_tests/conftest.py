import copy
import os
import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import dagster as dg
import pytest
from filelock import FileLock
from hypothesis import settings

from hydro_assets.daily.presets import PRESETS
from hydro_assets.defs import runner
from hydro_assets.defs.instance import open_instance
from hydro_assets.leads.effort import EFFORTS, Effort
from hydro_assets.project.demo.basins import write_simulated_basins
from hydro_assets.sources.web import SECRET_VARIABLES
from hydro_assets_tests.loopback.server import Server
from hydro_assets_tests.loopback.world import World
from hydro_assets_tests.support import hydro

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _no_outer_project():
    """No test may reach a real service, or see a real key."""
    for name in ("HYDRO_PROJECT", "DAGSTER_HOME", "HYDRO_DAGSTER_HOME", *SECRET_VARIABLES):
        os.environ.pop(name, None)


@pytest.fixture(autouse=True, scope="session")
def _runs_in_memory():
    """Recording a run on disk costs more than most small assets do. See `run_history`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "open_instance", lambda _: dg.DagsterInstance.ephemeral())
        yield


@pytest.fixture
def run_history(monkeypatch):
    """Runs go into the project's own Dagster instance, as they do for users."""
    monkeypatch.setattr(runner, "open_instance", open_instance)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("HYDRO_TEST_DATA"):
        pytest.skip("HYDRO_TEST_DATA is not set")
    return Path(os.environ["HYDRO_TEST_DATA"])


@pytest.fixture(scope="session")
def unbuilt_original(tmp_path_factory):
    """Eight simulated basins: train 2013-2014, validate 2015-2017, test 2018-2020."""
    root = tmp_path_factory.mktemp("unbuilt") / "sim"
    data = write_simulated_basins(root / "data", basin_count=8, year_count=9)
    hydro(
        *("init", root, "--from", data, "--dams", data),
        *("--train", "2012-10-01/2014-09-30"),
        *("--validate", "2014-10-01/2017-09-30"),
        *("--test", "2017-10-01/2020-09-30"),
    )
    settings_file = root / "hydro.toml"
    text = settings_file.read_text().replace('preset = "standard"', 'preset = "quick"')
    settings_file.write_text(text + "simulated = true\n")
    return root


@pytest.fixture(scope="session")
def built_original(unbuilt_original, tmp_path_factory):
    """Shared by many tests, none of which may change it."""
    shared = tmp_path_factory.getbasetemp()
    root = (shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared) / "built/sim"
    # One worker builds it for all.
    with FileLock(root.with_suffix(".lock")), pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "open_instance", open_instance)
        if not (root / "reports/sim.html").exists():
            hydro("run", "--project", shutil.copytree(unbuilt_original, root))
    return root


@pytest.fixture
def unbuilt(unbuilt_original, tmp_path):
    return shutil.copytree(unbuilt_original, tmp_path / "unbuilt")


@pytest.fixture
def built(built_original, tmp_path):
    return shutil.copytree(built_original, tmp_path / "built")


@pytest.fixture
def brief_training(monkeypatch):
    """For tests of what is trained when, and not of how well."""
    monkeypatch.setattr("hydro_assets.daily.presets._FEWEST_STEPS", 3)
    monkeypatch.setitem(PRESETS, "quick", replace(PRESETS["quick"], steps_for_a_million_days=1))
    monkeypatch.setitem(EFFORTS, "quick", Effort(2, 400, 2, 1, 2))


@pytest.fixture(scope="session")
def samples(real_data):
    return real_data / "services/samples"


@pytest.fixture(scope="session")
def world_original(tmp_path_factory):
    """Four simulated basins, 09000001 to 09000004, with five whole water years and this one."""
    data = write_simulated_basins(tmp_path_factory.mktemp("world"), basin_count=4, year_count=11)
    return World(data, dams=data, year_count=5)


@pytest.fixture
def serve(monkeypatch):
    """Starts a loopback server, and points every service's address at it."""
    with ExitStack() as stack:

        def start(world):
            server = stack.enter_context(Server(world))
            for name, address in {**server.environment, "NO_PROXY": "127.0.0.1"}.items():
                monkeypatch.setenv(name, address)
            return server

        yield start


@pytest.fixture
def server(serve, world_original):
    return serve(copy.deepcopy(world_original))


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome", "chrome"))), None)
    if not program:
        if os.environ.get("CI"):
            pytest.fail("CI must have Chromium")
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A page that records its script errors, and any request that would leave the machine."""
    context = browser.new_context(viewport={"width": 1400, "height": 1000})
    page = context.new_page()
    page.errors, page.outside_requests = [], []

    def refuse(route):
        page.outside_requests.append(route.request.url)
        route.abort()

    context.route(lambda url: url.startswith("http") and "//127.0.0.1:" not in url, refuse)
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    yield page
    context.close()
