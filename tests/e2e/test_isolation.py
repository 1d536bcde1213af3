"""A bad plugin harms nothing, and edits of the config take effect in a running program."""
import contextlib
import os
import re
import signal
from pathlib import Path

import pytest

from harness import BUILD, GCTAP, SANITIZED, children, gctap, java, records, summary, the, until

MARKSWEEP = BUILD / "authors/marksweep"
FAULTS = {"segv": r"crashed \(Segmentation fault\)", "abort": r"crashed \(Aborted\)", "exit": "exited with status 0",
          "throw": r"(failed.*on purpose|crashed \(Aborted\))", "spin": "(hung|ran out)", "sleep": "(hung|ran out)"}


def misfit(name):
    """The path of a plugin that misbehaves as its name says; see tests/authors/misfit.cpp."""
    blank = b"misfit-with-room-for-a-name"
    path = Path(f"{name}.so").resolve()
    path.write_bytes((BUILD / "authors/misfit.so").read_bytes().replace(blank, name.encode().ljust(len(blank), b"\0")))
    return str(path)


def lives(name):
    """What each instance of a misfit wrote, in the order of their files."""
    files = sorted(Path("out").glob(f"{name}-[0-9]*"), key=lambda file: (len(file.name), file.name))
    return [file.read_text().splitlines() for file in files]


def whole_cycles(lines, removed=False):
    """The cycles among the lines, which must each be there in full. A plugin can be removed during its last."""
    seen = [line for line in lines if line.startswith(("cycle", "pause"))]
    cycles = [int(line.split()[1]) for line in seen if line.startswith("cycle_start")]
    whole = [f"{hook} {cycle}" for cycle in cycles for hook in ("cycle_start", "pause_end", "cycle_end")]
    assert seen == (whole[:len(seen)] if removed else whole)
    return cycles


def lost(lines):
    return sum(int(line.split()[1]) for line in lines if line.startswith("lost"))


def logged_pauses():
    return len(re.findall(r"Pause .*ms$", Path("gc.log").read_text(), re.MULTILINE))


def workers(running):
    return children(running.tracing_child())


def test_no_fault_at_any_moment_changes_the_jvm_or_the_other_plugins():
    names = [f"{fault}-{moment}" for fault in FAULTS for moment in ("load", "run", "unload")]
    names += ["segv-create", "sleep-create", "segv-destroy", "throw-destroy"]
    Path("c.yaml").write_text("plugins:\n- {name: summary, output: out/%n-%p.%e, format: json}\n" + "".join(
        f"- {{path: {misfit(name)}, output: out/%n-%p.%e}}\n" for name in [*names, "none-ever"]))
    done = gctap("run", "-c", "c.yaml", "--", *java("-Xlog:gc:file=gc.log", "Service", collector="Serial"),
                 input="gc\n" * 8 + "exit 7\n", status=7)
    assert done.stdout.splitlines()[1:] == ["ok gc"] * 8
    assert summary()["pauses"]["count"] == logged_pauses() == 8 and summary()["events_lost"] == 0
    assert whole_cycles(the(lives("none-ever"))) == list(range(8))
    assert "none-ever" not in done.stderr and "tracing process died" not in done.stderr
    for name in names:
        assert re.search(f"gctap: plugin {name} {FAULTS[name.split('-')[0]]}", done.stderr), name


@pytest.mark.parametrize("mode", ["run", "replay"])
@pytest.mark.parametrize("fault", ["segv", "throw", "exit"])
def test_a_restarted_plugin_keeps_its_output_and_goes_on_with_whole_cycles(fault, mode):
    flags = "-t", misfit(f"{fault}-run"), "-o", "out", "-s", f"{fault}-run.label=a=b c", "--stats"
    if mode == "run":
        done = gctap("run", *flags, "--", MARKSWEEP, 300, 2000)
        cycles = int(done.stdout.split()[1])
    else:
        cycles = int(gctap("run", "-t", "summary", "--record", "r", "--", MARKSWEEP, 300).stdout.split()[1])
        done = gctap("replay", *flags, "r")
    first, second = lives(f"{fault}-run")
    assert first[0] == second[0] == "process_start a=b c" and first[-1] == "pause_end 2"
    assert whole_cycles(second) == list(range(3, cycles)) and second[-1] == "process_end" and lost(second) == 2
    assert "in pause_end; it restarts in 200ms" in done.stderr
    assert "2 events dropped, 0 records dropped, 1 restarts" in done.stderr


