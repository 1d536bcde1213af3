"""Makes flight recordings with real JVMs, asks the JDK's jfr tool about them, and takes them apart to alter them."""
import json
import re
import struct
from dataclasses import dataclass
from pathlib import Path

from harness import JDKS, ROOT, java, jdk, run
from jvm_log import COLLECTORS

OLDER = {8: ["Serial", "Parallel", "G1", "ConcMarkSweep"], 11: ["Serial", "Parallel", "G1", "ConcMarkSweep", "Z"]}
EVERY_COLLECTOR = [(version, collector) for version in (*OLDER, *JDKS)
                   for collector in OLDER.get(version) or COLLECTORS.get(version, COLLECTORS[17])]
HEADER = struct.Struct(">4sHHqqqqqqqi")
NUMBERS = "char", "short", "int", "long"
FORMATS = {"boolean": ">?", "byte": ">c", "float": ">f", "double": ">d"}
STRING = "java.lang.String"


def record(*flags, options="settings=profile", version=None, collector="G1", heap="64m", arguments=(), **more):
    """Runs Recorded, which leaves run.jfr, unless `options` is None, and its GC log in run.log."""
    log = ["-Xloggc:run.log", "-XX:+PrintGCDetails", "-XX:+PrintGCID"] if version == 8 else [
        "-Xlog:gc*,safepoint:file=run.log:uptimenanos,tags:filecount=0"]
    start = [f"-XX:StartFlightRecording=filename=run.jfr,{options}"] if options else []
    command = java("-XX:TieredStopAtLevel=1", *log, *start, *flags, "Recorded", *arguments, version=version,
                   collector=collector, heap=heap)
    run(command[0], "-XX:+UnlockExperimentalVMOptions", *command[1:], **more)


def jfr(*arguments, version=None):
    return run(jdk(version) / "bin/jfr", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-J-Dfile.encoding=UTF-8",
               *arguments).stdout


def printed(types, file="run.jfr", version=None):
    """The oracle: for each of these types, the fields of its events as the JDK's own tool reads them."""
    text = jfr("print", "--json", "--stack-depth", "1", "--events", ",".join(types.split()), file, version=version)
    found = {name: [] for name in types.split()}
    for event in json.loads(text, strict=False)["recording"]["events"]:
        found[event["type"].removeprefix("jdk.")].append(event["values"])
    return found


def nanoseconds(duration):
    """Of the tool's "PT0.012S"."""
    return round(float(re.fullmatch(r"PT([\d.]+)S", duration)[1]) * 1e9)


def varint(value):
    value &= (1 << 64) - 1
    out = bytearray()
    while value >= 0x80 and len(out) < 8:
        out.append(value & 0x7f | 0x80)
        value >>= 7
    return bytes(out) + bytes([value])


def framed(type_id, body):
    """An event. Its size takes four bytes, as in the JVM's own larger events."""
    size = 4 + len(varint(type_id)) + len(body)
    return bytes([size & 0x7f | 0x80, size >> 7 & 0x7f | 0x80, size >> 14 & 0x7f | 0x80, size >> 21]) + \
        varint(type_id) + body


def string(text):
    return b"\2" + varint(text) if isinstance(text, int) else b"\3" + varint(len(text)) + text


class Cursor:
    def __init__(self, content, at):
        self.content, self.at = content, at

    def take(self, size):
        self.at += size
        return self.content[self.at - size:self.at]

    def varint(self):
        value = 0
        for shift in range(0, 56, 7):
            byte = self.take(1)[0]
            value |= (byte & 0x7f) << shift
            if byte < 0x80:
                return value
        return value | self.take(1)[0] << 56

    def string(self):
        """Its bytes, or the key of a constant."""
        encoding = self.take(1)[0]
        if encoding < 3:
            return self.varint() if encoding == 2 else b""
        size = self.varint()
        if encoding != 4:
            return self.take(size)
        return "".join(chr(self.varint()) for _ in range(size)).encode("utf-8", "surrogatepass")

    def element(self, strings):
        name = strings[self.varint()]
        attributes = {strings[self.varint()]: strings[self.varint()] for _ in range(self.varint())}
        return name, attributes, [self.element(strings) for _ in range(self.varint())]


