"""How the parts of a version are hashed by value, and turned into files and back."""

import hashlib
import io
import json
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xarray as xr


@dataclass(frozen=True)
class Attachment:
    """A file kept with a version but left out of its name, such as a page with a timestamp."""

    data: bytes


Part = pd.DataFrame | xr.Dataset | bytes | Attachment
Parts = Iterable[tuple[str, Part]]


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def canonical_json(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), default=str).encode()


def content_hash(part: pd.DataFrame | xr.Dataset | bytes) -> str:
    """The same for equal values, however they are laid out in memory or compressed."""
    digest = hashlib.sha256()
    for piece in _pieces(part):
        digest.update(len(piece).to_bytes(8, "little"))
        digest.update(piece)
    return digest.hexdigest()


def version_of(part_hashes: Mapping[str, str]) -> str:
    return checksum(canonical_json(part_hashes))[:32]


def _pieces(part: pd.DataFrame | xr.Dataset | bytes) -> Iterator[bytes]:
    if isinstance(part, bytes):
        yield part
    elif isinstance(part, pd.DataFrame):
        for name, column in part.items():
            yield canonical_json(name)
            yield from _value_pieces(column)
    else:
        yield canonical_json(part.attrs)
        for name in sorted(part.variables, key=str):
            variable = part.variables[name]
            yield canonical_json([name, variable.dims, variable.shape, variable.attrs])
            yield from _value_pieces(pd.Series(variable.values.ravel()))


def _value_pieces(values: pd.Series[Any]) -> Iterator[bytes]:
    kind = values.dtype.kind if isinstance(values.dtype, np.dtype) else "O"
    yield kind.encode()
    if kind == "f":
        numbers = values.to_numpy("<f8") + 0.0  # adding zero turns -0.0 into 0.0
        yield np.where(np.isnan(numbers), np.nan, numbers).tobytes()
    elif kind == "M":
        yield values.to_numpy("<M8[us]").tobytes()
    elif kind in "iub":
        yield values.to_numpy("<i8").tobytes()
    else:
        nested = isinstance(values.dtype, pd.ArrowDtype) and values.dtype.pyarrow_dtype.num_fields
        codes, distinct = pd.factorize(pd.Series(map(repr, values)) if nested else values)
        yield canonical_json(distinct.tolist())
        yield codes.astype("<i8").tobytes()


def with_integers(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """A gap makes pandas read a column of whole numbers as floats, which SQL would show as 1.0."""
    return table.assign(**{name: table[name].convert_dtypes() for name in columns})


def encode(name: str, part: Part) -> dict[str, bytes]:
    """A part's files: Parquet for a table, a Zarr folder for arrays, bytes as they are."""
    if isinstance(part, pd.DataFrame):
        table = pa.Table.from_pandas(part, preserve_index=False).replace_schema_metadata()
        sink = io.BytesIO()
        pq.write_table(table, sink, compression="zstd", store_schema=False)
        return {f"{name}.parquet": sink.getvalue()}
    if isinstance(part, xr.Dataset):
        return {f"{name}.zarr/{key}": data for key, data in _zarr_files(part).items()}
    return {name: part.data if isinstance(part, Attachment) else part}


def by_folder(files: Mapping[str, bytes]) -> dict[str, dict[str, bytes]]:
    """The files that are in folders, by the folder and then by the rest of their names."""
    folders: dict[str, dict[str, bytes]] = {}
    for folder, _, name in (each.partition("/") for each in files if "/" in each):
        folders.setdefault(folder, {})[name] = files[f"{folder}/{name}"]
    return folders


def _zarr_files(dataset: xr.Dataset) -> dict[str, bytes]:
    from zarr.storage import MemoryStore

    buffers: dict[str, Any] = {}
    # Versions are read whole, so one chunk a variable makes the fewest files.
    encoding = {
        name: {"chunks": tuple(max(1, size) for size in variable.shape)}
        for name, variable in dataset.variables.items()
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Consolidated metadata")
        dataset.drop_encoding().to_zarr(MemoryStore(buffers), encoding=encoding, zarr_format=3)
    return {key: buffer.to_bytes() for key, buffer in buffers.items()}


def decode_table(data: bytes, columns: list[str] | None = None) -> pa.Table:
    """With `columns`, text comes back as categories, which is what keeps long tables small."""
    return pq.ParquetFile(pa.BufferReader(data), read_dictionary=columns).read(columns)


def decode_dataset(files: Mapping[str, bytes]) -> xr.Dataset:
    from zarr.core.buffer.cpu import Buffer
    from zarr.storage import MemoryStore

    buffers: dict[str, Any] = {
        key.split(".zarr/", 1)[1]: Buffer.from_bytes(data) for key, data in files.items()
    }
    dataset: xr.Dataset = xr.open_zarr(MemoryStore(buffers), chunks=None, zarr_format=3).load()
    text_coordinates = {
        name: values.to_numpy().astype(object)
        for name, values in dataset.coords.items()
        if values.dtype.kind == "T"
    }
    return dataset.assign_coords(
        {name: (name, values, dataset[name].attrs) for name, values in text_coordinates.items()}
    )
