"""Dumps that are small enough to fuzz, as no runtime's own is, with each kind of record that the readers act on."""
import gzip
import json
import struct

REFERENCE, BYTE, INT = 2, 8, 10
CLASSES = {
    "java/lang/Object": (None, []),
    "java/lang/Class": ("java/lang/Object", []),
    "java/lang/String": ("java/lang/Object", [("value", REFERENCE), ("coder", BYTE)]),
    "java/lang/Thread": ("java/lang/Object", [("name", REFERENCE), ("locals", REFERENCE)]),
    "java/lang/ref/Reference": ("java/lang/Object", [("referent", REFERENCE), ("discovered", REFERENCE)]),
    "java/lang/ThreadLocal$ThreadLocalMap$Entry": ("java/lang/ref/Reference", [("value", REFERENCE)]),
    "java/lang/ClassLoader": ("java/lang/Object", []),
    "org/apache/catalina/loader/WebappClassLoaderBase": ("java/lang/ClassLoader", [("resources", REFERENCE)]),
    "jdk/internal/vm/StackChunk": ("java/lang/Object", [("size", INT)]),
    "java/util/HashMap$Node": ("java/lang/Object", [("next", REFERENCE), ("value", REFERENCE)]),
    "[Ljava/lang/Object;": ("java/lang/Object", []),
    "ShopMap": ("java/lang/Object", [("root", REFERENCE)]),
}


def hprof(width):
    def ids(*numbers):
        return b"".join(number.to_bytes(width, "big") for number in numbers)

    def u4(*numbers):
        return struct.pack(f">{len(numbers)}I", *numbers)

    def record(tag, body):
        return bytes([tag]) + u4(0, len(body)) + body

    def instance(number, its_class, body):
        return b"\x21" + ids(at(number)) + u4(0) + ids(address[its_class]) + u4(len(body)) + body

    def at(number):
        return 0x2000 + 24 * number

    texts = [*CLASSES, *sorted({name for _, fields in CLASSES.values() for name, _ in fields})]
    address = {name: 0x1000 + 96 * number for number, name in enumerate(CLASSES)}
    dump = b"JAVA PROFILE 1.0.2\0" + u4(width, 0, 0)
    dump += b"".join(record(1, ids(number) + text.encode()) for number, text in enumerate(texts))
    dump += b"".join(record(2, u4(number) + ids(address[name]) + u4(0) + ids(number))
                     for number, name in enumerate(CLASSES))
    dump += record(4, ids(1, len(CLASSES), 0, 0) + u4(3, 0)) + record(5, u4(1, 1, 1) + ids(1))
    heap = b""
    for name, (parent, fields) in CLASSES.items():
        loader = at(4) if name == "ShopMap" else 0
        heap += b"\x20" + ids(address[name]) + u4(0) + ids(address.get(parent, 0), loader, 0, 0, 0, 0)
        heap += u4(0) + struct.pack(">HH", 0, 1) + ids(len(CLASSES)) + bytes([REFERENCE]) + ids(at(5))
        heap += struct.pack(">H", len(fields))
        heap += b"".join(ids(texts.index(field)) + bytes([kind]) for field, kind in fields)
    names = list(CLASSES)
    heap += instance(0, names[3], ids(at(1), at(3))) + instance(1, names[2], ids(at(2)) + b"\1")
    heap += b"\x23" + ids(at(2)) + u4(0, 4) + bytes([BYTE]) + b"m\0a\0"
    heap += instance(3, names[5], ids(at(6), at(5), 0)) + instance(4, names[7], ids(0)) + instance(5, names[8], u4(2))
    heap += instance(6, "ShopMap", ids(at(20)))
    heap += b"".join(instance(number, names[9], ids(at(number + 1), at(2))) for number in range(7, 19))
    heap += b"\x22" + ids(at(20)) + u4(0, 5) + ids(address[names[10]], at(7), at(10), 0, at(13), at(16))
    heap += b"\x08" + ids(at(0)) + u4(1, 1) + b"\x03" + ids(at(9)) + u4(1, 0)
    heap += b"\x01" + ids(at(1), 0) + b"\x05" + ids(0x1000)
    return dump + record(0x1c, heap) + record(0x2c, b"")


def snapshot():
    node_types = ["synthetic", "object", "array", "string", "closure", "hidden", "native", "code"]
    strings = ["", "(GC roots)", "Map", "Object", "system / Context", "<symbol x>", "1 / pair in WeakMap",
               "Node / A", "<a b>"]
    count = 24
    nodes = [value for node in range(count) for value in (node // 2 % 8, (node + 1) // 2 % 9, 16 * node, 2)]
    edges = [value for node in range(count) for step in (1, 3)
             for value in (node * step % 7, node % 9, 4 * ((node + step) % count))]
    meta = {"node_fields": ["type", "name", "self_size", "edge_count"], "node_types": [node_types],
            "edge_fields": ["type", "name_or_index", "to_node"],
            "edge_types": [["element", "context", "property", "internal", "hidden", "shortcut", "weak"]]}
    return json.dumps({"snapshot": {"meta": meta, "node_count": count, "edge_count": 2 * count}, "nodes": nodes,
                       "edges": edges, "samples": [], "strings": strings}, separators=",:").encode()


def ruby():
    lines = [{"type": "ROOT", "root": root, "references": ["0x28", "0xa0"]} for root in ("vm", "machine_context")]
    lines.append({"address": "0x1000", "type": "SHAPE", "id": 1, "parent_id": 0, "edge_name": "@rows"})
    for number, kind in enumerate(["CLASS", "OBJECT", "HASH", "IMEMO", "DATA", "MODULE", "ARRAY", "STRING"], 1):
        lines.append({"address": hex(40 * number), "type": kind, "class": "0x28", "superclass": "0xf0", "name": "Shop",
                      "singleton": number == 1, "shape_id": 1, "ivars": 1, "references": [hex(40 * number + 40)],
                      "memsize": 40 << number, "flags": {"old": True}})
    return "".join(json.dumps(line, separators=(", ", ":")) + "\n" for line in lines).encode()


def cpython():
    dump = b"gctap CPython heap 1\n" + b"\1\3\4dict" + b"\1\4\4list" + b"\2\1\6shop.a" + b"\2\2\x0bmodule shop"
    for number in range(8):
        dump += b"\3" + struct.pack("=QII", 100 << number, number % 2, number % 3)
        dump += b"\6" + struct.pack("=I", 1) + b"\5" + struct.pack("=II", (number + 1) % 8, 0)
        dump += b"\4" + struct.pack("=I", number // 2)
    return dump + b"\7"


def heap():
    dumps = [hprof(4), hprof(8), snapshot(), ruby(), cpython()]
    return [*dumps, gzip.compress(dumps[1][:900]) + gzip.compress(dumps[1][900:])]
