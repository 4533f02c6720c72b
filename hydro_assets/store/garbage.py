"""Freeing the files of versions that nothing needs. Manifests and logs are never deleted."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from hydro_assets.store.manifest import Manifest
from hydro_assets.store.store import Store


@dataclass(frozen=True)
class Unneeded:
    folder: str
    size_bytes: int

    @property
    def asset(self) -> str:
        return self.folder.split("/")[1]


def unneeded(
    store: Store, with_lineage: Iterable[Manifest], alone: Iterable[Manifest]
) -> list[Unneeded]:
    """All but `with_lineage`, what those were made from, and `alone`."""
    kept = store.lineage(with_lineage)
    folders = {manifest.folder for manifest in (*kept, *alone)}
    sizes = Counter[str]()
    for key, size_bytes in store.objects.sizes("versions").items():
        sizes["/".join(key.split("/")[:3])] += size_bytes
    return [
        Unneeded(folder, size) for folder, size in sorted(sizes.items()) if folder not in folders
    ]


def free(store: Store, versions: Iterable[Unneeded]) -> None:
    """No publication may be under way: one may be about to cite these files again."""
    for version in versions:
        store.objects.put(f"freed/{version.folder}", b"")
        store.objects.delete_all(version.folder)
