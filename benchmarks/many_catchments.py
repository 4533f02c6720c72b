"""Time and memory of flood estimates for 900,000 catchments, as a whole `hydro run`.

    python benchmarks/many_catchments.py $HYDRO_TEST_DATA FOLDER [--all-descriptors] [--csv]

The model is trained on the HCDN set. The catchments are simulated: rows of GAGES-II, drawn again and
jittered. They have 25 descriptors, as the paper's do, unless all of GAGES-II's are asked for.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from timing import HYDRO, timed
from ungauged_floods import SETS

from hydro_assets.sources.descriptor_tables import DescriptorTable

_ROWS_AT_ONCE = 50_000
_PAPER_LIKE = [
    *("DRAIN_SQKM", "LAT_GAGE", "LNG_GAGE", "PPTAVG_BASIN", "RFACT", "T_AVG_BASIN", "PET"),
    *("WD_BASIN", "SNOW_PCT_PRECIP", "PRECIP_SEAS_IND", "ELEV_MEDIAN_M_BASIN", "ELEV_STD_M_BASIN"),
    *("SLOPE_PCT", "DEVNLCD06", "FORESTNLCD06", "PLANTNLCD06", "WATERNLCD06", "SHRUBNLCD06"),
    *("GRASSNLCD06", "WOODYWETNLCD06", "HGA", "HGB", "HGC", "HGD", "PERMAVE"),
]


def write_catchments(path: Path, real: pd.DataFrame, count: int) -> None:
    random, writer = np.random.default_rng(0), None
    for start in range(0, count, _ROWS_AT_ONCE):
        rows = real.sample(min(_ROWS_AT_ONCE, count - start), replace=True, random_state=random)
        rows = (rows * random.normal(1, 0.01, rows.shape)).round(3).astype("float32")
        rows.insert(0, "catchment_id", [f"simulated_{start + n}" for n in range(len(rows))])
        block = pa.Table.from_pandas(rows, preserve_index=False)
        kind = pyarrow.csv.CSVWriter if path.suffix == ".csv" else pyarrow.parquet.ParquetWriter
        writer = writer or kind(path, block.schema)
        writer.write_table(block)
    assert writer
    writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=900_000)
    parser.add_argument("--all-descriptors", action="store_true")
    parser.add_argument("--csv", action="store_true")
    arguments = parser.parse_args()
    data, root = arguments.data, arguments.folder

    table = DescriptorTable(data / "gages2")
    real = next(table.blocks()).select_dtypes("number").rename(columns=table.headings)
    real = real if arguments.all_descriptors else real[_PAPER_LIKE]
    root.mkdir(parents=True)
    path = root / f"catchments.{'csv' if arguments.csv else 'parquet'}"
    write_catchments(path, real, arguments.count)
    sources = "--from", data / SETS["hcdn"], "--descriptors", data / "gages2", "--ungauged", path
    timed(*HYDRO, "init", root, "--product", "floods", *sources)
    timed(*HYDRO, "run", "flood_model,flood_paper_model", "--project", root)

    run = timed(*HYDRO, "run", "flood_estimates", "--project", root)
    print(f"{arguments.count:,} catchments, {real.shape[1]} descriptors, from {path.suffix}:")
    print(f"{run.elapsed_s:.0f} s, {run.cpu_s:.0f} CPU seconds, {run.peak_mb:.0f} MB")
    query = "SELECT model, count(DISTINCT catchment_id), count(*) FROM flood_quantiles GROUP BY ALL"
    print(timed(*HYDRO, "sql", query, "--project", root).output)


if __name__ == "__main__":
    main()
