"""A JVM does under the shipped configs what it does untraced, whatever else is in its process or around it."""
import array
import contextlib
import fcntl
import os
import re
import signal
import time
from pathlib import Path

import pytest

from harness import (ALL_VERSIONS, BUILD, JDKS, SHIPPED, java, jdk, needs_jdk, on_jdks, records, run,
                     summary, the, trace, until)
from jvm_log import assert_pauses_match, find, logging
from test_attach import attach, detach

RIVAL = BUILD / "workloads/rival_agent.so"
SANDBOX = BUILD / "workloads/sandbox"
BOUND_AT_ONCE = "env", "LD_BIND_NOW=1"
WITH_SAMPLER = (11, *JDKS) if ALL_VERSIONS else JDKS
UNDISTURBED = "sampler offered 1, error 0\nstill called 1\n"


def jcmd(version, pid, *command):
    return run(jdk(version) / "bin/jcmd", pid, *command).stdout


def mappings(pid):
    return [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]


def bounds(mapping):
    return [int(address, 16) for address in mapping[0].split("-")]


def ways_into_probe(pid):
    """How many words in the data of the JDK's two libraries are addresses in the probe."""
    probe = [bounds(each) for each in mappings(pid) if each[-1].endswith("hotspot.so")]
    count = 0
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for each in mappings(pid):
            if probe and "x" not in each[1] and "r" in each[1] and each[-1].endswith(("/libjvm.so", "/libjava.so")):
                first, end = bounds(each)
                words = array.array("Q", os.pread(memory.fileno(), end - first, first))
                count += sum(probe[0][0] <= word < probe[-1][1] for word in words)
    return count


def descriptors(pid):
    """The program's lasting ones. The probe opens files of /proc for a moment, as the JVM does those of its cgroup."""
    found = {}
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found[link.name] = re.sub(r":\[\d+\]|^/tmp/.*", "", os.readlink(link))
    return {number: name for number, name in found.items() if not name.startswith(("/proc/", "/sys/"))}


@pytest.mark.parametrize("config", SHIPPED)
@pytest.mark.parametrize("version", WITH_SAMPLER)
def test_another_agent_keeps_its_hooks_and_gets_the_sampler(version, config):
    command = *BOUND_AT_ONCE, *java(f"-agentpath:{RIVAL}", "CountedChurn", version=version)
    assert run(*command).stdout.endswith(UNDISTURBED)
    assert run(*SHIPPED[config], *command).stdout.endswith(UNDISTURBED)


@pytest.mark.parametrize("order", ["first", "late"])
@pytest.mark.parametrize("version", JDKS)
def test_another_agents_hooks_outlast_an_attach(start, version, order):
    jvm = start(*BOUND_AT_ONCE, *java(f"-agentpath:{RIVAL}={order}", "Service", version=version)).ready()
    for visit in range(2):
        attached = attach(start, jvm.pid, tracers="doctor")
        if (order, visit) == ("late", 0):
            jcmd(version, jvm.pid, "JVMTI.agent_load", RIVAL)
        jvm.tell("allocate 100")
        detach(attached)
        until(lambda: ways_into_probe(jvm.pid) == 0)
    assert (jvm.finish(), jvm.process.stdout.read()) == (0, UNDISTURBED)


