"""pyarrow as a judge: `read FILE...` prints each file as JSON Lines, and `write FOLDER` makes files to read."""

import decimal
import json
import sys

import numpy
import pyarrow as pa
from pyarrow import parquet


def plain(scalar):
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_list(kind):
        return [plain(item) for item in scalar.values]
    if pa.types.is_struct(kind):
        return {name: plain(member) for name, member in scalar.items()}
    if pa.types.is_timestamp(kind):
        return str(numpy.datetime64(scalar.value, kind.unit)).removesuffix(".000000000")
    if pa.types.is_float32(kind):
        return float(str(numpy.float32(scalar.as_py())))
    if pa.types.is_decimal(kind):
        return float(scalar.as_py())
    return scalar.as_py().decode() if pa.types.is_binary(kind) else scalar.as_py()


def lines(table):
    columns = [[plain(value) for value in column] for column in table.columns]
    rows = zip(*columns, strict=True)
    return "".join(json.dumps(dict(zip(table.column_names, row, strict=True))) + "\n" for row in rows)


def read(*files):
    print(json.dumps([lines(parquet.read_table(file)) for file in files]))


def write(folder):
    exact = {
        "int64": pa.array([-(2**63), 2**53 + 1, None]),
        "uint64": pa.array([2**64 - 1, 0, None], pa.uint64()),
        "decimal": pa.array([decimal.Decimal("-12345678901234567890.0123456789"), 0, None], pa.decimal128(38, 10)),
        "nanos": pa.array([1_700_000_000_123_456_789, -1, None], pa.timestamp("ns", "UTC")),
        "local": pa.array([0, 253_402_300_799_999_999, None], pa.timestamp("us")),
        "date": pa.array([19_000, -1, None], pa.date32()),
        "time": pa.array([3_723_000_004, 0, None], pa.time64("us")),
        "float": pa.array([0.1, float("nan"), None], pa.float32()),
        "double": pa.array([0.1 + 0.2, -1e-7, None]),
        "text": pa.array(['a,"é"\n', "", None]),
        "flag": pa.array([True, False, None]),
        "list": pa.array([[decimal.Decimal("1.10")], [], None]),
    }
    parquet.write_table(pa.table(exact), f"{folder}/exact.parquet")
    nulls = pa.table({"id": [1, 2], "none": pa.array([None, None], pa.int64())})
    parquet.write_table(nulls, f"{folder}/lz4.parquet", compression="lz4")
    rows = range(30_000)
    table = pa.table(
        {
            "key": [i // 7 for i in rows],
            "half": [None if i % 11 == 0 else i / 2 for i in rows],
            "word": [None if i % 13 == 0 else f"w{i % 50}" for i in rows],
        }
    )
    parquet.write_table(table, f"{folder}/groups.parquet", row_group_size=4000, data_page_size=500)
    parquet.write_table(table, f"{folder}/plain.parquet", use_dictionary=False, data_page_version="2.0")
    parquet.write_table(table.slice(0, 0), f"{folder}/empty.parquet")
    halves = pa.array([b"a\xc3", b"\xa9b"]).view(pa.string())
    parquet.write_table(pa.table({"text": halves}), f"{folder}/halves.parquet", write_statistics=False)
    zeros = pa.FixedSizeListArray.from_arrays(pa.array(numpy.zeros(71_000_000, bool)), 1000)
    parquet.write_table(pa.table({"id": range(len(zeros)), "flags": zeros}), f"{folder}/many-nested.parquet")
    write_layouts(folder)


def write_layouts(folder):
    """One table, stored in each way that has code of its own, and as the JSON Lines that it must become."""
    count, random = 60_000, numpy.random.default_rng(1)

    def gaps(values, kind=None):
        return pa.array(values, kind, mask=random.random(count) < 0.1)

    cents = [decimal.Decimal(int(number)).scaleb(-2) for number in random.integers(-(10**8), 10**8, count)]
    words = ["", "plain", 'a "quote"', "a,b", "two\nlines", "café " * 30]
    table = pa.table(
        {
            "id": pa.array(range(count), pa.int32()),
            "large": gaps(random.integers(-(2**53), 2**53, count)),
            "double": gaps(random.normal(0, 100, count)),
            "float": random.normal(0, 100, count).astype("float32"),
            "flag": gaps(random.random(count) < 0.5),
            "money": gaps(cents, pa.decimal128(12, 2)),
            "word": gaps(random.choice(words, count).tolist()),
            "vector": gaps([[number / 8] * (i % 4) for i, number in enumerate(random.integers(-99, 99, count))]),
            "text": gaps([f"{words[i % 6]}{i}" for i in range(count)]),
        }
    )
    table = table.cast(table.schema.set(0, table.field(0).with_nullable(False)))
    plain_pages = {"use_dictionary": False}
    encodings = {"id": "DELTA_BINARY_PACKED", "double": "BYTE_STREAM_SPLIT", "text": "DELTA_BYTE_ARRAY", "flag": "RLE"}
    layouts = {
        "v1": {"data_page_version": "1.0"},
        "zstd-v2": {"compression": "zstd", "data_page_version": "2.0", "store_decimal_as_integer": True},
        "uncompressed": {"compression": "none", "data_page_size": 3000, "dictionary_pagesize_limit": 100_000},
        "large-pages": {"compression": "none", "data_page_size": 10**8, "max_rows_per_page": count, **plain_pages},
        "encodings": {"compression": "gzip", "column_encoding": encodings, "row_group_size": 25_000, **plain_pages},
    }
    for name, options in layouts.items():
        parquet.write_table(table, f"{folder}/layout-{name}.parquet", **options)
    parquet.write_table(table.slice(0, 200), f"{folder}/small-zstd.parquet", **layouts["zstd-v2"])
    parquet.write_table(table.slice(0, 200), f"{folder}/small-plain.parquet", compression="none")
    with open(f"{folder}/layouts.jsonl", "w") as file:
        file.write(lines(table))


if __name__ == "__main__":
    {"read": read, "write": write}[sys.argv[1]](*sys.argv[2:])
