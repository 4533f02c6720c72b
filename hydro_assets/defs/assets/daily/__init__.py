"""The assets of the daily product."""

from hydro_assets.defs.assets.daily import (
    catchments,
    conditions,
    forecast_models,
    forecasts,
    models,
    results,
    simulations,
    sources,
)
from hydro_assets.defs.assets.daily.study import inputs as study_inputs
from hydro_assets.defs.assets.daily.study import models as study_models

MODULES = (
    *(sources, catchments, models, simulations, results),
    *(forecast_models, forecasts, conditions, study_inputs, study_models),
)
