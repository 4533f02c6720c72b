"""The Water Data API's collections, in the shape of its recorded responses."""

import json
from urllib.parse import urlencode

import pandas as pd

from hydro_assets.units import KM2_PER_SQUARE_MILE


def items(server, collection, query, body, own_url):
    world, page_rows = server.world, server.page_rows
    filters = {name: value.split(",") for name, value in query.items()}
    for predicate in json.loads(body)["args"] if body else ():
        filters[predicate["args"][0]["property"]] = predicate["args"][1]
    make = {"daily": _daily, "monitoring-locations": _sites, "time-series-metadata": _series}
    if collection == "continuous":
        rows = server.hours.readings(filters)
    elif collection == "peaks":
        rows = _only(world.peaks, filters, "monitoring_location_id", "monitoring_location_id")
    elif collection == "time-series-metadata" and "statistic_id" not in filters:
        rows = server.hours.series(filters)
    else:
        rows = make[collection](world, filters)

    start, count = int(query.get("cursor", 0)), min(int(query.get("limit", 10)), page_rows)
    page = rows.iloc[start : start + count]
    page = _as_sent(page) if collection == "daily" else page
    features = json.loads(page.to_json(orient="records", date_format="iso", double_precision=12))
    kept = filters.get("properties")
    for number, row in enumerate(features):
        place = row.pop("place", None)
        features[number] = {
            "type": "Feature",
            "id": row.get("id", f"row-{start + number}"),
            "geometry": place and {"type": "Point", "coordinates": place},
            "properties": {name: row.get(name) for name in kept} if kept else row,
        }
    links = []
    if start + count < len(rows):
        following = {name: ",".join(values) for name, values in filters.items()}
        href = f"{own_url}?{urlencode(following | {'cursor': start + count})}"
        links.append({"rel": "next", "href": href, "type": "application/geo+json"})
    return {
        "type": "FeatureCollection",
        "features": features,
        "numberReturned": len(features),
        "links": links,
    }


def _only(rows, filters, column, name):
    return rows[rows[column].isin(filters[name])] if name in filters else rows


def _published(world, filters):
    rows = _only(world.daily, filters, "monitoring_location_id", "monitoring_location_id")
    return rows[rows["time"] <= world.last_day]


def _daily(world, filters):
    rows = _published(world, filters)
    for name in {"time", "last_modified"} & filters.keys():
        first, last = (
            None if end == ".." else pd.Timestamp(end.removesuffix("Z"))
            for end in filters[name][0].split("/")
        )
        rows = rows[rows[name].between(first or pd.Timestamp.min, last or pd.Timestamp.max)]
    return rows


def _as_sent(rows):
    return rows.assign(
        parameter_code="00060",
        statistic_id="00003",
        unit_of_measure="ft^3/s",
        time=rows["time"].to_numpy().astype("M8[D]").astype(str),
        value=rows["value"].astype("str"),
        last_modified=[
            f"{each}+00:00"
            for each in rows["last_modified"].to_numpy().astype("M8[us]").astype(str)
        ],
    )


def _sites(world, filters):
    sites = world.sites
    rows = pd.DataFrame(
        {
            "id": "USGS-" + sites.index,
            "monitoring_location_name": sites["name"],
            "site_type_code": "ST",
            "hydrologic_unit_code": sites["huc"],
            "drainage_area": (sites["area_km2"] / KM2_PER_SQUARE_MILE).round(2),
            "time_zone_abbreviation": "MST",
            "place": sites[["longitude_deg", "latitude_deg"]].to_numpy().tolist(),
        }
    )
    rows = rows[
        rows["hydrologic_unit_code"].str.startswith(
            tuple(filters.get("hydrologic_unit_code", [""]))
        )
    ]
    return _only(rows, filters, "id", "id")


def _series(world, filters):
    spans = _published(world, filters).groupby(["monitoring_location_id", "time_series_id"])["time"]
    rows = spans.agg(begin="min", end="max").reset_index().rename(columns={"time_series_id": "id"})
    for name in ("begin", "end"):
        rows[name] = rows[name].dt.strftime("%Y-%m-%dT07:00:00+00:00")
    return rows.assign(primary="Primary", parameter_code="00060", statistic_id="00003")
