"""`gctap run` is transparent, and the command outlives whatever happens to gctap."""
import os
import pty
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import FIVE, GCTAP, gctap, java, records, run, summary, the, tool, trace, until
from jvm_log import assert_pauses_match, logging, pauses_ms

TRACED = GCTAP, "run", "-t", "summary", "-o", "out", "--format", "json", "--"


def shell_line(command):
    return shlex.join(map(str, command))


def test_the_command_keeps_its_streams_and_status():
    done = trace(FIVE, java("Service"), input="gc\nexit 7\n", status=7)
    assert done.stdout.splitlines()[1:] == ["ok gc"]
    assert done.stderr == ""


def test_arguments_arrive_as_they_were_given():
    words = ["[a,b]", "", "--", "-t", "two words", "--help"]
    assert gctap("run", "-t", "summary", "--", "printf", "%s|", *words).stdout == "|".join(words) + "|"
    assert gctap("run", "-t", "summary", "printf", "%s|", *words).stdout == "|".join(words) + "|"


def test_the_command_inherits_no_descriptor_or_signal_state_of_ours():
    # With no shell between, as that sets its own signal mask.
    for report in ("ls", "/proc/self/fd"), ("grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"):
        assert trace("summary", report).stdout == run(*report).stdout


def test_it_says_when_there_was_no_runtime():
    assert "found no runtime" in trace("summary", ["true"]).stderr


@pytest.mark.parametrize("command, status", [("./missing", 127), ("./plain", 126)])
def test_a_command_that_cannot_run_gives_envs_status(command, status):
    Path("plain").write_text("")
    assert the(trace("summary", [command],
                     status=status).stderr.splitlines()).startswith(f"gctap: cannot run {command}")


def test_bad_usage():
    assert "--frobnicate" in gctap("run", "--frobnicate", "--", "true", status=125).stderr
    assert "command" in gctap("run", status=125).stderr
    gctap("plugins", status=2)


def test_fail_open_runs_the_command_untraced():
    done = gctap("run", "-t", "nonesuch", "--fail-open", "--", "sh", "-c", "echo ${GCTAP_ADDRESS-untraced}; exit 3",
                 status=3)
    assert done.stdout == "untraced\n"
    assert "nonesuch" in done.stderr


def test_sigterm_reaches_the_jvm_and_the_reports_are_written(start):
    service = start(*TRACED, *java("Service")).ready()
    service.tell("gc")
    service.process.terminate()
    assert service.process.wait(60) == 128 + signal.SIGTERM
    assert summary()["pauses"]["count"] == 1


def test_a_command_that_a_signal_kills_takes_gctap_with_it_in_the_same_way():
    trace("summary", ["sh", "-c", "kill -USR1 $$"], status=-signal.SIGUSR1)


def on_terminal(command):
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execv(command[0], [str(word) for word in command])
    return pid, terminal


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        seen += os.read(terminal, 1024)
    return seen


def test_ctrl_c_ends_the_jvm_and_the_reports_are_written():
    pid, terminal = on_terminal([GCTAP, "run", "-t", "summary", "--", *java("Service")])
    os.write(terminal, b"gc\n")
    read_until(terminal, b"ok gc")
    os.write(terminal, b"\x03")
    read_until(terminal, b"System.gc()")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 128 + signal.SIGINT


def test_ctrl_c_arrives_once_and_the_terminal_is_the_commands():
    counter = ("import os, signal; wanted = {signal.SIGINT}; signal.pthread_sigmask(signal.SIG_BLOCK, wanted);"
               "print('ready', os.tcgetpgrp(0) == os.getpgrp()); signal.sigwait(wanted);"
               "print('again', signal.sigtimedwait(wanted, 0.5), 'end')")
    pid, terminal = on_terminal([*TRACED, sys.executable, "-c", counter])
    read_until(terminal, b"ready True")
    os.write(terminal, b"\x03")
    assert b"again None" in read_until(terminal, b"end")
    assert os.waitpid(pid, 0)[1] == 0


def test_a_script_that_starts_two_jvms_at_once():
    lines = [shell_line(java(logging(file=f"{name}.log"), f"-Dmb={mb}", "Churn")) for name,
             mb in [("a", 100), ("b", 300)]]
    done = trace("summary", ["sh", "-c", f"{lines[0]} & echo $! >a.pid; {lines[1]} & echo $! >b.pid; wait"])
    assert done.stdout == "done\ndone\n"
    assert done.stderr == ""
    by_pid = {record["pid"]: record for record in records("summary", "summary")}
    for name in "ab":
        assert_pauses_match(by_pid[int(Path(f"{name}.pid").read_text())], f"{name}.log")


