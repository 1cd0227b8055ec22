"""Prints the rows of an archive's Parquet files as pyarrow reads them, one JSON object to a line."""

import json
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

for path in sorted(Path(sys.argv[1]).glob("dt=*/hour=*/*.parquet")):
    table = pq.ParquetFile(path).read()
    for name in ("timestamp", "receivedAt"):
        assert table[name].type == pa.timestamp("ms", "UTC"), table[name].type
        table = table.set_column(
            table.column_names.index(name), name, table[name].cast(pa.int64())
        )
    for row in table.to_pylist():
        print(json.dumps(row))
