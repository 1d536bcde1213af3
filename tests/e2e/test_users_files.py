"""Nothing of the user's is overwritten or deleted, and nothing that gctap wrote is lost unseen."""
import shutil
from pathlib import Path

import pytest
import yaml

from harness import GCTAP, gctap, parse_records, the, until
from replays import counts, summaries, young

WRITERS = {"page": lambda file: ("compare", "--html", file, "b", "a"),
           "textfile": lambda file: ("replay", "-t", "prometheus", "-s", f"prometheus.textfile={file}", "b/2.log")}


def contents(folder="."):
    return {str(file): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.fixture
def sides():
    for name in "a/1.log", "b/1.log", "b/2.log":
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(young(0, 5))


@pytest.mark.parametrize("kind", WRITERS)
def test_a_named_output_replaces_no_file_of_another_kind(sides, kind):
    gctap(*WRITERS[the([other for other in WRITERS if other != kind])]("other"))
    Path("report.html").write_text(gctap("replay", "-t", "report", "a/1.log").stdout)
    Path("link").symlink_to("a/1.log")
    Path("mine.prom").write_text("# HELP backups_total Backups.\nbackups_total 3\n")
    before = contents()
    for file in "b/2.log", "other", "report.html", "link", "mine.prom", "a":
        assert f"will not overwrite {file}, " in gctap(*WRITERS[kind](file), status=1).stderr
        assert contents() == before


@pytest.mark.parametrize("kind", WRITERS)
def test_a_named_output_replaces_its_own_kind_and_an_empty_file(sides, kind):
    Path("out").touch()
    Path("link").symlink_to("out")
    gctap(*WRITERS[kind]("out"))
    first = Path("out").read_bytes()
    Path("b/2.log").write_text(young(0, 9))
    gctap(*WRITERS[kind]("link"))
    assert Path("link").is_symlink() and b"" != first != Path("out").read_bytes()


def test_a_page_can_go_down_a_pipe(sides):
    assert "<!DOCTYPE html>" in gctap(*WRITERS["page"]("/dev/stdout")).stdout


@pytest.mark.parametrize("ending", [".20261231", ".7", ".1"])
def test_retention_keeps_a_file_that_was_renamed_to_end_in_a_number(ending):
    Path("c.yaml").write_text("retain: {size: 128KB, files: 6}\nplugins: [{name: verbose, output: 'logs/%n.%e'}]")
    Path("gc.log").write_text(young(0, 200))
    gctap("replay", "-c", "c.yaml", "gc.log")
    kept = Path("logs/verbose.xml").rename("logs/verbose.xml" + ending)
    text = kept.read_text()
    for _ in range(6):
        gctap("replay", "-c", "c.yaml", "gc.log")
    assert kept.read_text() == text
    assert len(contents("logs")) <= 1 + 6


class Following:
    """A replay of a log that the test makes grow, with an output and a recording in ./out."""

    def __init__(self, start, isolate=False, **rotate):
        entry = {"name": "verbose", "format": "json", "output": "out/trace", "isolate": isolate, **rotate}
        Path("c.yaml").write_text(yaml.dump({"plugins": [entry], "record": {"output": "out/run.gctap"}}))
        self.pauses = 0
        self.grow(10)
        self.running = start(GCTAP, "replay", "--follow", "-c", "c.yaml", "gc.log")
        until(lambda: Path("out/trace").exists() and '"cycle":9,' in Path("out/trace").read_text())

    def grow(self, pauses):
        with open("gc.log", "a") as log:
            log.write(young(self.pauses, self.pauses + pauses))
        self.pauses += pauses

    def end(self, status=0):
        self.running.process.terminate()
        assert self.running.finish() == status
        return self.running.stderr()


def cycles_in(file):
    return [pause["cycle"] for pause in parse_records(Path(file).read_text(), "pause")]


@pytest.mark.parametrize("taken", ["trace", "trace.1", "trace.2"])
def test_rotation_leaves_a_file_that_took_one_of_its_names(start, taken):
    following = Following(start, rotate={"size": "8KB", "keep": 2})
    Path("mine").write_text("mine")
    Path("mine").rename(f"out/{taken}")
    following.grow(300)
    assert "goes on in out/trace-2" in following.end()
    assert Path("out", taken).read_text() == "mine"
    assert 309 in cycles_in("out/trace-2") + cycles_in("out/trace-2.1")


@pytest.mark.parametrize("isolate, wait", [(False, True), (False, False), (True, False)])
def test_an_output_and_a_recording_that_are_deleted_come_back_whole(start, isolate, wait):
    following = Following(start, isolate)
    shutil.rmtree("out")
    if wait:
        until(lambda: following.running.stderr().count("has been written again") == 2)
    following.grow(10)
    said = following.end()
    assert "out/trace was deleted" in said and "out/run.gctap was deleted" in said
    assert cycles_in("out/trace") == list(range(20))
    assert counts(summaries("out/run.gctap")) == [20]


def test_a_deleted_output_that_cannot_come_back_fails_the_replay(start):
    following = Following(start)
    shutil.rmtree("out")
    Path("out").write_text("mine")
    said = following.end(status=1)
    assert "out/trace: it was deleted" in said and "out/run.gctap: it was deleted" in said
    assert Path("out").read_text() == "mine"


def test_an_output_that_is_renamed_is_not_written_twice(start):
    following = Following(start)
    Path("out/trace").rename("kept")
    following.grow(10)
    assert "deleted" not in following.end()
    assert cycles_in("kept") == list(range(20)) and not Path("out/trace").exists()
