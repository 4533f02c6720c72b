"""The assets of the outlook product."""

from hydro_assets.defs.assets.outlook import issued, report, results, sources

MODULES = (sources, results, report, issued)
