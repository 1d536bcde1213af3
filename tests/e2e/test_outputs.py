"""Outputs that fail, fall behind, pile up, or would flood a terminal."""
import contextlib
import os
import pty
import re
import resource
import socket
import subprocess
import urllib.request
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from harness import GCTAP, ROOT, children, gctap, java, parse_records, records, run, the, until

PYTHON = "/usr/bin/python3"


def write_log(pauses, name="gc.log", ending="1.000ms"):
    Path(name).write_text("[0.1s][info][gc] Using G1\n" + "".join(
        f"[{1 + n}.0s][info][gc] GC({n}) Pause Young (Normal) (G1 Evacuation Pause) 9M->1M(64M) {ending}\n"
        for n in range(pauses)))
    return name


def config(text):
    Path("gctap.yaml").write_text(text)
    return "gctap.yaml"


def small_files():
    """Stands in for a full disk: a write past 8 KB fails."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (8192, resource.RLIM_INFINITY))


def on_terminal(*arguments):
    """What gctap shows when its stdout and stderr are one terminal."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen([GCTAP, *map(str, arguments)], stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while part := terminal.read(65536):
            shown += part
    assert process.wait() == 0, shown
    return shown.decode(errors="replace")


@pytest.mark.parametrize("isolate", ["false", "true"])
@pytest.mark.parametrize("plugin", ["summary", "report", "verbose"])
def test_a_replay_to_a_full_device_fails_and_names_the_cause(plugin, isolate):
    command = GCTAP, "replay", "-c", config(f"plugins: [{{name: {plugin}, isolate: {isolate}}}]"), write_log(3)
    assert "cannot write stdout: No space left on device" in run("sh", "-c", '"$@" >/dev/full', "-", *command,
                                                                 status=1).stderr


@pytest.mark.parametrize("command", ["plugins list", "plugins show mmu", "config check", "--help"])
def test_any_command_whose_output_is_not_written_fails(command):
    assert "No space left" in run("sh", "-c", f'"$0" {command} >/dev/full', GCTAP, status=1).stderr


@pytest.mark.parametrize("flags", [["-t", "verbose", "-o", "out"], ["-t", "summary", "--record", "run.gctap"]])
def test_a_replay_to_a_full_disk_fails_and_names_the_cause(flags):
    assert "File too large" in gctap("replay", *flags, write_log(500), preexec_fn=small_files, status=1).stderr


@pytest.mark.parametrize("trap", ["", "trap '' XFSZ;"])
def test_a_command_inherits_what_its_caller_does_with_sigxfsz(trap):
    shown = run("sh", "-c", trap + 'grep SigIgn /proc/self/status; "$@" grep SigIgn /proc/self/status', "-",
                GCTAP, "run", "-t", "summary", "--").stdout.splitlines()
    assert shown[0] == shown[1]


@pytest.mark.parametrize("status", [0, 7])
def test_a_command_keeps_its_status_when_an_output_cannot_be_written(status):
    done = gctap("run", "-c", config("plugins: [{name: summary, output: /dev/full}]"), "--", PYTHON, "-c",
                 f"import gc; gc.collect(); exit({status})", status=status)
    assert "summary: cannot write /dev/full: No space left on device" in done.stderr


@pytest.mark.parametrize("isolate", [False, True])
@pytest.mark.parametrize("plugin, form, pause, mark", [
    ("verbose", "text", r"<gc ", r'<lost what="output" count="(\d+)"|<!-- gctap: (\d+) record'),
    ("verbose", "json", r'"type":"pause"', r'{"plugin":"verbose","type":"lost","what":"output","count":(\d+)}()'),
    ("summary", "text", r"summary: stopped for", r"gctap: (\d+) records? w\w+ dropped here()")],
    ids=["xml", "json", "lines"])
