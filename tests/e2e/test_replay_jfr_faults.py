"""Flight recordings that are cut off, damaged, too old or past a limit."""
import copy
import gzip
import os
from pathlib import Path
from random import Random

import pytest

from flight_files import HEADER, Chunk, chunks_of, framed, record, varint
from harness import GCTAP, gctap, parse_records, run, the
from replays import replay, summaries


@pytest.fixture(scope="module")
def chunks(tmp_path_factory):
    """The two chunks of one real recording."""
    folder = tmp_path_factory.mktemp("recording")
    record("-Dat.60=jfrDump name=1 filename=early.jfr", "-Dleak=100", "-Xmn8m", cwd=folder,
           options="settings=profile,path-to-gc-roots=true")
    return chunks_of(folder / "run.jfr")


@pytest.fixture(scope="module")
def small(chunks):
    return Chunk.read(chunks[1]).shrunk()


def refusal(content):
    Path("bad.jfr").write_bytes(content)
    done = replay("bad.jfr", status=1)
    assert done.stdout == ""
    return the(done.stderr.splitlines()).removeprefix("gctap: ")


def with_header(content, index, value):
    header = list(HEADER.unpack_from(content))
    header[index] = value
    return HEADER.pack(*header) + content[HEADER.size:]


def test_older_formats_are_refused_by_name(chunks):
    rest = chunks[0][8:]
    assert "in the older format of Oracle's JDK 7 and 8 and of JRockit (0.9)" in refusal(b"FLR\0\0\0\0\x09" + rest)
    assert "in the older format of JDK 9 and 10 (1.0)" in refusal(gzip.compress(b"FLR\0\0\1\0\0" + rest, 1))
    assert refusal(b"FLR\0\0\3\0\0" + rest) == (
        "the flight recording bad.jfr is in format 3.0, and gctap reads format 2, of JDK 8u262 to 25")


def test_a_file_that_is_cut_in_its_first_chunk_is_refused(chunks):
    size = len(chunks[0])
    assert refusal(chunks[0][:40]) == "the flight recording bad.jfr is cut off in its header"
    for kept in 68, size // 2, size - 1:
        assert refusal(chunks[0][:kept]) == f"the flight recording bad.jfr is cut off after {kept} of its {size} bytes"
    assert "is cut off after" in refusal(gzip.compress(chunks[0], 1)[:-5000])


@pytest.mark.parametrize("fault, words", [
    (lambda chunk: chunk[:-1], "is cut off after"),
    (lambda chunk: b"\n", "is damaged: it does not begin as a chunk does"),
    (lambda chunk: chunk[:68] + bytes(500) + chunk[568:], "is damaged: an event has an impossible size")])
def test_the_chunks_before_a_fault_are_replayed_and_fail_a_gate(chunks, fault, words):
    Path("first.jfr").write_bytes(chunks[0])
    Path("bad.jfr").write_bytes(chunks[0] + fault(chunks[1]))
    done = replay("bad.jfr")
    assert f"bad.jfr: the chunk at byte {len(chunks[0])} {words}" in done.stderr
    assert the(parse_records(done.stdout, "summary"))["pauses"] == the(summaries("first.jfr"))["pauses"]
    gate = "replay", "-t", "budget", "-s", "budget.max_pause=1h"
    gctap(*gate, "first.jfr")
    gctap(*gate, "bad.jfr", status=1)


@pytest.mark.parametrize("index, value, words", [
    (3, (1 << 30) + 1, "is larger than the limit of 1 GiB"),
    (3, -1, "is larger than the limit of 1 GiB"),
    (3, 1 << 30, "is cut off after"),
    (5, 0, "was never finished"),
    (5, 1 << 40, "is damaged: its header puts its metadata outside it"),
    (5, 68, "is damaged: its metadata is not where its header says"),
    (6, -1, "is damaged: its header has an impossible time"),
    (7, 1 << 62, "is damaged: its header has an impossible time"),
    (9, 0, "is damaged: its header has an impossible time"),
    (10, 0, "has integers that are not compressed")])
def test_a_header_that_cannot_be_is_refused(small, index, value, words):
    assert words in refusal(with_header(small.content(), index, value))


