"""A hash of the code that decides an asset's content."""

import hashlib
import re
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"from hydro_assets\.([\w.]+) import (\([^)]*|.*)")
# These bring data to an asset, whose inputs' versions cover them. They count only where listed.
_NOT_FOLLOWED = ("defs", "downloads", "errors", "project", "quality", "sources", "store")


@cache
def code_version(modules: tuple[str, ...], sql: str) -> str:
    digest = hashlib.sha256(sql.encode())
    for path in sorted(files_behind(modules)):
        digest.update(_text(path))
    return digest.hexdigest()[:16]


def files_behind(modules: tuple[str, ...]) -> set[Path]:
    """Of the modules and packages, and of the hydrology that any outside `defs` imports."""
    found = {path for module in modules for path in _files(module)}
    waiting = [path for path in found if not path.is_relative_to(_PACKAGE / "defs")]
    while waiting:
        new = _imported_by(waiting.pop()) - found
        found |= new
        waiting += new
    return found


@cache
def _files(module: str) -> list[Path]:
    path = _PACKAGE / module.replace(".", "/")
    files = path.rglob("*.*") if path.is_dir() else [path.with_suffix(".py")]
    return [each for each in files if "__pycache__" not in each.parts and each.name[0] != "."]


@cache
def _imported_by(path: Path) -> set[Path]:
    """Read as text: parsing every module would slow each command."""
    found = set()
    for module, names in _IMPORT.findall(_text(path)):
        if not module.decode().startswith(_NOT_FOLLOWED):
            stem = _PACKAGE / module.decode().replace(".", "/")
            below = ["__init__", *re.findall(r"\w+", names.decode())]
            found |= {stem.with_suffix(".py"), *(stem / f"{name}.py" for name in below)}
    return set(filter(Path.is_file, found))


@cache
def _text(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n")