def test_restarts_back_off(start):
    running = start(GCTAP, "run", "-t", misfit("abort-always"), "-o", "out", "--", MARKSWEEP, 10**9, 1000)
    until(lambda: running.stderr().count("it restarts") >= 3)
    assert re.findall(r"restarts in (\w+)", running.stderr())[:3] == ["200ms", "400ms", "800ms"]


def test_a_slow_plugin_drops_whole_cycles_and_is_told():
    done = gctap("run", "-t", misfit("slow-always"), "-o", "out", "--", MARKSWEEP, 8000)
    lines = the(lives("slow-always"))
    missed = int(done.stdout.split()[1]) - len(whole_cycles(lines))
    assert missed > 0 and lost(lines) == 3 * missed and lines[-1] == "process_end"
    assert f"plugin slow-always missed {3 * missed} events, as it could not keep up" in done.stderr


def test_a_replay_waits_for_a_slow_plugin_and_not_for_one_that_hangs():
    cycles = int(gctap("run", "-t", "summary", "--record", "r", "--", MARKSWEEP, 2000).stdout.split()[1])
    done = gctap("replay", "-t", f"{misfit('slow-always')},{misfit('sleep-run')}", "-o", "out", "r")
    assert whole_cycles(the(lives("slow-always"))) == list(range(cycles))
    assert whole_cycles(lives("sleep-run")[1]) == list(range(3, cycles))
    assert "plugin sleep-run hung for 5s in pause_end" in done.stderr


def test_shipped_plugins_write_the_same_when_isolated():
    gctap("run", "-o", "live", "--record", "r", "--", MARKSWEEP, 500)
    names = "summary", "numa", "cardcleaning", "allocctx", "mmu", "verbose"
    outputs = []
    for isolate in "true", "false":
        Path("c.yaml").write_text("plugins:\n" + "".join(f"- {{name: {n}, isolate: {isolate}}}\n" for n in names))
        gctap("replay", "-c", "c.yaml", "-s", "mmu.windows=1ms,3s", "-o", isolate, "r")
        outputs.append({file.name: file.read_text() for file in Path(isolate).iterdir()})
    assert outputs[0] == outputs[1] and len(outputs[0]) == len(names)


def test_an_output_that_nobody_reads_does_not_hold_the_run():
    os.mkfifo("pipe")
    Path("c.yaml").write_text(f"plugins: [{{path: {misfit('none-ever')}, output: pipe}}]")
    done = gctap("run", "-c", "c.yaml", "--", MARKSWEEP, 300)
    assert "plugin none-ever waited in vain for a reader" in done.stderr and "hung" not in done.stderr


def test_failing_the_run_outlasts_a_crash():
    assert "fail-run: over budget" in gctap("run", "-t", misfit("fail-run"), "--", MARKSWEEP, 300, status=1).stderr


def test_a_stated_refusal_is_a_bad_config():
    done = gctap("run", "-t", misfit("throw-create"), "--", "touch", "ran", status=125)
    assert "throw-create cannot start: on purpose" in done.stderr and not Path("ran").exists()


def test_checks_report_a_crash_and_looking_runs_no_code():
    Path("c.yaml").write_text(f"plugins: [{misfit('segv-load')}]")
    assert "c.yaml:1:11: plugin segv-load crashed" in gctap("config", "check", "c.yaml", status=1).stderr
    assert "Misbehaves" in gctap("plugins", "show", "./segv-load.so").stdout
    for name, finding in [("segv-load", "while loading"), ("exit-unload", "while unloading"),
                          ("throw-run", "on purpose"), ("abort-lost", "lost events: plugin abort-lost crashed")]:
        assert finding in gctap("plugins", "check", misfit(name), status=1).stderr


def test_a_plugin_cannot_touch_the_commands_streams():
    done = gctap("run", "-t", misfit("meddle-load"), "--", "cat", input="mine")
    assert done.stdout == "mine" and "read -1 from stdin" in done.stderr


