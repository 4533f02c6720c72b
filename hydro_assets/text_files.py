"""A user's file as bytes or as text."""

from math import inf
from pathlib import Path

import charset_normalizer

from hydro_assets.errors import HydroError

LARGEST_FILE_BYTES = 256 * 2**20
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise HydroError(f"{path} is over the limit of {LARGEST_FILE_BYTES >> 20} MiB a file.")
        return path.read_bytes()
    except OSError as error:
        raise HydroError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_text(path: Path) -> str:
    return decoded(path, read_bytes(path))


def decoded(path: Path, data: bytes) -> str:
    """Its lines end in `\\n`."""
    readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=inf, steps=1)
    # The library's own favourite is the most like prose, which a table is not. UTF-8 that is read
    # as Windows-1252 is the longer.
    text = min(map(str, readings), key=len, default=None)
    if text is None or "\0" in text:
        raise HydroError(f"{path} is not a text file. Save it as text in UTF-8, or fetch it again.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