def test_a_jvm_that_a_jvm_starts_is_traced_and_the_users_options_stay(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Dexplicit=5")
    trace("summary", java("Spawner", *java("Churn")))
    groups = [group for record in records("summary", "summary") for group in record["pause_groups"]]
    assert len(records("summary", "summary")) == 2
    assert the([group["count"] for group in groups if group["cause"] == "System.gc()"]) == 5


def test_gctap_inside_gctap_traces_once():
    inner = GCTAP, "run", "-t", "summary", "-o", "inner", "--format", "json", "--", *java(logging(), "Churn")
    trace("summary", inner, "--only", "hotspot")
    assert_pauses_match(summary("inner"))


@pytest.mark.parametrize("ending, status", [(None, -signal.SIGKILL), ("halt 9", 9), ("hoard", 3)])
def test_outputs_are_whole_however_the_jvm_ends(start, ending, status):
    command = java(logging(), "-XX:+ExitOnOutOfMemoryError", "Service")
    service = start(GCTAP, "run", "-t", f"summary,{FIVE}", "-o", "out", "--", *command).ready()
    service.tell("allocate 200")
    service.tell("gc")
    if ending:
        service.tell(ending, answered=False)
    else:
        os.kill(service.service_pid, signal.SIGKILL)
    assert service.process.wait(60) == status

    text = {file.name.split("-")[0]: file.read_text() for file in Path("out").iterdir()}
    run(tool("xmllint"), "--noout", "-", input=text["verbose"])
    assert text["verbose"].count("<time totalms=") == len(pauses_ms())
    assert "allocctx: exit" in text["allocctx"] and "mmu: exit" in text["mmu"] and "Stopped" in text["summary"]


def test_the_jvm_runs_to_its_end_when_the_tracing_child_is_killed(start):
    service = start(GCTAP, "run", "-t", FIVE, "-o", "out", "--", *java("Service")).ready()
    assert Path(f"/proc/{service.tracing_child()}/oom_score_adj").read_text() == "1000\n"
    os.kill(service.tracing_child(), signal.SIGKILL)
    service.tell("allocate 500")
    service.tell("exit 5", answered=False)
    assert service.finish() == 5
    assert the(service.stderr().splitlines()).startswith("gctap: the tracing process died")


def test_a_process_that_lives_on_is_named_and_wait_all_follows_it(start):
    background = ["sh", "-c", f"exec 3<&0; {shell_line(java('Service'))} <&3 & until [ -e go ]; do sleep 0.05; done"]
    left = start(*TRACED, *background).ready()
    Path("go").touch()
    assert left.process.wait(60) == 0
    assert f"process {left.service_pid} (java) lives on" in left.stderr()
    left.tell("gc")
    descriptors = Path(f"/proc/{left.service_pid}/fd")
    until(lambda: "gctap" not in run("ls", "-l", descriptors, status=None).stdout, "the probe to let go of its log")

    Path("go").unlink()
    followed = start(GCTAP, "run", "-t", "summary", "-o", "all", "--format", "json", "--wait-all", "--",
                     *background).ready()
    Path("go").touch()
    with pytest.raises(subprocess.TimeoutExpired):
        followed.process.wait(0.5)
    followed.tell("gc")
    assert followed.finish() == 0
    assert summary("all")["pauses"]["count"] == 1


def test_a_probe_that_finds_no_gctap_leaves_the_program_running():
    done = trace("summary", ["env", "GCTAP_ADDRESS=" + "0" * 32 + ":./nobody", *java("-Dmb=50", "Churn")])
    assert done.stdout == "done\n"


def test_the_default_config_says_where_its_files_go():
    done = gctap("run", "--", *java("-Dmb=100", "Churn"))
    assert f"traces go to {Path('logs').resolve()}" in done.stderr and "summary:" in done.stderr
    assert sorted(file.name.split("-")[0] for file in Path("logs").iterdir()) == sorted([*FIVE.split(","), "memory"])


def test_files_rotate_stand_alone_and_never_replace_an_earlier_runs():
    Path("gctap.yaml").write_text("plugins: [{name: verbose, output: out/gc.xml, rotate: {size: 4KB, keep: 2}}]")
    gctap("run", "-c", "gctap.yaml", "--", *java("Churn"))
    first = {file: file.read_text() for file in Path("out").iterdir()}
    assert sorted(file.name for file in first) == ["gc.xml", "gc.xml.1", "gc.xml.2"]
    gctap("run", "-c", "gctap.yaml", "--", *java("Churn"))
    assert all(file.read_text() == text for file, text in first.items())
    assert len(list(Path("out").iterdir())) == 6
    run(tool("xmllint"), "--noout", *Path("out").iterdir())
