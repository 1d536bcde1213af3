"""`gctap tune`. Each program writes down the settings that it really got, or takes a time that they decide."""
import re
import signal
import sys
from pathlib import Path

import pytest

from harness import GCTAP, JDKS, gctap, java, parse_records, the, tool, until


def tune(command, *tries, runs=1, **options):
    flags = [word for each in tries for word in ("--try", each)]
    done = gctap("tune", "--format", "json", "--runs", runs, *flags, "--", *command, **options)
    return parse_records(done.stdout, "trial"), the(parse_records(done.stdout, "best")), done.stderr


def behind_a_script(command, before="", after=""):
    return ["sh", "-c", f'{before}\n"$@"\n{after}', "sh", *command]


def python(code):
    return [sys.executable, "-I", "-c", "import gc, os, sys, time\n" + code]


def runs():
    return Path("runs").read_text().splitlines()


NOTE_THRESHOLD = "print(gc.get_threshold()[0], file=open('runs', 'a'), flush=True)\n"


@pytest.mark.parametrize("version", JDKS)
@pytest.mark.parametrize("script", ["", "export _JAVA_OPTIONS='-Xmx64m -Dword=own -XX:+UseG1GC'"])
def test_tried_flags_win_in_a_jvm_and_a_new_collector_replaces_the_old(version, script):
    command = behind_a_script(java("-Dword=own", "Settings", version=version), script)
    trials, _, _ = tune(command, "-Xmx32m -Dword='two words'", "-XX:+UseSerialGC")
    assert [trial["flags"] for trial in trials] == [["-Xmx32m", "-Dword=two words"], ["-XX:+UseSerialGC"]]
    # Serial leaves one survivor space out of the limit.
    assert runs() == ["G1|64|own", "G1|64|own", "G1|32|two words", "Copy|61|own"]


def test_tried_flags_win_in_node_and_in_its_children():
    Path("main.js").write_text("""
        const limit = require('v8').getHeapStatistics().heap_size_limit >> 20;
        require('fs').appendFileSync('runs', `${limit} ${process.argv.slice(2)}\\n`);
        if (!process.send) require('child_process').fork(__filename, ['child']);""")
    command = [tool("node"), "-r", "fs", "--max_old_space_size=100", "main.js", "--max-old-space-size=1"]
    tune(behind_a_script(command, "export NODE_OPTIONS=--max-old-space-size=50"), "--max-old-space-size=300")
    own = int(runs()[0].split()[0])
    assert runs()[2:] == [f"{limit} {words}" for limit in (own, own + 200)
                          for words in ("--max-old-space-size=1", "child")]


def test_trials_are_interleaved_and_as_many_as_was_said():
    command = python("gc.set_threshold(5)\n" + NOTE_THRESHOLD + "print('output of its own')")
    trials, _, progress = tune(command, "gc.set_threshold(11)", "gc.set_threshold(22)", runs=3)
    assert runs() == "5  5 11 22  11 22 5  22 5 11".split()
    assert progress.startswith("tune: 10 runs") and "run 10 of 10" in progress
    assert [(trial["code"], trial["flags"], trial["runs"]) for trial in trials] == \
        [("gc.set_threshold(11)", [], 3), ("gc.set_threshold(22)", [], 3)]
    assert [file.name for file in Path().iterdir()] == ["runs"]


def test_the_best_is_the_one_that_helps_and_its_costs_are_given():
    command = python("ballast = b'x' * (100 << 20) if gc.get_threshold()[0] == 1234 else time.sleep(2)")
    (trial,), best, _ = tune(command, "gc.set_threshold(1234)")
    assert (trial["verdict"], best["code"]) == ("better", "gc.set_threshold(1234)")
    figures = {each["figure"]: each for each in trial["differences"]}
    assert figures["elapsed_ms"]["before"] > 2000 > figures["cpu_ms"]["before"]
    assert figures["max_resident_bytes"]["after"] > 100 << 20 > figures["max_resident_bytes"]["before"]