@dataclass
class Chunk:
    """`types` has a name and fields for each id, `constants` a value for each (id, key), and `events` (id, value)."""
    header: list
    types: dict
    constants: dict
    events: list

    @staticmethod
    def read(content):
        header = list(HEADER.unpack_from(content))
        cursor = Cursor(content, header[5])
        for _ in range(5):
            cursor.varint()
        root = cursor.element([cursor.string().decode() for _ in range(cursor.varint())])
        chunk = Chunk(header, {int(attributes["id"]): (attributes["name"], [each[1] for each in children
                                                                            if each[0] == "field"])
                               for _, attributes, children in root[2][0][2]}, {}, [])
        at = HEADER.size
        while at < header[3]:
            cursor.at = at
            at += cursor.varint()
            if (type_id := cursor.varint()) == 1:
                chunk.read_checkpoint(cursor)
            elif type_id != 0:
                chunk.events.append((type_id, chunk.read_value(cursor, type_id)))
        return chunk

    def read_checkpoint(self, cursor):
        for _ in range(4):
            cursor.varint()
        for _ in range(cursor.varint()):
            type_id = cursor.varint()
            for _ in range(cursor.varint()):
                key = cursor.varint()
                self.constants[type_id, key] = self.read_value(cursor, type_id)

    def read_value(self, cursor, type_id):
        name, fields = self.types[type_id]
        if name in FORMATS:
            return struct.unpack(FORMATS[name], cursor.take(struct.calcsize(FORMATS[name])))[0]
        if name in (*NUMBERS, STRING):
            return cursor.string() if name == STRING else cursor.varint()

        def one(field):
            return cursor.varint() if "constantPool" in field else self.read_value(cursor, int(field["class"]))

        return {field["name"]: [one(field) for _ in range(cursor.varint())] if "dimension" in field else one(field)
                for field in fields}

    def encoded(self, type_id, value):
        name, fields = self.types[type_id]
        if name in FORMATS:
            return struct.pack(FORMATS[name], value)
        if name in (*NUMBERS, STRING):
            return string(value) if name == STRING else varint(value)
        out = b""
        for field in fields:
            items = value[field["name"]] if "dimension" in field else [value[field["name"]]]
            out += varint(len(items)) if "dimension" in field else b""
            out += b"".join(varint(item) if "constantPool" in field else self.encoded(int(field["class"]), item)
                            for item in items)
        return out

    def metadata(self):
        strings = {}

        def element(name, attributes, children=()):
            texts = [name, *(str(text) for pair in attributes.items() for text in pair)]
            first, *rest = (varint(strings.setdefault(text, len(strings))) for text in texts)
            return first + varint(len(attributes)) + b"".join(rest) + varint(len(children)) + b"".join(children)

        classes = [element("class", {"name": name, "id": type_id}, [element("field", field) for field in fields])
                   for type_id, (name, fields) in self.types.items()]
        root = element("root", {}, [element("metadata", {}, classes), element("region", {"gmtOffset": 0})])
        return framed(0, bytes(3) + varint(len(strings)) + b"".join(string(text.encode()) for text in strings) + root)

    def content(self, more=b""):
        """The chunk's bytes, with `more` among its events."""
        pools = {}
        for (type_id, key), value in self.constants.items():
            pools.setdefault(type_id, []).append(varint(key) + self.encoded(type_id, value))
        checkpoint = framed(1, bytes(4) + varint(len(pools)) + b"".join(
            varint(type_id) + varint(len(pool)) + b"".join(pool) for type_id, pool in pools.items()))
        body = checkpoint + b"".join(framed(type_id, self.encoded(type_id, event)) for type_id, event in self.events)
        metadata = self.metadata()
        places = HEADER.size + len(body + more + metadata), HEADER.size, HEADER.size + len(body + more)
        return HEADER.pack(*self.header[:3], *places, *self.header[6:]) + body + more + metadata

    def id_of(self, name):
        return next(type_id for type_id, (its_name, _) in self.types.items() if its_name == name)

    def of_type(self, name):
        return [event for type_id, event in self.events if self.types[type_id][0] == name]

    def shrunk(self, most=10):
        """A few events of each type that gctap's reader names, with just the constants and types that they need."""
        source = "".join(file.read_text() for file in (ROOT / "core/runtimes/hotspot/jfr").iterdir())
        small = Chunk(list(self.header), {}, {}, [])
        for type_id, (name, _) in self.types.items():
            if f'"{name}"' in source and name not in ("jdk.ActiveSetting", STRING):
                for event in sorted(self.of_type(name), key=lambda each: each["startTime"])[:most]:
                    small.events.append((type_id, small.adopt(self, type_id, event)))
        return small

    def adopt(self, source, type_id, value):
        """Copies a value from another chunk, with all that it refers to."""
        name, fields = self.types[type_id] = source.types[type_id]
        if name == STRING and isinstance(value, int):
            return source.constants.get((type_id, value), b"")
        if not fields:
            return value[:100] if name == STRING else value

        def one(field, item):
            its_id = int(field["class"])
            if "constantPool" not in field:
                return self.adopt(source, its_id, item)
            if (its_id, item) in source.constants and (its_id, item) not in self.constants:
                self.constants[its_id, item] = None
                self.constants[its_id, item] = self.adopt(source, its_id, source.constants[its_id, item])
            return item

        for field in fields:
            self.declare(source, int(field["class"]))
        return {field["name"]: [one(field, item) for item in value[field["name"]][:3]] if "dimension" in field
                else one(field, value[field["name"]]) for field in fields}

    def declare(self, source, type_id):
        if type_id not in self.types:
            self.types[type_id] = source.types[type_id]
            for field in source.types[type_id][1]:
                self.declare(source, int(field["class"]))

    def stretched(self, random, share=0.02):
        """A copy that is well formed, with some numbers made extreme or swapped for their neighbours."""
        def changed(value):
            if isinstance(value, dict):
                return {name: changed(each) for name, each in value.items()}
            if isinstance(value, list):
                return [changed(each) for each in value]
            if random.random() > share or isinstance(value, bytes):
                return value
            if isinstance(value, float):
                return random.choice((float("nan"), float("inf"), -1.0, 1e30))
            return value if value < 2 else random.choice((0, value - 1, value + 1, 2 * value, (1 << 31) - 1,
                                                          (1 << 56) - 1, (1 << 63) - 1, 1 << 63, (1 << 64) - 1))

        return Chunk(self.header, self.types, {key: changed(value) for key, value in self.constants.items()},
                     [(type_id, changed(event)) for type_id, event in self.events])


def chunks_of(file="run.jfr"):
    """The bytes of each chunk."""
    content, chunks = Path(file).read_bytes(), []
    while content:
        size = HEADER.unpack_from(content)[3]
        chunks.append(content[:size])
        content = content[size:]
    return chunks