def test_a_plugin_outlasts_the_terminals_signals_and_dies_with_the_tracing_process(start):
    running = start(GCTAP, "run", "-t", misfit("none-ever"), "-o", "out", "--", MARKSWEEP, 10**9, 1000)
    until(lambda: lives("none-ever"))
    os.kill(the(workers(running)), signal.SIGTERM)
    os.killpg(running.pid, signal.SIGINT)
    assert running.finish() == -signal.SIGINT and the(lives("none-ever"))[-1] == "process_end"

    running = start(GCTAP, "run", "-t", misfit("sleep-run"), "-o", "out", "--", MARKSWEEP, 10**9, 1000)
    until(lambda: lives("sleep-run") and "pause_end 2" in lives("sleep-run")[0])
    status = Path(f"/proc/{the(workers(running))}/status")
    os.kill(running.tracing_child(), signal.SIGKILL)

    def dead():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return "zombie" in status.read_text()
        return True
    until(dead)


def edit(running, text, save=Path("c.yaml").write_text, answer="the config changed"):
    before = running.stderr().count(answer)
    save(text)
    until(lambda: running.stderr().count(answer) > before, answer)


def test_cardcleaning_goes_on_and_off_50_times_with_no_leak_and_no_pause_lost(start):
    """verbose counts the pauses, as summary's percentiles take more memory with each of the first few thousand."""
    Path("c.yaml").write_text("plugins: [verbose]")
    running = start(GCTAP, "run", "-c", "c.yaml", "-o", "out", "--format", "json", "--",
                    *java("-Xlog:gc:file=gc.log", "Service", heap="16m")).ready()
    running.tell("busy")

    def holdings(pid):
        memory = int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
        return memory, len(os.listdir(f"/proc/{pid}/fd")), Path(f"/proc/{pid}/maps").read_text().count("cardcleaning")

    tracing, held = running.tracing_child(), []
    for turn in range(50):
        # Buffers grow to fit the busiest moment, so leaks are sought in a calm second half.
        if turn == 24:
            running.tell("rest")
        before = set(Path("out").glob("cardcleaning-*"))
        edit(running, "plugins: [verbose, cardcleaning]")
        output = the(list(set(Path("out").glob("cardcleaning-*")) - before))
        # The probe learns of the demand a moment after the edit is announced.
        until(lambda: running.tell("allocate 3") or '"type":"cards"' in output.read_text(), "cards")
        edit(running, "plugins: [verbose]")
        held.append(holdings(tracing))
    assert running.finish() == 0
    assert len(records("verbose", "pause")) == logged_pauses() and records("verbose", "lost") == []
    assert all(record["cards"] >= 0 and record["workers"] for record in records("cardcleaning", "cards"))
    (early_kb, early_files, _), (late_kb, late_files, mapped) = held[25], held[-1]
    assert late_files <= early_files and mapped == 0
    if not SANITIZED:  # AddressSanitizer holds freed memory back.
        assert late_kb - early_kb < 64


def test_edits_by_link_and_by_rename_retune_an_isolated_plugin_and_bad_ones_change_nothing(start):
    def config(label, more=""):
        return f"plugins: [summary, {{path: {plugin}, options: {{label: {label}}}}}{more}]"

    def swap_link(text):
        folder = Path(f"version-{len(list(Path().glob('version-*')))}")
        folder.mkdir()
        (folder / "c.yaml").write_text(text)
        Path("next").symlink_to(folder)
        Path("next").replace("data")

    def rename(text):
        Path("saved").write_text(text)
        Path("saved").replace("c.yaml")

    plugin = misfit("none-ever")
    swap_link(config("one"))
    Path("c.yaml").symlink_to("data/c.yaml")
    running = start(GCTAP, "run", "-c", "c.yaml", "-o", "out", "--", MARKSWEEP, 10**9, 1000)

    def until_cycles_in(life):
        until(lambda: len(lives("none-ever")) > life and len(lives("none-ever")[life]) > 4)

    until_cycles_in(0)
    edit(running, config("two"), swap_link)
    until_cycles_in(1)
    edit(running, "plugins: [sumary]", rename, "the edit is ignored")
    edit(running, config("three", ", " + misfit("throw-create")), rename, "the edit is ignored")
    for isolate in "true", "false":
        exporter = f", {{name: prometheus, isolate: {isolate}, options: {{textfile: absent/m.prom}}}}"
        edit(running, config("three", exporter), rename, "the edit is ignored")
    edit(running, "plugins: [summary]", rename)
    until(lambda: not workers(running))
    first, second = lives("none-ever")
    assert [first[0], first[-1], second[0], second[-1]] == [
        "process_start one", "process_end", "process_start two", "process_end"]
    cycles = whole_cycles(first, removed=True) + whole_cycles(second, removed=True)
    assert cycles == list(range(len(cycles))) and len(list(Path("out").glob("summary-*"))) == 1
