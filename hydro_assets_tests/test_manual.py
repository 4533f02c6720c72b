"""Follows each page of the manual in a scratch folder, on simulated files and loopback services."""

import os
import re
import shlex
import socket
from dataclasses import replace
from pathlib import Path

import pytest

from hydro_assets.cli.main import hydro as command
from hydro_assets.correction.hydra import variants
from hydro_assets.daily.presets import PRESETS
from hydro_assets.leads.effort import EFFORTS
from hydro_assets_tests.loopback.hourly import Hours
from hydro_assets_tests.manual_files import GAUGES, write_if_named
from hydro_assets_tests.support import hydro, sql

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}

# Every other line of an `sh` block must be `hydro` or `cd`, and is run.
NOT_RUN = {
    r"hydro ui|.* -m hydro_assets_tests\.loopback": "serves until stopped; other tests start it",
    r"scripts/|source |pip ": "installs the program",
    r"docker |helm |cd deploy": "needs Docker or a cluster",
    r"set -a|deploy/stack |pg_dump ": "needs the team's stack, which deploy/test_stack.py runs",
    r"python benchmarks/|(unshare .*)?pytest ": "is a long test or measurement of its own",
}
# What stands for the manual's gauges, river basin and folders.
STAND_INS = {
    **dict.fromkeys(("05082500", "09081600"), GAUGES[0]),
    "05054000": GAUGES[1],
    "14316700": GAUGES[2],
    "09380000": GAUGES[3],
    "--huc 16": "--huc 14",
    "~/": "home/",
    "/backups": "../backups",
}
# The default suite has time only to set these pages' projects up. `-m proof` follows them to the end.
SLOW_PAGES = ("benchmarks.md", "floods.md", "hourly.md", "outlook.md", "store.md")


def blocks_in(name):
    text = PAGES[name].read_text()
    for written, stand_in in STAND_INS.items():
        text = text.replace(written, stand_in)
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text)


def steps_in(name):
    """Each line of shell, and each whole block of Python or SQL."""
    for language, block in blocks_in(name):
        assert language in ("sh", "python", "sql", "toml", "csv"), f"{name}: label {block}"
        if language == "sh":
            lines = block.replace("\\\n", " ").splitlines()
            yield from ((language, line) for line in lines if line)
        elif language in ("python", "sql"):
            yield language, block


def runnable_steps_in(name):
    return [step for step in steps_in(name) if not re.match("|".join(NOT_RUN), step[1])]


def setting_up_in(name):
    return [step for step in steps_in(name) if re.match("hydro (init|add) ", step[1])]


def words_of(line):
    return shlex.split(line.partition(" > ")[0], comments=True)


def run_line(line):
    if "FORECAST_ID" in line:
        line = line.replace("FORECAST_ID", sql(".", "FROM forecast_log")["forecast_id"].iloc[-1])
    match words_of(line):
        case ["cd", folder]:
            os.chdir(folder)
        case ["hydro", "sql", *arguments]:
            assert len(hydro("sql", *arguments).splitlines()) > 1, f"No rows from {line}"
        case ["hydro", *arguments]:
            for word in arguments:
                write_if_named(word)
            hydro(*arguments)
        case _:
            pytest.fail(f"Run this line, or say in NOT_RUN why not: {line}")


def run_python(block):
    for text in re.findall(r'"(.*?)"', block):
        write_if_named(text)
    exec(block, {})


def run_sql(query):
    assert not sql(".", query).empty


@pytest.fixture
def only_loopback(monkeypatch):
    """A page may name a service that the server does not play. It must not reach the real one."""
    look_up = socket.getaddrinfo

    def look_up_loopback(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            pytest.fail(f"The manual reached for {host}")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up_loopback)


@pytest.fixture
def follow(request, built_original, server, only_loopback, brief_training, tmp_path, monkeypatch):
    """Runs steps in order. Those that make no project of their own start in a built one.

    That is built first, so that the other tests that share it do not get a briefly trained one.
    """
    server.hours = Hours(server.world, day_count=160)
    for presets in (PRESETS, EFFORTS):
        monkeypatch.setitem(presets, "standard", presets["quick"])
    monkeypatch.setattr(variants, "REDUCED", replace(variants.REDUCED, most_steps=3, width=8))

    def run(steps):
        has_own_project = any(re.match("hydro (init|demo)", text) for _, text in steps)
        monkeypatch.chdir(tmp_path if has_own_project else request.getfixturevalue("built"))
        for language, text in steps:
            {"sh": run_line, "python": run_python, "sql": run_sql}[language](text)

    return run


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.proof] if name in SLOW_PAGES else [])
        for name in PAGES
        if runnable_steps_in(name)
    ],
)
def test_the_page_can_be_followed(name, follow):
    follow(runnable_steps_in(name))


@pytest.mark.parametrize("name", [name for name in SLOW_PAGES if setting_up_in(name)])
def test_a_slow_page_sets_its_projects_up(name, follow):
    follow(setting_up_in(name))


@pytest.mark.parametrize("name", PAGES)
def test_commands_have_real_options_even_where_they_are_not_run(name):
    for _, line in steps_in(name):
        if line.startswith("hydro "):
            _, verb, *arguments = words_of(line)
            command.commands[verb].make_context(verb, arguments)
    for verb, rest in re.findall(r"`hydro (\w+)([^`]*)`", PAGES[name].read_text()):
        options = {each for parameter in command.commands[verb].params for each in parameter.opts}
        assert set(re.findall(r"--[\w-]+", rest)) <= options, f"hydro {verb}{rest}"


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/([\w-]+\.md)\)", PAGES["README.md"].read_text())
    assert {"README.md", *listed} == set(PAGES)