def test_types_that_would_never_end_are_refused(small):
    def with_type(fields, value):
        chunk = copy.deepcopy(small)
        chunk.types[9000] = "Odd", fields
        chunk.types[9001] = "Empty", []
        return chunk.content(framed(1, bytes(4) + b"\1" + varint(9000) + b"\1\1" + value))

    assert "a type holds itself" in refusal(with_type([{"name": "again", "class": 9000}], b"\0"))
    many = {"name": "many", "class": 9001, "dimension": 1}
    assert "a type that has no fields" in refusal(with_type([many], b"\1\0"))
    assert "runs past the end of its event" in refusal(with_type([many], varint(1 << 60)))
    assert "a type that its metadata lacks" in refusal(with_type([{"name": "other", "class": 9002}], b"\0"))
    assert "has a type of more than 1000 fields" in refusal(with_type([many] * 1001, b"\0"))


def test_too_many_collections_in_a_chunk_are_refused(small):
    chunk = Chunk(small.header, {**small.types, 9000: ("jdk.GarbageCollection", [
        {"name": name, "class": small.id_of("long")} for name in ("startTime", "gcId")])}, small.constants, [])
    del chunk.types[small.id_of("jdk.GarbageCollection")]
    start = varint(9000) + varint(small.header[8])
    events = b"".join(bytes([len(start) + 4]) + start + bytes([n & 0x7f | 0x80, n >> 7 & 0x7f | 0x80, n >> 14])
                      for n in range(1_000_001))
    assert refusal(chunk.content(events)) == "the flight recording bad.jfr has more than 1000000 collections"


def test_a_damaged_event_is_left_out_and_counted(small):
    Path("good.jfr").write_bytes(small.content())
    far = {**small.of_type("jdk.GCPhasePause")[0], "startTime": 1 << 60}
    pause = small.id_of("jdk.GCPhasePause")
    Path("bad.jfr").write_bytes(small.content(framed(pause, b"\1") + framed(pause, small.encoded(pause, far))))
    done = replay("bad.jfr")
    assert "bad.jfr has 2 damaged events, which are left out" in done.stderr
    good, bad = the(summaries("good.jfr")), the(parse_records(done.stdout, "summary"))
    assert (bad["pauses"], bad["events_lost"]) == (good["pauses"], good["events_lost"] + 2)


def test_a_chunk_that_is_still_being_written_is_read_up_to_its_last_flush(small):
    Path("good.jfr").write_bytes(small.content())
    Path("open.jfr").write_bytes(with_header(small.content(), 10, 7 << 24 | 1) + b"\x85\x80")
    done = replay("open.jfr")
    assert done.stderr == "gctap: open.jfr was still being written, and is read up to the JVM's last flush\n"
    assert the(parse_records(done.stdout, "summary"))["pauses"] == the(summaries("good.jfr"))["pauses"]


def test_the_repository_of_a_jvm_that_died_is_read():
    record("-XX:FlightRecorderOptions=repository=left", "-Dat.60=jfrDump name=1 filename=early.jfr", "-Dat.110=halt",
           "-Xmn8m")
    [folder] = Path("left").iterdir()
    assert len(list(folder.iterdir())) == 2
    assert the(summaries(folder))["pauses"]["count"] >= the(summaries("early.jfr"))["pauses"]["count"] > 0


def test_extreme_figures_and_flipped_bytes_never_crash_a_plugin(small):
    random = Random(1)
    Path("files").mkdir()
    for number in range(60):
        content = bytearray(with_header(small.stretched(random).content(), 6, (number + 1) * 10**15))
        for _ in range(number % 3):
            content[random.randrange(HEADER.size, len(content))] = random.randrange(256)
        Path(f"files/{number}.jfr").write_bytes(content)
    done = run(GCTAP, "replay", "-t", "summary,doctor,sites,report,mmu,memory,verbose", "--format", "json", "-o", "out",
               "files")
    assert "died" not in done.stderr and "failed" not in done.stderr
    assert len([name for name in os.listdir("out") if name.startswith("doctor")]) >= 1
