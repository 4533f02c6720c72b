"""The assets of the floods product."""

from hydro_assets.defs.assets.floods import gauges, regional, report, sources

MODULES = (sources, gauges, regional, report)
