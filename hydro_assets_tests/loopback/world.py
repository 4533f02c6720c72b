"""What the server holds, made from a folder of basins.

Flows are the folder's own, moved forward by a multiple of four years to reach today. The rest is
simulated: square catchments, each basin's weather spread over the cells nearest to it, dams and
annual peaks.
"""

from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import shapely

from hydro_assets.daily.record import Record
from hydro_assets.periods import water_year
from hydro_assets.sources.gauge_ids import usgs_key

_CFS_PER_MM_KM2 = 1000 / 86_400 / 0.028316846592
_LONG_AGO = pd.Timestamp("2020-01-01")


def now():
    return pd.Timestamp(datetime.now(UTC).replace(tzinfo=None))


class World:
    """`last_day` starts three days before today, so that `add_day` has days to add."""

    def __init__(self, source, gauges=None, dams=None, year_count=30):
        record = Record.read(source, gauges, dams)
        sites = record.attributes
        numbers = {
            each: usgs_key(each).zfill(8) if usgs_key(each).isdigit() else f"{9_000_001 + row:08}"
            for row, each in enumerate(sites.index)
        }
        self.sites = sites.rename(numbers).assign(huc="140100010101")
        self.sites.loc[self.sites["latitude_deg"] < 36.5, "huc"] = "150100010101"
        self.polygons = {each: _square(site) for each, site in self.sites.iterrows()}

        days = record.forcing.indexes["time"]
        shift = pd.Timedelta(days=1461 * -((days[-1] - now()).days // 1461))
        self.last_day = self.weather_last_day = pd.Timestamp(date.today()) - pd.Timedelta(days=3)
        first_day = pd.Timestamp(water_year(self.last_day) - year_count - 1, 10, 1)
        forcing = record.forcing.assign_coords(time=days + shift, gauge_id=list(self.sites.index))
        self.forcing = forcing.sel(time=slice(first_day, None)).copy(deep=True)

        flow = record.observations
        gauge_ids = flow["gauge_id"].astype("str").map(numbers)
        to_cfs = gauge_ids.map(self.sites["area_km2"]) * _CFS_PER_MM_KM2
        rows = pd.DataFrame(
            {
                "monitoring_location_id": "USGS-" + gauge_ids,
                "time_series_id": "daily" + gauge_ids,
                "time": flow["time"] + shift,
                "value": (flow["value"] * to_cfs.where(flow["unit"] == "mm/day", 1)).round(2),
                "approval_status": "Approved",
                "qualifier": None,
                "last_modified": _LONG_AGO,
            }
        )
        rows = rows[rows["time"] >= first_day]
        rows.loc[rows["time"] > self.last_day - pd.Timedelta(days=120), "approval_status"] = (
            "Provisional"
        )
        # USGS's order is that of its row ids, not of time.
        self.daily = rows.sample(frac=1, random_state=0, ignore_index=True)
        self.peaks = _peaks(self.sites.index)

    def _rows(self, gauge_id, day):
        return (self.daily["monitoring_location_id"] == f"USGS-{gauge_id}") & (
            self.daily["time"] == day
        )

    def add_day(self, weather=True):
        self.last_day += pd.Timedelta(days=1)
        self.daily.loc[self.daily["time"] == self.last_day, "last_modified"] = now()
        if weather:
            self.weather_last_day = self.last_day

    def revise(self, gauge_id, day, **changes):
        rows = self._rows(gauge_id, pd.Timestamp(day))
        assert rows.sum() == 1
        for name, value in {**changes, "last_modified": now()}.items():
            self.daily.at[rows.idxmax(), name] = value

    def touch(self, count=50):
        self.daily.loc[: count - 1, "last_modified"] = now()

    def weather(self, name, days, latitude, longitude):
        """By day, latitude and longitude."""
        north, east = self.sites["latitude_deg"].to_numpy(), self.sites["longitude_deg"].to_numpy()
        distance = np.hypot(latitude[:, None, None] - north, longitude[None, :, None] - east)
        forcing = self.forcing.reindex(time=days)
        mean_c = forcing["temperature_mean"]
        stand_ins = {
            "temperature_max": mean_c + 5,
            "temperature_min": mean_c - 5,
            "shortwave_down": mean_c * 0 + 200,
            "potential_evaporation": (mean_c + 5).clip(min=0) / 7,
        }
        values = forcing[name] if name in forcing else stand_ins[name]
        return values.to_numpy().T[:, distance.argmin(axis=-1)]

    def dam_inventory(self):
        dammed = self.sites[self.sites.get("major_dam_count", 0 * self.sites["area_km2"]) > 0]
        rows = [
            f"XX{each},Simulated dam,{site.latitude_deg},{site.longitude_deg},1950,120,90000,60000"
            for each, site in dammed.iterrows()
        ]
        header = (
            "NID ID,Dam Name,Latitude,Longitude,Year Completed,NID Height (Ft),"
            "NID Storage (Acre-Ft),Normal Storage (Acre-Ft)"
        )
        return "\n".join(
            [
                "Data Last Updated:,2026-01-01",
                header,
                "XX0,Simulated pond,45,-70,,9,10,5",
                *rows,
                "",
            ]
        )


def _peaks(gauge_ids):
    years = pd.MultiIndex.from_product(["USGS-" + gauge_ids, range(1991, 2021)])
    rows = years.to_frame(index=False, name=["monitoring_location_id", "water_year"])
    return rows.assign(
        parameter_code="00060",
        time=rows["water_year"].astype("str") + "-05-01",
        value=np.random.default_rng(0).lognormal(7, 0.5, len(rows)).round().astype(str),
        qualifier=None,
    )


def _square(site):
    half_deg = site["area_km2"] ** 0.5 / 2 / 111.1
    half_width_deg = half_deg / np.cos(np.radians(site["latitude_deg"]))
    x, y = site["longitude_deg"], site["latitude_deg"]
    return shapely.box(x - half_width_deg, y - half_deg, x + half_width_deg, y + half_deg)
