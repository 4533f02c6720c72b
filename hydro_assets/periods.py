"""Spans of days and USGS water years, which start on 1 October and are named for their end."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import combinations, groupby, pairwise
from typing import Any, Self

from hydro_assets.errors import HydroError, listed

SHORTEST_TRAINING_DAYS = 365
# A live region validates and tests on no more than this, so that new years soon reach training.
LIVE_HELD_OUT_YEARS = 4
_FIRST_MONTH = 10


def water_year(day: date) -> int:
    return water_year_of_month(day.year, day.month)


def water_year_of_month[Years](year: Years, month: Any) -> Years:
    """Of two numbers, or of two columns."""
    later: Years = year + (month >= _FIRST_MONTH)
    return later


def water_year_start(year: int) -> date:
    return date(year - 1, _FIRST_MONTH, 1)


def year_spans(years: Iterable[str]) -> str:
    """As in `1980-1999, 2003`."""
    runs = groupby(enumerate(years), lambda numbered: int(numbered[1]) - numbered[0])
    spans = ([year for _, year in run] for _, run in runs)
    return listed(
        (span[0] if len(span) == 1 else f"{span[0]}-{span[-1]}" for span in spans), most=8
    )


def busy_years(observed_days: Mapping[int, int]) -> range:
    """The span of the years that have over half as many observations as the fullest."""
    busy = [
        year for year, count in observed_days.items() if count > max(observed_days.values()) / 2
    ]
    return range(min(busy), max(busy) + 1) if busy else range(0)


@dataclass(frozen=True)
class Period:
    """A span of days, both ends included."""

    first: date
    last: date

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            first, last = (date.fromisoformat(end.strip()) for end in text.split("/"))
        except ValueError:
            raise HydroError(
                f"'{text}' is not a period. Write two real ISO dates, as in 1999-10-01/2008-09-30."
            ) from None
        if last < first:
            raise HydroError(f"The period {text} ends before it starts. Swap its dates.")
        return cls(first, last)

    @classmethod
    def of_water_years(cls, first_year: int, last_year: int) -> Self:
        return cls(
            water_year_start(first_year), water_year_start(last_year + 1) - timedelta(days=1)
        )

    def __str__(self) -> str:
        return f"{self.first}/{self.last}"

    @property
    def length_days(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def water_years(self) -> range:
        return range(water_year(self.first), water_year(self.last) + 1)

    @property
    def whole_water_years(self) -> range:
        day = timedelta(days=1)
        return range(water_year(self.first - day) + 1, water_year(self.last + day))

    @property
    def modelled_water_years(self) -> range:
        """The whole water years that follow half a year of this period, to warm a model up."""
        return Period(self.first + timedelta(days=180), self.last).whole_water_years

    @property
    def times(self) -> slice:
        """For `.sel(time=...)` and `.loc[...]`."""
        return slice(str(self.first), str(self.last))

    def extended_back(self, days: int) -> Period:
        return Period(self.first - timedelta(days=days), self.last)

    def overlap(self, other: Period) -> Period | None:
        first, last = max(self.first, other.first), min(self.last, other.last)
        return Period(first, last) if first <= last else None


@dataclass(frozen=True)
class Split:
    """The periods for fitting, choosing and judging a model. They never overlap."""

    train: Period
    validate: Period
    test: Period

    def __post_init__(self) -> None:
        for (name, period), (other_name, other) in combinations(vars(self).items(), 2):
            if shared := period.overlap(other):
                raise HydroError(
                    f"The {name} period {period} and the {other_name} period {other} overlap on "
                    f"{shared}, which would flatter the scores. Move one of them."
                )

    def require_training_days(self, fewest: int) -> None:
        if self.train.length_days < fewest:
            least = "a year" if fewest == SHORTEST_TRAINING_DAYS else f"{fewest} days"
            raise HydroError(f"The train period {self.train} is under {least}. Lengthen it.")

    @classmethod
    def of_days(cls, record: Period) -> Self:
        """In order: 70% to train, 15% to validate and 15% to test."""
        starts = [
            record.first + timedelta(round(share * record.length_days))
            for share in (0, 0.7, 0.85, 1)
        ]
        return cls(*(Period(first, end - timedelta(1)) for first, end in pairwise(starts)))

    @classmethod
    def of_record(cls, years: range, most_held_out_years: int | None = None) -> Self:
        """Whole water years in order: about 55% to train, 20% to validate and 25% to test."""
        if len(years) < 3:
            raise HydroError(
                f"The gauges share only {len(years)} whole water years of flow and forcing, and "
                "a split needs 3. Name the periods with --train, --validate and --test."
            )
        most = most_held_out_years or len(years)
        test_start = years.stop - min(most, max(1, round(0.25 * len(years))))
        validate_start = test_start - min(most, max(1, round(0.2 * len(years))))
        return cls(
            Period.of_water_years(years.start, validate_start - 1),
            Period.of_water_years(validate_start, test_start - 1),
            Period.of_water_years(test_start, years.stop - 1),
        )

    def __str__(self) -> str:
        return ", ".join(f"{label} {period}" for label, period in vars(self).items())

    @property
    def scored(self) -> dict[str, Period]:
        """The periods that get predictions, by their name in the tables."""
        return {"validation": self.validate, "test": self.test}
