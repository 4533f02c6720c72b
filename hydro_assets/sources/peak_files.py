"""Reads annual peaks from a file of any kind, told by its content, or from a folder of them."""

import json
import re
from pathlib import Path

import pandas as pd
import pyarrow.compute as pc

from hydro_assets.errors import HydroError
from hydro_assets.sources import usgs_legacy
from hydro_assets.sources.peak_records import PeakRecords, combined, peak_records
from hydro_assets.sources.peak_tables import find_table, read_peak_table
from hydro_assets.sources.psf import PSF_LINE, Specification, read_psf, specified
from hydro_assets.sources.table_files import Lines, read_lines, read_table
from hydro_assets.sources.usgs_fields import PEAK_FIELDS, peak_rows, plain_ids
from hydro_assets.sources.watstore import WATSTORE_LINE, read_watstore

_SUFFIXES = (".psf", ".txt", ".rdb", ".csv", ".tsv", ".json", ".parquet", ".pkf", ".inp", ".dat")
_RDB_HEADER = r"(?i)^[^#]*\bsite_no\b.*\bpeak_dt\b"
_FORMAT_ROW = r'^("?\d+[sdn]"?[\t,;]){2}'


def read_peak_records(path: Path) -> PeakRecords:
    """In a folder, a peak file that a .psf names is read through that .psf alone."""
    files = peak_files(path)
    is_psf = {
        file: file.suffix.lower() == ".psf"
        or (file == path and file.suffix != ".parquet" and _holds(read_lines(file), PSF_LINE))
        for file in files
    }
    psfs = [read_psf(file, read_lines(file).to_pylist()) for file in files if is_psf[file]]
    named = {file.resolve() for psf in psfs for file in (psf.peak_file, psf.site_file) if file}
    parts = [_read_specified(psf) for psf in psfs]
    ids = pd.Series([gauge_id for part in parts for gauge_id in part.gauges["gauge_id"]])
    if ids.duplicated().any():
        raise HydroError(f"{path}: {ids[ids.duplicated()].iloc[0]} is specified twice. Keep one.")
    parts += [_read_file(file) for file in files if not (is_psf[file] or file.resolve() in named)]
    records = parts[0] if len(parts) == 1 else combined(parts)
    if records.peaks.empty:
        raise HydroError(f"{path} gives no peak flows. Check that it holds discharges.")
    return records


def peak_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in _SUFFIXES and not re.match(r"(?i)\.|readme|licen", file.name)
    ]
    if not files:
        raise HydroError(f"{path} holds no peak files: none ends in {', '.join(_SUFFIXES)}.")
    return files


def _holds(lines: Lines, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(lines[:1000], pattern)).as_py())


def _read_specified(psf: Specification) -> PeakRecords:
    records = _read_file(psf.peak_file) if psf.peak_file else peak_records(pd.DataFrame())
    if psf.site_file:
        sites = usgs_legacy.read_sites(psf.site_file).reset_index()
        records = peak_records(
            records.peaks, sites[sites["gauge_id"].isin(records.gauges["gauge_id"])]
        )
    return specified(psf, records)


def _read_file(path: Path) -> PeakRecords:
    if path.suffix.lower() == ".parquet":
        return read_peak_table(read_table(path, "water_year"))
    lines = read_lines(path)
    if _holds(lines[:3], r"^\s*\{"):
        return _read_api_json(path, lines)
    if _holds(lines, WATSTORE_LINE):
        return read_watstore(path, lines.to_pylist())
    if _holds(lines, _RDB_HEADER) and _holds(lines, _FORMAT_ROW):
        names = pd.Series(lines[:20_000].to_pylist()).str.extract(
            r'^"?#\s+USGS\s+(?P<gauge_id>\d{8,15})\s+(?P<name>.*?)[\s",;]*$'
        )
        peaks = usgs_legacy.read_peaks(path)
        return peak_records(peaks, names[names["gauge_id"].isin(peaks["gauge_id"])])
    return read_peak_table(
        find_table(path, pc.replace_substring_regex(lines, _FORMAT_ROW + ".*", ""))
    )


def _read_api_json(path: Path, lines: Lines) -> PeakRecords:
    try:
        page = json.loads("\n".join(lines.to_pylist()))
        rows = pd.DataFrame([each["properties"] for each in page["features"]], columns=PEAK_FIELDS)
        points = [
            (each.get("geometry") or {}).get("coordinates", [])[:2] for each in page["features"]
        ]
        places = pd.DataFrame(points).reindex(columns=[0, 1]).astype(float)
        peaks = peak_rows(rows)
        has_more = any(link["rel"] == "next" for link in page.get("links", []))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise HydroError(
            f"{path} is not whole JSON from the USGS peaks API ({error!r}). Fetch it again."
        ) from None
    if has_more:
        raise HydroError(f"{path} is only one page of the peaks. Fetch it with a higher `limit`.")
    places = places.set_axis(["longitude_deg", "latitude_deg"], axis=1)
    places["gauge_id"] = plain_ids(rows["monitoring_location_id"])
    return peak_records(peaks, places[places["gauge_id"].isin(peaks["gauge_id"])])
