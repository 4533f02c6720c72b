"""`dagster-daemon`, with backfills that go on sooner, and that outlast a retried run."""

import logging
from collections.abc import Callable
from typing import Any

from dagster._core.execution import asset_backfill
from dagster._daemon import controller
from dagster._daemon.cli import main

# Dagster has no setting for it, and would wait 30 s between each layer of assets and the next.
# A look at a backfill can take a second, which training would miss if it came more often.
_BACKFILL_INTERVAL_S = 5


def twice_in_a_row(are_complete: Callable[..., bool]) -> Callable[..., bool]:
    """Dagster reads what a backfill has made, and only then asks whether its runs have ended.

    A retry that ends between the two would count as failed, with all that is downstream of it.
    """
    seen_complete: set[str] = set()

    def are_still_complete(backfill_id: str, *others: Any) -> bool:
        was_complete = backfill_id in seen_complete
        seen_complete.discard(backfill_id)
        if is_complete := are_complete(backfill_id, *others):
            seen_complete.add(backfill_id)
        return was_complete and is_complete

    return are_still_complete


if __name__ == "__main__":
    controller.DEFAULT_DAEMON_INTERVAL_SECONDS = _BACKFILL_INTERVAL_S
    asset_backfill.backfill_runs_are_complete = twice_in_a_row(
        asset_backfill.backfill_runs_are_complete
    )
    # It would list every asset at each look, whatever the logger's level.
    logging.getLogger("dagster.daemon.BackfillDaemon").addFilter(
        lambda record: record.levelno > logging.INFO
    )
    main()
