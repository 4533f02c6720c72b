"""Time and peak memory of a whole process."""

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

HYDRO = (sys.executable, "-m", "hydro_assets")


@dataclass(frozen=True)
class Timed:
    elapsed_s: float
    peak_mb: float
    output: str
    cpu_s: float


def timed(*command: object) -> Timed:
    """GNU time measures the memory: a child of this process would start with our own peak."""
    with tempfile.NamedTemporaryFile("r") as figures:
        started_at = time.perf_counter()
        measured = ["/usr/bin/time", "-f", "%M %U %S", "-o", figures.name, *map(str, command)]
        result = subprocess.run(measured, capture_output=True, text=True)
        elapsed_s = time.perf_counter() - started_at
        if result.returncode:
            sys.exit(result.stderr[-3000:])
        peak_kb, user_s, system_s = map(float, figures.read().split())
        return Timed(elapsed_s, peak_kb / 1024, result.stdout, user_s + system_s)
