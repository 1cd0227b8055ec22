"""Prints what pyiceberg reads of a table, as JSON: its rows, and how many files each filter leaves.

Usage: read.py CATALOG_URL S3_ENDPOINT TABLE [FILTER...]
"""

import json
import sys

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog

url, endpoint, name, *filters = sys.argv[1:]
catalog = RestCatalog(
    "test", uri=url, **{"s3.endpoint": endpoint, "s3.region": "us-east-1"}
)
table = catalog.load_table(name)
rows = table.scan().to_arrow()
for column in ("timestamp", "receivedAt"):
    assert rows[column].type == pa.timestamp("us", "UTC"), rows[column].type
    micros = rows[column].cast(pa.int64())
    rows = rows.set_column(rows.column_names.index(column), column, micros)
files = [len(list(table.scan(row_filter=text).plan_files())) for text in filters]
print(json.dumps({"rows": rows.to_pylist(), "files": files}))
