"""`gctap run` follows OpenJ9's log. There is no OpenJ9 to test on, so a script does with the option what its
documentation says."""
import os
from pathlib import Path

from harness import GCTAP, Running, gctap, records, summary, the, trace, until

STAND_IN = r'''#!/usr/bin/python3
import os, re, sys
option = re.match(r"-Xverbosegclog:(\S+),(\d+),\d+", os.environ.get("OPENJ9_JAVA_OPTIONS", ""))
print(os.environ.get("OPENJ9_JAVA_OPTIONS", "no options").replace(option[0] if option else "", ""), flush=True)
for number in range(12 if option else 0):
    if number % 3 == 0:
        log = open(f"{option[1].replace('%pid', str(os.getpid()))}.{number // 3 % int(option[2]) + 1:03}", "w")
        log.write('<?xml version="1.0" ?>\n<verbosegc version="v">\n')
    at = f'timestamp="2024-02-03T04:05:{number:02}.000"'
    for piece in (f'<exclusive-start id="{3 * number + 2}" {at}><response-info timems="0.1" /></exclusive-start>\n',
                  f'<cycle-start id="{3 * number + 3}" type="scavenge" contextid="0" {at} />\n<exclusive-end',
                  f' id="{3 * number + 4}" {at} durationms="{number + 1}" />\n\n'):
        log.write(piece)
        log.flush()
        if number == 7 and "waits" in sys.argv:
            sys.stdin.readline()
sys.exit(7)
'''


def install():
    Path("jdk/lib/j9vm").mkdir(parents=True)
    java = Path("jdk/bin/java")
    java.parent.mkdir()
    java.write_text(STAND_IN)
    java.chmod(0o755)
    return java.resolve()


def own_temporary_folder(**variables):
    Path("tmp").mkdir()
    return {**os.environ, "TMPDIR": str(Path("tmp").resolve()), **variables}


def test_every_pause_of_a_rotating_log_is_counted_and_nothing_is_left():
    done = trace("summary", [install()], status=7, env=own_temporary_folder(IBM_JAVA_OPTIONS="-Xmx1g"))
    assert done.stdout == " -Xmx1g\n"
    assert (summary()["pauses"]["count"], summary()["pauses"]["total_ms"]) == (12, sum(range(1, 13)))
    assert not os.listdir("tmp")


def test_pauses_come_while_the_jvm_runs_and_one_that_is_half_written_is_not_lost():
    running = Running([GCTAP, "run", "--only", "openj9", "-t", "summary", "-s", "summary.long_stop=6.5ms", "-o", "out",
                       "--format", "json", "--", "sh", "-c", f"{install()} waits"])
    try:
        until(lambda: len(records("summary", "long_stop")) == 1)
        for _ in range(3):
            running.tell("go on", answered=False)
        assert running.finish() == 7
    finally:
        running.kill_all()
    assert summary()["pauses"]["count"] == 12 and "not understood" not in running.stderr()


def test_a_jvm_with_a_log_of_its_own_is_left_alone():
    done = gctap("run", "--", install(), "-verbose:gc", status=7)
    assert done.stdout == "no options\n" and "gctap replay --follow" in done.stderr


def test_without_a_folder_for_the_log_the_jvm_gets_no_option():
    done = gctap("run", "--", install(), status=7, env={**os.environ, "TMPDIR": "/proc/none"})
    assert done.stdout == "no options\n"
    the([line for line in done.stderr.splitlines() if "OpenJ9 is not traced" in line])


def test_other_commands_do_not_get_the_option():
    assert gctap("run", "--", "sh", "-c", install(), status=7).stdout == "no options\n"
