"""Stage as a problem for the learners: the change in level, from every gauge's recent changes."""

from collections.abc import Sequence

from hydro_assets.leads import features
from hydro_assets.leads.cleaning import Profile, cleaned, filled
from hydro_assets.leads.problem import Problem, table_of, tables_of
from hydro_assets.leads.record import Record


def stage_problem(record: Record, profiles: list[Profile], leads: Sequence[int]) -> Problem:
    step_hours, target = record.step_hours, profiles[0].name
    values = cleaned(record.readings, profiles, step_hours)
    level = values[target].to_numpy()
    # The reading itself, so that a forecast is on the datum of its day.
    start = table_of([filled(record.readings, step_hours)[target].to_numpy()] * len(leads))
    history = [
        *features.history(values, profiles, step_hours, target),
        *features.heads(values, profiles, step_hours),
    ]
    return Problem(
        record.times,
        shared=table_of([*history, *features.calendar(record.times, step_hours, profiles[0])]),
        by_lead=tables_of(features.same_hours_before(level, each, step_hours) for each in leads),
        start=start,
        baselines={"persistence": start},
        unrest=table_of(features.unrest(values[target], step_hours)),
        season=table_of(features.season(record.times, profiles[0])),
        is_flow=False,
    )


MODES = {"": stage_problem}
