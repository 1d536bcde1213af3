"""What users wrote and stored with each release still works. Never change tests/frozen to make this pass."""
import csv
import re
import shutil
import tarfile
from collections import namedtuple
from pathlib import Path

import pytest

from harness import ROOT, gctap, parse_records, records, run, trace

# These keys hold sentences, which may be reworded.
PROSE = "advice", "evidence", "reason"
# In this release's output of this plugin, records of this type had the wrong value `then` under `key`, and must now
# have `now`. A key inside an object is written with dots: "pauses.count".
Correction = namedtuple("Correction", "release plugin type key then now reason")
CORRECTIONS = [
    Correction("1.0", "summary", kind, "allocation_bytes_per_s", then, now,
               "The rate covered only the time up to the last pause. It now covers duration_ms, over which it adds up "
               "to the 173,918,320 bytes that allocctx counted.")
    for kind, then, now in [("interval", 64813189.291, 52709498.317), ("interval", 46776852.806, 38848000.0),
                            ("interval", 47528240.866, 39840000.0), ("summary", 55640040.891, 51122743.452)]]
CORRECTIONS.append(Correction("1.1", "doctor", "finding", "figures.promoted_bytes", 264167424, 251658240,
                              "It included survivors that were still young. It is now the figure of that summary."))


def holds(now, then):
    """Whether `now` has all that `then` has. Objects may gain keys, and lists may gain items anywhere."""
    if isinstance(then, dict):
        return isinstance(now, dict) and all(key in now and (key in PROSE or holds(now[key], value))
                                             for key, value in then.items())
    if isinstance(then, list):
        return isinstance(now, list) and not first_lost(now, then)
    return now == then and isinstance(now, bool) == isinstance(then, bool)


def first_lost(now, then):
    """The first item of `then` that `now` does not hold in the same order, in a list; else an empty list."""
    rest = iter(now)
    for old in then:
        if not any(holds(new, old) for new in rest):
            return [old]
    return []


def correct(frozen_records, correction):
    *parents, key = correction.key.split(".")
    holders = [record for record in frozen_records if record["type"] == correction.type]
    for parent in parents:
        holders = [holder.get(parent, {}) for holder in holders]
    wrong = [holder for holder in holders if key in holder and holder[key] == correction.then]
    assert wrong and correction.reason, f"{correction} corrects nothing, or has no reason"
    for holder in wrong:
        holder[key] = correction.now


def rows_of(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def metric_names(file):
    return set(re.findall(r"^# TYPE (\w+)", Path(file).read_text(), re.M))


@pytest.fixture(params=sorted((ROOT / "tests/frozen").iterdir()), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.mark.parametrize("headers", ["then/include", ROOT / "sdk/include"], ids=["its headers", "today's headers"])
def test_a_releases_plugin_config_recording_and_source(release, headers):
    with tarfile.open(release / "kept.tar.gz") as kept:
        kept.extractall("then")
    run("c++", "-std=c++20", "-shared", "-fPIC", "-I", headers, release / "census.cpp", "-o", "census.so")
    shutil.copy(release / "gctap.yaml", ".")
    # The textfile that the release left behind is one that gctap may replace.
    shutil.copy("then/gctap.prom", ".")
    inode = Path("gctap.prom").stat().st_ino
    with open("gctap.prom"):
        assert "damaged" not in gctap("replay", "-c", "gctap.yaml", "then/run.gctap").stderr
    assert Path("gctap.prom").stat().st_ino != inode

    outputs = sorted(Path("then/out").iterdir())
    assert len(outputs) == Path("gctap.yaml").read_text().count("format: json")
    for then in outputs:
        expected = parse_records(then.read_text())
        for correction in CORRECTIONS:
            if (correction.release, correction.plugin) == (release.name, then.stem):
                correct(expected, correction)
        assert first_lost(parse_records(Path("out", then.name).read_text()), expected) == [], then.name
    assert metric_names("gctap.prom") >= metric_names("then/gctap.prom") != set()
    for then in Path("then").glob("files/*"):
        assert Path("files", then.name).stat().st_size > 0
    for then in Path("then").glob("files/*.csv"):
        assert first_lost(rows_of(Path("files", then.name)), rows_of(then)) == []

    shutil.rmtree("out")
    Path("gctap.yaml").unlink()
    run("cc", "-Wall", "-Wextra", "-Werror", "-I", headers, release / "source.c", "-o", "source")
    trace("./census.so", ["./source"], "-s", "census.threshold=0")
    assert [(pause["duration_ms"], pause["cause"], pause["last"], pause["spaces"])
            for pause in records("census", "pause")] == [
        (cycle, "on purpose", "main", [{"name": "young", "used_bytes": 0}, {"name": "old", "used_bytes": 1000 * cycle}])
        for cycle in (1, 2, 3)]
    assert holds(records("census", "census"), [{"cycle_start": 3, "pause_start": 3, "cycle_end": 3}])
    for then in Path("then").glob("source.jsonl"):
        assert first_lost(records("census"), parse_records(then.read_text())) == []


FIRST = {"type": "a", "n": 1, "in": {"list": [1, 2]}, "advice": "Wait."}
SECOND = {"type": "b", "flag": True}


@pytest.mark.parametrize("now", [
    [FIRST, SECOND],
    [{"type": "a", "n": 7}, FIRST, {"type": "new"}, SECOND, SECOND],
    [{**FIRST, "new": 0, "in": {"list": [1, 5, 2], "new": 0}}, SECOND],
    [{**FIRST, "advice": "Hurry."}, SECOND],
], ids=["the same", "new records", "new keys and items", "new wording"])
def test_the_comparison_lets_additions_pass(now):
    assert holds(now, [FIRST, SECOND])


@pytest.mark.parametrize("now", [
    [FIRST],
    [SECOND, FIRST],
    [FIRST, {"type": "b"}],
    [{key: value for key, value in FIRST.items() if key != "advice"}, SECOND],
    [{**FIRST, "n": 2}, SECOND],
    [{**FIRST, "in": {"list": [1]}}, SECOND],
    [{**FIRST, "in": "list"}, SECOND],
    [FIRST, {**SECOND, "flag": 1}],
], ids=["lost record", "other order", "lost key", "lost prose", "other value", "lost item", "not a dict", "other type"])
def test_the_comparison_fails_on_a_loss_or_a_change(now):
    assert not holds(now, [FIRST, SECOND])


def test_one_record_cannot_stand_for_two():
    assert not holds([SECOND], [SECOND, SECOND])


def test_a_correction_demands_its_new_value_and_must_apply():
    expected = [{"type": "a", "in": {"n": 1}}, {"type": "a", "in": {"n": 5}}, {"type": "b", "in": {"n": 1}}]
    correction = Correction("1.0", "summary", "a", "in.n", 1, 2, "It was counted once too few.")
    correct(expected, correction)
    assert [record["in"]["n"] for record in expected] == [2, 5, 1]
    with pytest.raises(AssertionError, match="corrects nothing"):
        correct(expected, correction)