def test_a_gap_is_marked_where_it_is_with_its_size(start, plugin, form, pause, mark, isolate):
    """The file may not grow for a while. The pauses that it holds and those that its marks count are the JVM's."""
    entry = {"name": plugin, "output": "trace", "format": form, "isolate": isolate,
             "options": {"long_stop": "1ns"} if plugin == "summary" else {}}
    service = start(GCTAP, "run", "-c", config(yaml.dump({"plugins": [entry]})), "--",
                    *java("-Xlog:gc:file=gc.log", "Service", collector="Serial")).ready()
    writer = the(children(service.tracing_child())) if isolate else service.tracing_child()
    # Gctap's messages go to a file too, which must stay below the limit.
    while not Path("trace").exists() or Path("trace").stat().st_size < 1000:
        service.tell("gc")
    resource.prlimit(writer, resource.RLIMIT_FSIZE, (Path("trace").stat().st_size, resource.RLIM_INFINITY))
    service.tell("gc")
    until(lambda: "cannot write trace: File too large" in service.stderr(), "the write to fail")
    resource.prlimit(writer, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    while not re.search(mark, Path("trace").read_text()):
        service.tell("gc")
        assert Path("gc.log").stat().st_size < 100_000, "no mark came"
    assert service.finish() == 0

    text = Path("trace").read_text()
    marked = sum(int(own or plain) for own, plain in re.findall(mark, text))
    assert marked == int(re.search(r"dropped (\d+) record", service.stderr())[1])
    assert re.search(pause, text[re.search(mark, text).end():])
    if plugin == "verbose":
        assert len(re.findall(pause, text)) + marked == Path("gc.log").read_text().count("Pause")
    if form == "json":
        parse_records(text)
    elif plugin == "verbose":
        assert ElementTree.fromstring(text).find("lost") is not None


def test_a_reader_that_comes_too_late_finds_the_gap_marked(start):
    script = ("import gc, os\nwhile not os.path.exists('enough'): gc.collect(0); sum(range(2000))\n"
              "print('done', flush=True); open(0).read()")
    os.mkfifo("pipe")
    rows = Path("rows.csv")
    plugins = config("plugins: [{name: verbose, output: pipe}, {name: csv, output: rows.csv}]")
    running = start(GCTAP, "run", "-c", plugins, "--", PYTHON, "-c", script)
    until(lambda: rows.exists() and rows.read_bytes().count(b"\n") > 30_000, "more pauses than the queue holds")
    Path("enough").touch()
    assert running.process.stdout.readline() == "done\n"
    with open("pipe") as pipe:
        running.process.stdin.close()
        text = pipe.read()
    assert running.finish() == 0
    marked = re.findall(r'<lost what="output" count="(\d+)"|<!-- gctap: (\d+) record', text)
    assert sum(int(own or plain) for own, plain in marked) == int(re.search(r"dropped (\d+) rec", running.stderr())[1])
    ElementTree.fromstring(text)


def test_many_processes_do_not_each_wait_for_a_pipe_that_is_full():
    os.mkfifo("pipe")
    with open("pipe", "r+b", buffering=0) as pipe:
        os.set_blocking(pipe.fileno(), False)
        pipe.write(bytes(1 << 20))
        done = gctap("run", "-c", config("plugins: [{name: summary, output: pipe}]"), "--", "sh", "-c",
                     f"for _ in $(seq 15); do {PYTHON} -c 'import gc; gc.collect()'; done")
    assert "died" not in done.stderr and done.stderr.count("that its output did not take") >= 15


def logs_kept():
    return {file.name: file.stat().st_size for file in Path("logs").iterdir()}


@pytest.mark.parametrize("isolate", [False, True])
@pytest.mark.parametrize("shipped", ["default", "production"])
def test_a_shipped_config_keeps_its_folder_within_its_limit_and_deletes_only_its_own(shipped, isolate):
    plan = yaml.safe_load((ROOT / f"config/{shipped}.yaml").read_text())
    assert plan["retain"] == {"size": "256MB", "files": 5000}
    plan["retain"] = {"size": "128KB", "files": 12}
    plan["plugins"] = [entry if isinstance(entry, str) else {**entry, "isolate": isolate} for entry in plan["plugins"]]
    log = write_log(600)
    gctap("replay", "-c", config("plugins: [{name: verbose, output: '%L/%n-%p.%e'}]"), log)
    Path("logs/mmu-1.log").write_text("mine")
    others = logs_kept()
    assert sum(others.values()) > 128 << 10

    gctap("replay", "-c", config(yaml.dump(plan)), log)
    # A file that the user has renamed, or put in the place of one of ours, is the user's.
    Path("logs/mmu-nopid.log").rename("logs/mmu-nopid.log.saved")
    Path("logs/mmu-nopid.log").write_text("mine too")
    others |= {name: size for name, size in logs_kept().items() if name in ("mmu-nopid.log", "mmu-nopid.log.saved")}
    for _ in range(7):
        gctap("replay", "-c", "gctap.yaml", log)
        kept = logs_kept()
        assert others.items() <= kept.items()
        ours = [size for name, size in kept.items() if name not in others]
        assert 0 < len(ours) <= 12 and sum(ours) <= 128 << 10


def test_the_limit_spares_what_another_gctap_is_writing_and_what_the_user_sent_elsewhere(start):
    config("retain: {size: 128KB, files: 1}\nplugins: [{name: verbose, output: '%L/%n-%p.%e'}]")
    service = start(GCTAP, "run", "-c", "gctap.yaml", "--", *java("Service")).ready()
    live = Path(f"logs/verbose-{service.service_pid}.xml")
    until(live.exists)
    gctap("replay", "-c", "gctap.yaml", write_log(3))
    gctap("replay", "-c", "gctap.yaml", "gc.log")
    assert live.exists() and service.finish() == 0
    gctap("replay", "-c", "gctap.yaml", "-o", "out", write_log(600))
    assert the(list(Path("out").iterdir())).read_text().count("<gc ") == 600


def test_a_fragment_without_a_limit_keeps_all_that_it_writes():
    Path("etc/conf.d").mkdir(parents=True)
    Path("etc/gctap.yaml").write_text("retain: {size: 128KB, files: 1}\nplugins: []")
    Path("etc/conf.d/old.yaml").write_text("plugins: [{name: verbose, output: '%L/%n.%e'}]")
    for _ in range(2):
        gctap("replay", write_log(600))
    assert [file.read_text().count("<gc ") for file in Path("logs").iterdir()] == [600, 600]


@pytest.mark.parametrize("isolate", ["false", "true"])
def test_a_page_goes_to_a_file_and_not_to_a_terminal(isolate):
    flags = "-c", config(f"plugins: [{{name: report, isolate: {isolate}}}]")
    for command in ("run", *flags, "--", PYTHON, "-c", "import gc; gc.collect()"), ("replay", *flags, write_log(3)):
        shown = on_terminal(*command)
        assert "<" not in shown
        assert "<!DOCTYPE html>" in Path(re.search(r"report: wrote (report-\w+\.html)", shown)[1]).read_text()
    assert "<!DOCTYPE html>" in gctap("replay", *flags, "gc.log").stdout
    assert '"plugin":"report"' in on_terminal("replay", *flags, "--format", "json", "gc.log")


def test_a_bare_replay_shows_the_summary_and_the_findings_first():
    shown = run("sh", "-c", '"$@" 2>&1', "-", GCTAP, "replay", write_log(3)).stdout
    assert re.findall(r"^(\w+): ", shown, re.M) == ["summary", "doctor", "gctap"]
    assert shown.endswith(f"traces are in {Path('logs').resolve()}\n")


def test_a_misspelt_command_is_named():
    assert 'gctap has no command "nosuch"; choose from run, ' in gctap("nosuch", status=2).stderr
    assert 'gctap plugins has no command "lst"; did you mean "list"?' in gctap("plugins", "lst", status=2).stderr


def test_a_budget_fails_on_a_log_none_of_whose_pauses_was_understood():
    flags = "replay", "-t", "budget", "-s", "budget.max_pause=1h", "--format", "json", "-o", "out"
    gctap(*flags, write_log(3, ending="soon"), status=1)
    assert the(records("budget", "limit"))["verdict"] == "unchecked"
    gctap(*flags, "-s", "budget.unavailable=pass", "gc.log")
    gctap(*flags, write_log(3))


def test_idle_connections_do_not_block_a_scrape(start):
    running = start(GCTAP, "run", "-t", "prometheus", "-s", "prometheus.listen=0", "--", "cat")
    port = int(until(lambda: re.search(r"serving http://127\.0\.0\.1:(\d+)/", running.stderr()))[1])
    with contextlib.ExitStack() as idle:
        for number in range(40):
            idle.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(b"GET /me" * (number % 2))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert b"gctap_run_processes_total" in opener.open(f"http://127.0.0.1:{port}/metrics", timeout=25).read()
