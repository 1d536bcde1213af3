"""`gctap tune`. Each program writes down the settings that it really got, or takes a time that they decide."""
import re
import signal
import sys
from pathlib import Path

import pytest

import jdk8
from harness import BUILD, GCTAP, JDKS, gctap, java, needs_jdk, parse_records, run, the, tool, until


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


def test_time_cpu_and_memory_are_at_least_what_the_program_counts():
    command = python("ballast = b'x' * (100 << 20) if gc.get_threshold()[0] == 1234 else time.sleep(0.3)\n"
                     "print(1000 * time.process_time(), file=open('runs', 'a'))")
    (trial,), _, _ = tune(command, "gc.set_threshold(1234)")
    figures = {each["figure"]: each for each in trial["differences"]}
    assert figures["elapsed_ms"]["before"] > 300
    assert figures["cpu_ms"]["before"] >= float(runs()[1]) and figures["cpu_ms"]["after"] >= float(runs()[2])
    assert figures["max_resident_bytes"]["after"] > 100 << 20 > figures["max_resident_bytes"]["before"]


def test_the_doctors_remedy_is_tried_and_a_healthy_program_runs_once():
    trials, best, _ = tune(java("-Dmb=16", "Batch", collector="Serial", heap="16m"))
    assert (trials[0]["verdict"], best["finding"], best["flags"]) == ("better", "out-of-memory", ["-Xms32m", "-Xmx32m"])
    trials, best, _ = tune(python("gc.disable()\n" + NOTE_THRESHOLD))
    assert (trials, best["flags"], len(runs())) == ([], [], 1)


def test_a_trial_fails_if_the_program_catches_its_lack_of_memory_and_gives_up():
    command = behind_a_script(java("-Dmb=20", "Batch", collector="Serial", heap="128m"), "exec >/dev/null")
    trials, best, _ = tune(command, "-Xmx16m")
    assert "ran out of memory" in trials[-1]["reason"] and best["flags"] != ["-Xmx16m"]


@pytest.mark.parametrize("version", JDKS)
def test_a_tried_stack_size_is_the_main_threads_too(version):
    def command(size):
        return java("-Xint", size, "-Ddepth=8000", "Batch", version=version)

    assert "StackOverflowError" in run(*command("-Xss300k")).stdout
    small, large = tune(command("-Xss4m"), "-Xss300k", "-Xss8m")[0]
    assert 'did not print "finished with"' in small["reason"] and "StackOverflowError" in small["reason"]
    assert large["verdict"] != "failed"


def test_a_flag_that_cannot_be_made_to_win_fails_its_trial():
    Path("options").write_text("-Xss4m")
    (trial,), _, _ = tune(java("@options", "Batch"), "-Xss8m")
    assert "cannot give a tried flag" in trial["reason"]


@needs_jdk(8)
@pytest.mark.parametrize("own, tried, young", [
    ("ParNew", ["G1", "ParallelOld", "Serial"], "ParNew G1 PS Copy"),
    ("ConcMarkSweep ParNew", ["Parallel", "ConcMarkSweep", "ParNew"], "ParNew PS ParNew ParNew"),
    ("ParallelOld", ["G1", "ParNew", "ConcMarkSweep"], "PS G1 ParNew ParNew"),
])
def test_a_new_collector_replaces_those_of_jdk_8(own, tried, young):
    command = [jdk8.churn("G1")[0], *(f"-XX:+Use{name}GC" for name in own.split()), "-cp", BUILD / "workloads"]
    trials, _, _ = tune([*command, "Settings"], *(f"-XX:+Use{name}GC" for name in tried))
    assert [trial.get("reason") for trial in trials] == [None] * 3
    assert [line.split("|")[0] for line in runs()[1:]] == young.split()


def test_what_a_run_leaves_behind_has_ended_before_the_next_run():
    left = """for pid in $(cat left); do kill -0 $pid && echo $pid >>alive; done
              sleep 600 & echo $! >>left
              setsid sh -c 'sleep 600 & echo $! >>left'"""
    tune(behind_a_script(python(""), left), "gc.freeze()")
    pids = Path("left").read_text().split()
    assert len(pids) == 6 and not Path("alive").exists()
    assert not [pid for pid in pids if Path("/proc", pid).exists()]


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
