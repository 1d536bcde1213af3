"""Builds the plugin in dump.c, and reads the events that it has written."""
import functools
from pathlib import Path

from harness import ROOT, gctap, parse_records, run, tool


@functools.cache
def dump_plugin():
    plugin = Path.home() / "dump.so"
    run(tool("cc"), "-shared", "-fPIC", "-I", ROOT / "sdk/include", ROOT / "tests/e2e/dump.c", "-o", plugin)
    return plugin


def dump(*command, **options):
    return gctap("run", "-t", dump_plugin(), "-o", "events", "--", *command, **options)


def events(hook):
    files = sorted(Path("events").glob("*"))
    return [event for file in files for event in parse_records(file.read_text("utf-8"), hook)]
