"""What a user would write instead, and the stopwatch. Usage: peers.py TASK INPUT OUTPUT [ARGUMENT]."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

SHARD_BYTES = 6_000_000


def text_batches(source: str, features: list[str] | None = None, multi_line: bool = False) -> Any:
    """Fields stay text, which is pyarrow's fastest reading and the only one that keeps them as written."""
    import pyarrow as pa
    from pyarrow import csv

    return csv.open_csv(
        pa.input_stream(source, compression="gzip" if source.endswith(".gz") else None),
        csv.ReadOptions(block_size=SHARD_BYTES, use_threads=False),
        csv.ParseOptions(newlines_in_values=multi_line),
        csv.ConvertOptions(default_column_type=pa.string(), include_columns=features),
    )


def write_shards(batches: Any, out: str, quoted: bool = False) -> None:
    from pyarrow import csv

    options = csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
    for number, batch in enumerate(batches):
        csv.write_csv(batch, f"{out}/{number}.csv", options)


def arrow_csv(source: str, out: str, features: str = "") -> None:
    write_shards(text_batches(source, features.split(",") if features else None), out)


def arrow_quoted(source: str, out: str) -> None:
    write_shards(text_batches(source, multi_line=True), out, quoted=True)


def arrow_folder(source: str, out: str) -> None:
    import pyarrow as pa

    batches = [batch for file in sorted(Path(source).iterdir()) for batch in text_batches(str(file))]
    write_shards(pa.Table.from_batches(batches).combine_chunks().to_batches(40_000), out)


def arrow_json(source: str, out: str) -> None:
    import pyarrow as pa
    from pyarrow import json as arrow

    with open(source, "rb") as file:
        for number, block in enumerate(iter(lambda: file.read(SHARD_BYTES) + file.readline(), b"")):
            arrow.read_json(pa.BufferReader(block), arrow.ReadOptions(use_threads=False))
            Path(f"{out}/{number}.jsonl").write_bytes(block)


def arrow_parquet(source: str, out: str) -> None:
    from pyarrow import parquet

    write_shards(parquet.ParquetFile(source).iter_batches(40_000, use_threads=False), out, quoted=True)


def arrow_join(source: str, out: str, predictions: str) -> None:
    import pyarrow as pa

    column = text_batches(predictions).read_all().column(0).combine_chunks()

    def joined() -> Any:
        done = 0
        for batch in text_batches(source):
            yield batch.append_column(pa.field("prediction", pa.string()), column.slice(done, len(batch)))
            done += len(batch)

    write_shards(joined(), out)


def pandas_csv(source: str, out: str) -> None:
    import pandas

    for number, chunk in enumerate(pandas.read_csv(source, dtype=str, keep_default_na=False, chunksize=40_000)):
        chunk.to_csv(f"{out}/{number}.csv", header=False, index=False)


def make_parquet(source: str, out: str) -> None:
    from pyarrow import csv, parquet

    parquet.write_table(csv.read_csv(source, parse_options=csv.ParseOptions(newlines_in_values=True)), out)


def make_features(rows: str, out: str) -> None:
    """A feature table as jobs compute them: floats with all their digits, gaps, categories and times."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import parquet

    count, random = int(rows), np.random.default_rng(1)
    columns = {
        "id": np.arange(count) + 10**10,
        "seen": (1.7e15 + random.uniform(0, 3e13, count)).astype("datetime64[us]"),
        "active": random.random(count) < 0.7,
        "plan": pa.array(["free", "basic", "pro", "team, annual"]).take(random.integers(0, 4, count)),
        **{f"d{i}": pa.array(random.normal(0, 10**i, count), mask=random.random(count) < 0.05) for i in range(5)},
        **{f"f{i}": random.normal(0, 10**i, count).astype("float32") for i in range(5)},
    }
    parquet.write_table(pa.table(columns), out)


def measure(*command: str) -> None:
    """Prints the CPU seconds and the peak memory of a whole process."""
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"seconds": usage.ru_utime + usage.ru_stime, "bytes": peak}))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
