"""The groupings of basins. Letters follow the experiments of Maebius and others."""

import numpy as np
import pandas as pd

from hydro_assets.errors import listed

EPHEMERAL_BELOW_FLOWING_FRACTION = 0.4
SUBGROUPS = ("reservoir", "ephemeral", "natural")
DAM_COUNTS = ("major_dam_count", "dam_count")


def reservoir_ephemeral_natural(descriptors: pd.DataFrame) -> pd.Series[str]:
    """Experiment E. A basin whose dams are unknown is classed by its flow alone."""
    has_major_dam = descriptors["major_dam_count"] > 0
    is_ephemeral = descriptors["flowing_day_fraction"] < EPHEMERAL_BELOW_FLOWING_FRACTION
    classes = np.select([has_major_dam, is_ephemeral], SUBGROUPS[:2], default=SUBGROUPS[2])
    return pd.Series(classes, descriptors.index, dtype="str")


def classify(descriptors: pd.DataFrame) -> pd.DataFrame:
    """`experiment, gauge_id, subgroup` for experiments A and E."""
    subgroups = {
        "A": pd.Series("pooled", descriptors.index, dtype="str"),
        "E": reservoir_ephemeral_natural(descriptors),
    }
    return pd.concat(subgroups, names=["experiment", "gauge_id"]).rename("subgroup").reset_index()


def unknown_dam_notes(descriptors: pd.DataFrame) -> list[str]:
    unknown = descriptors.index[descriptors["major_dam_count"].isna()]
    if len(unknown) == len(descriptors):
        return [
            "No dam data: no basin can be classed as reservoir, so dammed basins count as natural "
            "or ephemeral. Give GAGES-II or NID with --dams, or `dams` in hydro.toml."
        ]
    if len(unknown):
        return [f"No dam data for {listed(unknown, most=20)}: classed by flow alone."]
    return []