@pytest.mark.parametrize("by", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("version, tracers", on_jdks((17, "doctor"), (21, "summary"), (25, "doctor")))
def test_all_is_put_back_when_gctap_leaves(start, version, tracers, by):
    jvm = start(*java("-Xlog:all=warning,gc=error:file=own.log", "Service", version=version)).ready()

    def state():
        protections = [each[:2] for each in mappings(jvm.pid) if each[-1].endswith(("/libjvm.so", "/libjava.so"))]
        logs = re.findall(r"^ #\d.*", jcmd(version, jvm.pid, "VM.log", "list"), re.MULTILINE)
        return protections, logs, '"gctap"' in jcmd(version, jvm.pid, "Thread.print")

    protections, logs, _ = before = state()
    attached = attach(start, jvm.pid, tracers=tracers)
    jvm.tell("allocate 100")
    during = state()
    assert ways_into_probe(jvm.pid) > 0
    assert (during[0], during[1][:-1], during[2]) == (protections, logs, True)
    detach(attached, by)
    until(lambda: ways_into_probe(jvm.pid) == 0 and state() == before)
    assert jvm.finish() == 0


@pytest.mark.parametrize("config", SHIPPED)
@pytest.mark.parametrize("version", JDKS)
def test_the_jvm_has_no_descriptor_that_it_lacks_untraced(start, version, config):
    """One would keep it from taking a checkpoint, and the program could close it."""
    bare, traced = (start(*prefix, *java("Service", version=version)).ready() for prefix in ((), SHIPPED[config]))
    for jvm in bare, traced:
        jvm.tell("allocate 100")
    assert descriptors(traced.service_pid) == descriptors(bare.service_pid)


class HungDisk:
    """A log file that takes one page, and then nothing until it is revived."""

    def __init__(self):
        os.mkfifo("hung.log")
        self.end = os.open("hung.log", os.O_RDWR | os.O_NONBLOCK)
        fcntl.fcntl(self.end, fcntl.F_SETPIPE_SZ, 4096)
        self.flags = "-Xlog:async", "-Xlog:gc+heap=debug:file=hung.log::filecount=0"

    def revive(self):
        with contextlib.suppress(BlockingIOError):
            os.read(self.end, 1 << 16)


def keep_collecting(jvm, seconds):
    """A JVM that waits for its log would not answer, as the disk hangs until the test goes on."""
    signal.alarm(120)
    for _ in range(10 * seconds):
        jvm.tell("gc")
        time.sleep(0.1)
    signal.alarm(0)


@pytest.mark.parametrize("version", JDKS)
def test_an_asynchronous_log_on_a_hung_disk_never_stops_the_jvm(start, version):
    disk = HungDisk()
    traced = start(*SHIPPED["production"], *java(*disk.flags, "Service", version=version)).ready()
    keep_collecting(traced, 2)
    os.kill(traced.tracing_child(), signal.SIGKILL)
    keep_collecting(traced, 1)
    attached = attach(start, traced.service_pid, tracers="verbose")
    keep_collecting(traced, 1)
    detach(attached)
    until(lambda: disk.revive() or "gctap" not in jcmd(version, traced.service_pid, "VM.log", "list"))
    traced.process.stdin.close()
    until(lambda: disk.revive() or traced.process.poll() is not None)
    assert traced.process.returncode == 0


@pytest.mark.parametrize("version", [8, *WITH_SAMPLER] if ALL_VERSIONS else JDKS)
def test_a_sandbox_that_kills_finds_nothing_to_kill_for(tap, version):
    command = SANDBOX, *java("CountedChurn", version=version)
    run(*command)
    trace(f"doctor,summary,{tap('cycle_end', 'stacks')}", command)
    assert summary()["pauses"]["count"] > 0
    assert version == 8 or any("CountedChurn" in str(each.get("requester_stack")) for each in records("tap"))


def megabytes_left(prefix, command):
    return int(run(*prefix, *command).stdout)


@needs_jdk(25)
def test_generational_zgc_keeps_no_garbage_for_the_sampler():
    only_minor_cycles = "Z -XX:+ZCollectionIntervalOnly -XX:ZCollectionIntervalMinor=0.05"
    command = java("Orphans", version=25, collector=only_minor_cycles, heap="256m")
    assert megabytes_left(SHIPPED["default"], command) <= megabytes_left((), command) + 10
    trace("sites", command)
    assert "ZGC" in the([each for each in records("sites", "unavailable") if each["name"] == "survivors"])["reason"]
    assert "Orphans.document" in str(records("sites", "site")[0])


@needs_jdk(25)
def test_on_generational_zgc_the_doctor_says_why_it_names_no_line():
    Path("Hoard.java").write_text("""class Hoard { static Object kept; public static void main(String[] none) {
        for (int round = 0; round < 20; round++) {
            for (int i = 0; i < 5000; i++) kept = new Object[] {kept, new byte[1000]};
            System.gc();
        } } }""")
    run(jdk(25) / "bin/javac", "Hoard.java")
    trace("doctor", [jdk(25) / "bin/java", "-XX:+UseZGC", "-Xmx128m", "Hoard"])
    assert "generational ZGC would keep" in str(records("doctor"))
    assert "evidence: full" not in str(records("doctor"))


def test_g1_keeps_no_humongous_garbage_for_the_sampler():
    no_marking = "G1 -Xmn4m -XX:G1HeapRegionSize=1m -XX:InitiatingHeapOccupancyPercent=90 -XX:-G1UseAdaptiveIHOP"
    command = java("Orphans", "large", collector=no_marking, heap="512m")
    assert megabytes_left(SHIPPED["default"], command) <= megabytes_left((), command) + 4


@pytest.mark.parametrize("collector", ["G1", "Z", "G1 -Xlog:async"])
@pytest.mark.parametrize("version", [pytest.param(each, marks=needs_jdk(each)) for each in (21, 25)])
def test_the_production_config_leaves_virtual_threads_their_speed(version, collector):
    """The JVM stops once as it makes every switch of a virtual thread notify JVMTI."""
    command = java(logging(), "Spawner", "virtual", version=version, collector=collector)
    run(*SHIPPED["production"], *command)
    assert not find("SetNotifyJvmtiEventsMode")
    trace("sites", command)
    assert find("SetNotifyJvmtiEventsMode")


@pytest.mark.parametrize("flags", [["-Xlog:async"], ["-XX:+UnlockDiagnosticVMOptions", "-XX:-LogEvents"]])
def test_without_jvmti_pauses_are_still_those_of_the_log(flags):
    trace("summary", java(*flags, logging(), "Churn", version=JDKS[-1]))
    assert_pauses_match()
