"""Load Parquet and Arrow files, whose columns have their own types."""

from pathlib import Path

from outskirts._core.errors import InputError
from outskirts.tables._options import check_width
from outskirts.tables._part import Part
from outskirts.tables._store import Store, identifier, parquet_source
from outskirts.tables._types import kind_of

_MEASURED_ROWS = 256


def load_parquet(store: Store, file: Path) -> Part:
    source = parquet_source(file)
    names = store.connection.sql(f"FROM {source}").columns
    check_width(len(names))
    store.make_room(len(names), _row_bytes(store, source))
    select = ", ".join(f"{identifier(name)} AS c{j}" for j, name in enumerate(names))
    if store.is_large(file) and "file_row_number" not in map(str.lower, names):
        store.refer(file, select)
    else:
        store.hold(f"SELECT {select} FROM {source}", file)
    return Part(tuple(names), "Parquet", store.count())


def load_arrow(store: Store, file: Path, *, stream: bool) -> Part:
    """Read Arrow's stream format, or its file format, which is also called Feather."""
    import pyarrow as pa

    def batches() -> pa.RecordBatchReader:
        if stream:
            return pa.ipc.open_stream(file)
        whole = pa.ipc.open_file(file)
        each = map(whole.get_batch, range(whole.num_record_batches))
        return pa.RecordBatchReader.from_batches(whole.schema, each)

    try:
        names, first = batches().schema.names, next(iter(batches()), None)
        check_width(len(names))
        store.make_room(len(names), first.nbytes // len(first) if first else 0)
        store.connection.register("arrow", batches())
        store.hold(f"FROM arrow AS named({', '.join(f'c{j}' for j in range(len(names)))})", file)
        store.connection.unregister("arrow")
    except pa.ArrowException as error:
        raise InputError(f"it is not an Arrow file that can be opened ({error})") from error
    return Part(tuple(names), "Arrow", store.count())


def _row_bytes(store: Store, source: str) -> int:
    """Measure the first rows' text and lists, which can be far longer than the file suggests."""
    whole = store.connection.sql(f"FROM {source}")
    pairs = zip(whole.columns, map(str, whole.types), strict=True)
    long = [identifier(name) for name, kind in pairs if kind_of(kind) in ("text", "nested")]
    if not long:
        return 0
    sizes = ", ".join(f"strlen({name}::VARCHAR)" for name in long)
    rows = f"SELECT list_sum([{sizes}]) AS size FROM {source} LIMIT {_MEASURED_ROWS}"
    return int(store.run(f"SELECT coalesce(avg(size), 0) FROM ({rows})")[0][0])
