"""Appends JSON Lines to a new Iceberg table with pyiceberg, and prints the seconds that it took and the rows.

Usage: iceberg_append.py CATALOG_URL TABLE FILE

The time leaves out Python's start and its imports. pyarrow cannot read an object as a string, so the
JSON columns are structs here, and no other key is looked for.
"""

import sys
import time

import pyarrow as pa
import pyarrow.json
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.transforms import DayTransform

url, name, path = sys.argv[1:]
catalog = RestCatalog("bench", uri=url)
with open(path, "rb") as file:
    sample = pyarrow.json.read_json(pa.BufferReader(file.readline())).schema
times = ("timestamp", "receivedAt")
schema = pa.schema(
    field.with_type(pa.timestamp("us", "UTC")) if field.name in times else field
    for field in sample
)
table = catalog.create_table(
    name, schema, properties={"write.parquet.compression-level": "1"}
)
with table.update_spec() as spec:
    spec.add_field("receivedAt", DayTransform())

started = time.monotonic()
options = pyarrow.json.ParseOptions(
    explicit_schema=schema, unexpected_field_behavior="ignore"
)
rows = pyarrow.json.read_json(path, parse_options=options)
table.append(rows)
print(time.monotonic() - started, table.scan().count())
