"""Inputs that are well formed but for the size of their figures, which a fuzzer is slow to find alone."""
import re
import struct

from harness import ROOT

SOURCE = (ROOT / "sdk/include/gctap/events.h").read_text().replace("\\\n", "")
LISTS = dict(re.findall(r"#define GCTAP_(?:FIELDS|GROUP)_(\w+)\(F, S\)(.*)", SOURCE))
ELEMENTS = {title: name for name, title in re.findall(r"\bR\((\w+), (\w+)\)", SOURCE)}
HOOKS = {name: int(number) for name, number in re.findall(r"\bH\((\w+), \w+, \w+, (\d+)\)", SOURCE)}
DETAILS = re.findall(r"\bD\((\w+), \w+, \d+\)", SOURCE)
STORY = ("cpu_sample cycle_start heap_regions threads pause_start pause_end card_cleaning card_refinement "
         "alloc_contexts numa_placement cycle_end stop stall lost tick").split()
MAGIC = b"\x89gctap\r\n"
FIGURES = 0, 1, -1, 1 << 40, 1 << 59, 1 << 62, -1 << 62


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + varint(value >> 7)


def signed(value):
    return varint(value << 1 if value >= 0 else ~(value << 1))


def sized(content):
    return varint(len(content)) + content


def record(name, random, cycle):
    fields = re.sub(r"GCTAP_GROUP_(\w+)", lambda group: LISTS[group[1]], LISTS[name])
    present, slot, values = 0, 1, b""
    for kind, field, element in re.findall(r"\bF\(S, (\w+), (\w+), (\w*)\)", fields):
        if field == "capabilities":
            capabilities = [sized(varint(2) + sized(each.encode())) for each in [*HOOKS, *DETAILS]]
            value = varint(len(capabilities)) + b"".join(capabilities)
        elif kind == "LIST":
            value = varint(3) + b"".join(sized(record(ELEMENTS[element], random, cycle)) for _ in range(3))
        elif kind == "TEXT":
            value = sized(random.choice((b"", b"full", b"<\"\n")))
        elif kind == "REAL":
            value = struct.pack("<d", random.choice((0, -1, 2, 1e-300, 1e300)))
        elif kind in ("ENUM", "FLAG"):
            value = signed(random.choice((0, 1, 1, 1, 2, 2, 4, 99)))
        else:
            figure = random.choice(FIGURES)
            value = signed(min(abs(figure), 1 << 59) if kind == "SPAN" else figure)
            if field == "cycle" or (name, field) == ("process_start", "id"):
                value = signed(cycle)
        if field in ("id", "cycle", "capabilities") or random.random() < 0.9:
            present, values = present | 1 << slot, values + value
        slot += 2 if kind == "LIST" else 1
    return varint(present) + values


def events(random, start_ns):
    """Pairs of a hook and an event."""
    story = [("process_start", 1), *((name, cycle) for cycle in range(6) for name in STORY)]
    return [(HOOKS[name], signed(start_ns + 1000 * index) + record(name, random, cycle))
            for index, (name, cycle) in enumerate(story)]


def recording(random):
    part, demand, close = 120, 121, 123
    frames = [(part, 0, varint(1) + varint(0)), (demand, 0, varint((1 << 20) - 1) + varint(63) + varint(0)),
              *((hook, 1, event) for hook, event in events(random, 0)), (close, 0, b"")]
    return MAGIC + varint(1) + b"".join(varint(kind) + varint(owner) + sized(body) for kind, owner, body in frames)


def in_text(random, text):
    figures = b"0", b"99999999999", b"288230376151711744", b"9223372036854775807"
    return re.sub(rb"(?<![\[(.:\d])\d+", lambda old: random.choice(figures) if random.random() < 0.1 else old[0], text)


def in_words(random, content):
    words = [content[at:at + 8] for at in range(0, len(content), 8)]
    return b"".join(struct.pack("q", random.choice((*FIGURES, (1 << 63) - 1, -1 << 63)))
                    if len(word) == 8 and random.random() < 0.05 else word for word in words)
