"""The files that other tools read: pprof profiles, folded stacks, CSV and traces."""
import csv
import gzip
import json
import re
import subprocess
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest

from harness import GCTAP, gctap, java, records, run, the, tool, trace

PLUGINS = "sites,pprof,collapsed,csv,trace"
PYTHON = "/usr/bin/python3"


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    """One JVM's run: its folder, and the bytes that it says each method allocated."""
    folder = tmp_path_factory.mktemp("exports")
    done = trace(PLUGINS, java("-Xlog:gc:file=gc.log:timenanos", "Sites", heap="256m"), "-s",
                 "sites.top=100000", "--record", "run.gctap", cwd=folder)
    return folder, {f"Sites.{name}": int(size) for name, size in map(str.split, done.stdout.splitlines())}


def by_function(sites, profile, key="bytes"):
    sums = Counter()
    for site in sites:
        if site["profile"] == profile and "stack" in site:
            sums[site["stack"][0]["function"]] += site.get(key, 0)
    return +sums


def pprof_top(file, *flags):
    shown = run(tool("go"), "tool", "pprof", "-top", "-nodefraction=0", *flags, file).stdout
    rows = re.findall(r"^ *(\d+)B? +[\d.e-]+% +[\d.e-]+% +\d+B? +[\d.e-]+% +(.*)$", shown, re.M)
    return +Counter({name: int(flat) for flat, name in rows if not name.startswith("(")})


def logged_pauses(folder):
    """For each, its end on the machine's monotonic clock in µs, and its length in ms."""
    found = re.findall(r"^\[(\d+)ns\].*Pause .* ([\d.]+)ms$", (folder / "gc.log").read_text(), re.M)
    return [(int(end) / 1000, float(length)) for end, length in found]


def test_sites_names_the_lines_that_allocate_leak_and_make_large_objects(traced):
    folder, counted = traced
    sites = records("sites", "site", folder / "out")
    first = {site["profile"]: (site["stack"][0]["function"], site["class"]) for site in sites if site["rank"] == 1}
    assert first == {"allocated": ("Sites.churn", "byte[]"), "live": ("Sites.leak", "long[]"),
                     "large": ("Sites.buffer", "int[]")}
    for name in "Sites.churn", "Sites.buffer":
        assert by_function(sites, "allocated")[name] == pytest.approx(counted[name], rel=0.1)


def test_pprof_reads_the_profile_and_agrees_with_sites(traced):
    out = traced[0] / "out"
    sites = records("sites", "site", out)
    file = out / f"pprof-{sites[0]['pid']}.pb.gz"
    assert b"alloc_space" in gzip.decompress(file.read_bytes())
    for index, profile in ("alloc", "allocated"), ("inuse", "live"):
        assert pprof_top(file, f"-sample_index={index}_space", "-unit=bytes") == by_function(sites, profile) != {}
        assert pprof_top(file, f"-sample_index={index}_objects") == by_function(sites, profile, "objects")


@pytest.mark.parametrize("profile", ["allocated", "live", "large"])
def test_folded_stacks_agree_with_sites(traced, profile):
    folder, _ = traced
    sums = Counter()
    for line in gctap("replay", "-t", "collapsed", "-s", f"collapsed.profile={profile}",
                      folder / "run.gctap").stdout.splitlines():
        stack, amount = line.rsplit(" ", 1)
        if not stack.startswith("("):
            sums[stack.split(";")[-2]] += int(amount)
    assert sums == by_function(records("sites", "site", folder / "out"), profile) != {}


def test_cpython_has_the_profile_of_triggers():
    script = "import gc\ngc.disable()\ndef tidy(): gc.collect()\nfor _ in range(7): tidy()\ngc.collect()"
    trace("sites,pprof,collapsed", [PYTHON, "-c", script])
    counts = by_function(records("sites", "site"), "triggers", "collections")
    assert [count for name, count in counts.items() if name.endswith("tidy")] == [7]
    assert pprof_top(the(list(Path("out").glob("pprof-*.pb.gz")))) == counts
    assert re.search(r"<module>;\S*tidy 7$", the(list(Path("out").glob("collapsed-*.folded"))).read_text(), re.M)


def test_csv_has_the_pauses_of_the_jvms_log_and_no_formula(traced):
    folder, _ = traced
    with the(list(folder.glob("out/csv-*.csv"))).open(newline="") as file:
        pauses = [row for row in csv.DictReader(file, strict=True) if row["type"] == "pause"]
    assert [float(row["duration_ms"]) for row in pauses] == pytest.approx([ms for _, ms in logged_pauses(folder)],
                                                                          abs=0.002)
    assert [row["thread"] for row in pauses if row["cause"] == "System.gc()"] == ["'=1+1"]
    assert abs(datetime.fromisoformat(pauses[-1]["started"]).timestamp() - (folder / "gc.log").stat().st_mtime) < 60


def test_the_trace_has_the_pauses_of_the_jvms_log_on_the_machines_clock(traced):
    folder, _ = traced
    events = json.loads(the(list(folder.glob("out/trace-*.json"))).read_text())["traceEvents"]
    pauses = [event for event in events if event.get("cat") == "pause"]
    logged = logged_pauses(folder)
    assert {event["ph"] for event in pauses} == {"X"}
    assert [event["dur"] / 1000 for event in pauses] == pytest.approx([ms for _, ms in logged], abs=0.002)
    # A busy machine can hold up a line of the log, but not all of them.
    assert min(abs(event["ts"] + event["dur"] - end) for event, (end, _) in zip(pauses, logged)) < 1000


@pytest.mark.parametrize("isolate", ["false", "true"])
def test_a_binary_profile_goes_to_a_pipe_only_when_it_has_it_to_itself(traced, isolate):
    folder, _ = traced
    Path("gctap.yaml").write_text(f"plugins: [{{name: pprof, isolate: {isolate}}}, summary]")
    live = the(list(folder.glob("out/pprof-*")))
    command = [GCTAP, "replay", "-c", "gctap.yaml", folder / "run.gctap"]
    assert subprocess.check_output([*command, "-t", "pprof"]) == live.read_bytes()
    done = run(*command, "--format", "json")
    assert f"pprof: wrote {live.name}" in done.stderr and Path(live.name).read_bytes() == live.read_bytes()
    assert "pprof: wrote pprof-" in gctap("run", "-c", "gctap.yaml", "-t", "pprof", "--", PYTHON, "-c", "0").stderr
