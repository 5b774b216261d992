"""Tables for the tests of Parquet, and a way to compare two."""
import decimal
import random
import uuid

import pyarrow as pa
import pyarrow.parquet as pq

INT64 = 2**63
TEXTS = ["", "plain", 'a "quote"\\', "two\nlines\r\x00", "é漢😀", "\ufeffmark"]


def every_type(rows, seed=1):
    pick = random.Random(seed)

    def some(make):
        return [None if pick.random() < 0.2 else make() for _ in range(rows)]

    def maybe(value):
        return pick.choice([value, value, None])

    def several(make):
        return [maybe(make()) for _ in range(pick.randrange(4))]

    def start_of(items):
        return items[: pick.randrange(len(items) + 1)]

    def integer(low, high):
        return lambda: pick.choice([low, high - 1, 0, pick.randrange(low, high)])

    def fixed(digits, scale):
        return lambda: decimal.Decimal(f"{integer(1 - 10**digits, 10**digits)()}e-{scale}")

    def text():
        return pick.choice(TEXTS)

    point = pa.struct([("x", pa.int64()), ("a.b", pa.list_(pa.string())), ("__proto__", pa.bool_())])
    doubles = [0.1, -0.0, 1.0, 1e300, 5e-324, 1e21, float("inf"), 0.30000000000000004]
    columns = {
        "int8": (pa.int8(), integer(-128, 128)),
        "uint32": (pa.uint32(), integer(0, 2**32)),
        "int64": (pa.int64(), integer(-INT64, INT64)),
        "uint64": (pa.uint64(), integer(0, 2 * INT64)),
        "float": (pa.float32(), pick.random),
        "double": (pa.float64(), lambda: pick.choice(doubles)),
        "flag": (pa.bool_(), lambda: pick.random() < 0.5),
        "price": (pa.decimal128(9, 2), fixed(9, 2)),
        "wide": (pa.decimal128(38, 10), fixed(38, 10)),
        "day": (pa.date32(), integer(-719162, 2932897)),
        "time": (pa.time64("us"), integer(0, 86400 * 10**6)),
        "ms": (pa.time32("ms"), integer(0, 86400 * 10**3)),
        "local": (pa.timestamp("ns"), integer(1 - INT64, INT64)),
        "zoned": (pa.timestamp("us", "Europe/Paris"), integer(-(10**16), 10**17)),
        "téxt": (pa.string(), text),
        "bytes": (pa.binary(), lambda: pick.randbytes(pick.randrange(5))),
        "uuid": (pa.uuid(), lambda: uuid.UUID(int=pick.getrandbits(128)).bytes),
        "nothing": (pa.null(), lambda: None),
        "lists": (pa.list_(pa.list_(pa.int64())), lambda: several(lambda: several(integer(-INT64, INT64)))),
        "points": (
            pa.list_(point),
            lambda: several(lambda: {"x": maybe(7), "a.b": maybe(several(text)), "__proto__": maybe(True)}),
        ),
        "counts": (pa.map_(pa.string(), pa.int32()), lambda: start_of([(key, maybe(1)) for key in TEXTS])),
        "names": (pa.map_(pa.int32(), pa.string()), lambda: start_of([(9, maybe("nine")), (-1, "")])),
    }
    fields = [pa.field("id", pa.int64(), False), *((name, kind) for name, (kind, _) in columns.items())]
    arrays = [pa.array(range(rows)), *(pa.array(some(make), kind) for kind, make in columns.values())]
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def plain(rows, first=0):
    ids = range(first, first + rows)
    names = [f"user {n * 7919 % 1000}" for n in ids]
    return pa.table({"id": ids, "name": names, "score": [n % 97 / 4 for n in ids]})


def differences(expected, path):
    """The columns of a file that are not as in the table."""
    found = pq.read_table(path)
    if found.column_names != expected.column_names:
        return found.column_names
    return [
        name
        for name in expected.column_names
        if found.field(name) != expected.field(name) or found[name] != expected[name]
    ]
