"""An edit to a helper that assets share must make each of them stale."""

import inspect

from hydro_assets.defs.assets import DECLARED
from hydro_assets.defs.code_versions import files_behind

ASSETS = "hydro_assets.defs.assets"


def names_in(code):
    return {*code.co_names}.union(*map(names_in, filter(inspect.iscode, code.co_consts)))


def helpers_of(function, found):
    names, scope = names_in(function.__code__), function.__globals__
    modules = [scope[name] for name in names if inspect.ismodule(scope.get(name))]
    for each in (space.get(name) for space in (scope, *map(vars, modules)) for name in names):
        if inspect.isfunction(each) and each.__module__.startswith(ASSETS) and each not in found:
            found.add(each)
            helpers_of(each, found)
    return found


def test_a_step_lists_the_asset_modules_that_it_calls():
    unlisted = {
        (step.name, helper.__module__)
        for step in DECLARED.values()
        for helper in helpers_of(step.make, set())
        if helper.__module__ != step.make.__module__
        and helper.__module__.removeprefix("hydro_assets.") not in step.code
    }
    assert not unlisted, sorted(unlisted)


def test_a_models_version_covers_the_hydrology_that_it_imports_and_no_reader_or_page():
    def covered(name):
        return {f"{each.parent.name}/{each.stem}" for each in files_behind(DECLARED[name].code)}

    assert {"catchments/snow", "catchments/koppen", "learning/hardware"} <= covered("flood_model")
    assert {"catchments/signatures", "hydro_assets/units"} <= covered("pooled_model")
    for name in ("flood_model", "pooled_model", "stage_model", "outlook_model"):
        assert not any(each.startswith(("reports/", "sources/")) for each in covered(name))
