"""Estimates for a table of any length, a block at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pandas as pd

from hydro_assets.errors import counted, listed
from hydro_assets.floods.regional.cautions import with_cautions_of
from hydro_assets.floods.regional.derived import with_derived
from hydro_assets.floods.regional.model import RegionalModel
from hydro_assets.floods.regional.paper.model import PaperModel

_CATCHMENTS_AT_ONCE, _PIECES_AHEAD = 30_000, 2


@dataclass
class Tally:
    estimated: int = 0
    cautions: Counter[str] = field(default_factory=Counter)
    without_area: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.cautions:
            notes.append(
                f"{self.cautions.total():,} of {counted(self.estimated, 'catchment')} lie outside "
                "what the model learned from, and are marked outside_range. The commonest cause: "
                f"{self.cautions.most_common(1)[0][0]}."
            )
        if self.without_area:
            notes.append(f"No estimate, for want of an area above 0: {listed(self.without_area)}.")
        return notes


def estimates(
    blocks: Iterable[pd.DataFrame], model: RegionalModel, paper: PaperModel, tally: Tally
) -> Iterator[pd.DataFrame]:
    """Rows of `flood_quantiles`. `tally` is brought up to date as they come."""
    period_count = len(model.calibration.curves.return_periods_years)

    def estimated(block: pd.DataFrame) -> tuple[pd.Index, pd.DataFrame, pd.DataFrame]:
        catchments = with_derived(block)
        return block.index, model.estimate(catchments), paper.estimate(catchments)

    pieces = (
        block.iloc[start : start + _CATCHMENTS_AT_ONCE]
        for block in blocks
        for start in range(0, len(block), _CATCHMENTS_AT_ONCE)
    )
    # It works on a piece or two while the next is read and the last is stored.
    with ThreadPoolExecutor(_PIECES_AHEAD) as pool:
        for ids, rows, paper_rows in pool.map(estimated, pieces, buffersize=_PIECES_AHEAD):
            firsts = rows.iloc[::period_count]
            without_area = ids.difference(pd.Index(firsts["catchment_id"].astype("str")))
            tally.estimated += len(firsts)
            flagged = firsts[firsts["outside_range"]]
            tally.cautions.update(flagged["caution"].tolist())
            tally.without_area += without_area.tolist()
            yield rows
            # The paper's six descriptors cannot tell that a catchment is far from every gauge.
            yield with_cautions_of(
                paper_rows[~paper_rows["catchment_id"].isin(without_area)], flagged
            )
