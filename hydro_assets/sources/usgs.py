"""What is asked of the USGS Water Data API: sites, daily and recorded values, and peaks."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

import pandas as pd

from hydro_assets.periods import Period
from hydro_assets.sources.usgs_client import UsgsClient
from hydro_assets.sources.usgs_fields import (
    DISCHARGE,
    PEAK_FIELDS,
    peak_rows,
    plain_ids,
    utc,
    value_rows,
)
from hydro_assets.sources.usgs_rows import DAILY_MEAN, UTC_OFFSET_HOURS, VARIABLES
from hydro_assets.sources.web import ServiceError
from hydro_assets.units import KM2_PER_SQUARE_MILE

_INSTANTANEOUS = "00011"
_PARAMETERS = {variable: code for code, variable in VARIABLES.items()}
_CONTINUOUS_DAYS_PER_QUERY = 1000  # the service refuses over 1,100
_VALUE_FIELDS = [
    *("monitoring_location_id", "parameter_code", "time_series_id", "time", "value"),
    *("unit_of_measure", "approval_status", "qualifier", "last_modified"),
]
_SITE_FIELDS = [
    *("monitoring_location_id", "monitoring_location_name", "hydrologic_unit_code"),
    *("drainage_area", "time_zone_abbreviation"),
]


@dataclass(frozen=True)
class Changes:
    """`is_whole` is false if there were more rows than were asked for."""

    rows: pd.DataFrame
    last_modified: datetime | None
    is_whole: bool


class Usgs(UsgsClient):
    def gauges_in(self, hucs: Sequence[str]) -> list[str]:
        """The stream sites in these hydrologic units, whether or not they measure flow."""
        found: set[str] = set()
        for huc in hucs:
            # The client documents the first form. The second is the same question in standard CQL2.
            for query in (
                {"hydrologic_unit_code": huc},
                {"filter": f"hydrologic_unit_code LIKE '{huc}%'"},
            ):
                sites = self._ask(
                    "monitoring_locations",
                    _SITE_FIELDS,
                    site_type_code="ST",
                    skip_geometry=True,
                    **query,
                )
                inside = sites[sites["hydrologic_unit_code"].astype("str").str.startswith(huc)]
                if not inside.empty:
                    break
            ids = inside["monitoring_location_id"].astype("str")
            found |= set(plain_ids(ids[ids.str.startswith("USGS-")]))
        return sorted(found)

    def sites(self, gauge_ids: Sequence[str]) -> pd.DataFrame:
        """A row for each gauge that USGS knows. The offset from UTC is that of standard time."""
        rows = self._ask("monitoring_locations", _SITE_FIELDS, gauge_ids)
        points = rows["geometry"] if "geometry" in rows else [None] * len(rows)
        # The client gives points where geopandas is installed, and else pairs.
        pairs = [getattr(point, "coords", [point])[0] for point in points]
        places = [p[:2] if isinstance(p, list | tuple) else (None, None) for p in pairs]
        sites = pd.DataFrame(
            places, rows.index, ["longitude_deg", "latitude_deg"], dtype=float
        ).assign(
            gauge_id=plain_ids(rows["monitoring_location_id"]),
            name=rows["monitoring_location_name"].astype("str"),
            gauge_area_km2=pd.to_numeric(rows["drainage_area"]) * KM2_PER_SQUARE_MILE,
            utc_offset_hours=rows["time_zone_abbreviation"].map(UTC_OFFSET_HOURS).astype(float),
        )
        sites["gauge_area_km2"] = sites["gauge_area_km2"].where(sites["gauge_area_km2"] > 0)
        return sites.drop_duplicates("gauge_id").set_index("gauge_id").sort_index()

    def daily_flow_series(self, gauge_ids: Sequence[str]) -> pd.DataFrame:
        """`gauge_id, series_id, first, last`: the daily mean discharge that USGS says it holds."""
        fields = [
            "time_series_id",
            "monitoring_location_id",
            "begin",
            "end",
            "parameter_code",
            "statistic_id",
        ]
        rows = self._ask(
            "time_series_metadata",
            fields,
            gauge_ids,
            parameter_code=DISCHARGE,
            statistic_id=DAILY_MEAN,
            skip_geometry=True,
        )
        rows = rows[(rows["parameter_code"] == DISCHARGE) & (rows["statistic_id"] == DAILY_MEAN)]
        series = pd.DataFrame(
            {
                "gauge_id": plain_ids(rows["monitoring_location_id"]),
                "series_id": rows["time_series_id"].astype("str"),
                "first": utc(rows["begin"]).dt.normalize(),
                "last": utc(rows["end"]).dt.normalize(),
            }
        )
        return series.dropna().sort_values(["gauge_id", "series_id"], ignore_index=True)

    def daily_flow(
        self,
        gauge_ids: Sequence[str],
        first_day: date,
        modified_since: datetime | None = None,
        most_rows: int | None = None,
    ) -> Changes:
        rows = self._ask(
            "daily",
            _VALUE_FIELDS,
            gauge_ids,
            parameter_code=DISCHARGE,
            statistic_id=DAILY_MEAN,
            time=f"{first_day}/..",
            last_modified=_since(modified_since),
            skip_geometry=True,
            max_rows=most_rows,
        )
        flow = self._series(rows)
        flow = flow[flow["gauge_id"].isin(gauge_ids) & (flow["time"] >= pd.Timestamp(first_day))]
        newest = utc(rows["last_modified"]).max()
        last_modified = None if pd.isna(newest) else newest.tz_localize("UTC").to_pydatetime()
        return Changes(flow, last_modified, most_rows is None or len(rows) < most_rows)

    def continuous_span(self, gauge_id: str, variable: str) -> Period | None:
        """The days for which USGS says that it holds the variable as recorded."""
        fields = ["begin", "end", "parameter_code", "statistic_id", "computation_identifier"]
        code = _PARAMETERS[variable]
        rows = self._ask(
            "time_series_metadata", fields, [gauge_id], parameter_code=code, skip_geometry=True
        )
        is_recorded = (rows["statistic_id"] == _INSTANTANEOUS) | (
            rows["computation_identifier"] == "Instantaneous"
        )
        rows = rows[is_recorded & (rows["parameter_code"] == code)].dropna(subset=["begin", "end"])
        if rows.empty:
            return None
        return Period(utc(rows["begin"]).min().date(), utc(rows["end"]).max().date())

    def continuous(
        self,
        gauge_ids: Sequence[str],
        first: datetime,
        last: datetime,
        variables: Sequence[str] = ("discharge", "stage"),
        modified_since: datetime | None = None,
    ) -> pd.DataFrame:
        """Discharge and stage as recorded. All times are UTC."""
        step = pd.Timedelta(days=_CONTINUOUS_DAYS_PER_QUERY)
        start, end = (pd.to_datetime(each, utc=True) for each in (first, last))
        spans = [
            self._ask(
                "continuous",
                _VALUE_FIELDS,
                gauge_ids,
                parameter_code=[_PARAMETERS[each] for each in variables],
                time="/".join(f"{each:%Y-%m-%dT%H:%M:%SZ}" for each in (at, min(at + step, end))),
                last_modified=_since(modified_since),
            )
            for at in pd.date_range(start, end, freq=step)
        ]
        return self._series(pd.concat(spans, ignore_index=True))

    def _series(self, rows: pd.DataFrame) -> pd.DataFrame:
        try:
            return value_rows(rows)
        except ValueError:
            raise ServiceError(self._name, "sent a time that cannot be read", 200) from None

    def peaks(self, gauge_ids: Sequence[str]) -> pd.DataFrame:
        """Annual peak discharge. `time` is null where USGS does not know the day."""
        return peak_rows(
            self._ask("peaks", PEAK_FIELDS, gauge_ids, parameter_code=DISCHARGE, skip_geometry=True)
        )


def _since(time: datetime | None) -> str | None:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}/.." if time else None