def test_the_doctors_remedy_is_tried_and_a_healthy_program_runs_once():
    trials, _, _ = tune(java("Ills", "explicit-gc", collector="Serial", heap="128m"))
    trial = the([trial for trial in trials if trial["finding"] == "explicit-gc"])
    assert trial["flags"] == ["-XX:+DisableExplicitGC"]
    trials, best, _ = tune(python(NOTE_THRESHOLD))
    assert (trials, best["flags"], len(runs())) == ([], [], 1)


def test_a_trial_that_fails_is_reported_and_never_wins():
    command = behind_a_script(java("Settings"), after="exit 0")
    trials, best, _ = tune(command, "-XX:+NoSuchFlag", "--max-old-space-size=9", runs=3)
    assert [trial["verdict"] for trial in trials] == ["failed", "failed"] and best["flags"] == []
    assert "Unrecognized VM option 'NoSuchFlag'" in trials[0]["reason"] and "for Node" in trials[1]["reason"]
    trials, best, _ = tune(python("time.sleep(0.3) if gc.isenabled() else sys.exit(4)"), "gc.disable()", "gc.oops()")
    assert "status 4" in trials[0]["reason"] and "oops" in trials[1]["reason"] and "code" not in best


def test_a_trial_fails_if_one_of_a_scripts_programs_does_not_start():
    Path("first.py").write_text("import gc, sys\nsys.exit(not gc.isenabled())")
    Path("second.py").write_text("import time\ntime.sleep(0.3)")
    (trial,), _, _ = tune(["sh", "-c", '"$0" first.py && "$0" second.py; exit 0', sys.executable], "gc.disable()")
    assert trial["reason"] == "second.py did not start"


def test_a_command_may_exit_with_a_status_of_its_own_and_a_trial_may_cure_it():
    trials, best, _ = tune(python("sys.exit(30 if gc.isenabled() else 0)"), "gc.collect()", "gc.disable()")
    assert trials[0]["verdict"] != "failed" and best["code"] == "gc.disable()"


def test_every_run_reads_a_file_on_stdin_from_its_start():
    Path("input").write_text("words\n")
    with open("input") as file:
        tune(python("open('runs', 'a').write(sys.stdin.read())"), "gc.freeze()", stdin=file)
    assert runs() == ["words"] * 3


def test_what_cannot_be_tuned_is_refused():
    assert "status 127" in gctap("tune", "--", "no-such-program", status=1).stderr
    assert "nothing that gctap can trace" in gctap("tune", "--", "true", status=1).stderr
    assert "Xmx1g" in gctap("tune", "--try", "Xmx1g", "--", "touch", "ran", status=1).stderr
    gctap("tune", "--runs", "0", "--", "touch", "ran", status=2)
    assert not Path("ran").exists()


def test_ctrl_c_stops_the_command_and_reports_the_runs_that_ended(start, monkeypatch):
    Path("temporary").mkdir()
    monkeypatch.setenv("TMPDIR", "temporary")
    command = python("import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"
                     "print(os.getpid(), file=open('runs', 'a'), flush=True)\n"
                     "time.sleep(600 if len(open('runs').readlines()) == 4 else 0)")
    tuning = start(GCTAP, "tune", "--try", "gc.freeze()", "--", *command)
    until(lambda: Path("runs").exists() and len(runs()) == 4)
    tuning.process.send_signal(signal.SIGINT)
    assert tuning.finish() == 130
    report = tuning.process.stdout.read()
    assert re.search(r"gc\.freeze\(\): \w+ \(1 run against 1\)", report) and "interrupted" in report
    status = Path(f"/proc/{runs()[3]}/cmdline")
    until(lambda: not status.exists() or not status.read_bytes(), "the command to end")
    assert not list(Path("temporary").iterdir())
