"""`dagster-daemon`, with backfills that go on as soon as they can."""

from dagster._daemon import controller
from dagster._daemon.cli import main

# Dagster has no setting for it, and would wait 30 s between each layer of assets and the next.
_BACKFILL_INTERVAL_S = 2

if __name__ == "__main__":
    controller.DEFAULT_DAEMON_INTERVAL_SECONDS = _BACKFILL_INTERVAL_S
    main()
