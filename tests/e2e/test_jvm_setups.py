"""JVMs as users run them."""
import re
import shutil

import pytest

from harness import FIVE, GCTAP, JDKS, java, jdk, needs_jdk, records, run, summary, the, tool, trace, until
from jvm_log import assert_jvmtis_pauses_match, assert_pauses_match, logging

ALL = f"summary,{FIVE}"


@pytest.mark.parametrize("version", JDKS)
@pytest.mark.parametrize("flag", ["-Xlog:async", "-XX:-UsePerfData", "-XX:+PerfDisableSharedMem", "-Xcheck:jni", "-Xrs",
                                  "-XX:-UseCompressedOops", "-XX:-UseTLAB"])
def test_flags_that_users_set(version, flag):
    done = trace(ALL, java(flag, logging(), "-Dmb=150", "Churn", version=version), "-s", "verbose.extended=true")
    assert (done.stdout, done.stderr) == ("done\n", "")
    assert_pauses_match()
    reasons = [record["reason"] for record in records("verbose", "unavailable")]
    costs_a_fact = flag in ("-Xlog:async", "-XX:-UsePerfData", "-XX:-UseTLAB")
    assert [flag in reason for reason in reasons] == ([True] if costs_a_fact else [])


def test_the_users_own_log_holds_only_what_they_asked_for():
    done = trace(ALL, java("-Xlog:gc:stdout:tags", "Churn"))
    assert set(re.findall(r"^\[(.*?) *\]", done.stdout, re.M)) == {"gc"}


def test_beside_another_agent():
    debugger = "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:0"
    trace(ALL, java(debugger, logging(), "Churn"))
    assert_pauses_match()


@needs_jdk(21)
def test_virtual_threads_allocate_on_their_carriers():
    done = trace(ALL, java(logging(), "Spawner", "virtual", version=21))
    assert_pauses_match()
    carried = sum(r["allocated_bytes"] for r in records("allocctx", "allocator")
                  if r["thread"].startswith("ForkJoinPool"))
    assert carried == pytest.approx(int(done.stdout), rel=0.02)


@pytest.fixture(scope="module")
def bare_runtime(tmp_path_factory):
    image = tmp_path_factory.mktemp("jlink") / "image"
    run(jdk(JDKS[0]) / "bin/jlink", "--add-modules", "java.base", "--output", image)
    return image


@pytest.mark.parametrize("collector", ["G1", "Z"])
def test_a_jlinked_runtime_without_the_log_still_gives_its_pauses(bare_runtime, collector):
    trace(ALL, [bare_runtime / "bin/java", *java(logging(), "TimedChurn", collector=collector)[1:]])
    assert_jvmtis_pauses_match()
    assert "stopped_ms" not in summary()
    assert all("jdk.management" in record["reason"] for record in records("summary", "unavailable"))
    if collector == "G1":
        assert ("full", "System.gc()") in {(group.get("kind"), group.get("cause"))
                                           for group in summary()["pause_groups"]}


def test_a_jvm_with_other_names_loses_single_facts(bare_runtime, tmp_path):
    """Stands for a future JDK: the names of two structures are changed in a copy of libjvm."""
    image = shutil.copytree(bare_runtime, tmp_path / "image", symlinks=True)
    library = image / "lib/server/libjvm.so"
    renamed = library.read_bytes().replace(b"G1HeapRegionTable\0", b"G2HeapRegionTable\0")
    library.write_bytes(renamed.replace(b"\0_java_thread_list\0", b"\0_lava_thread_list\0"))
    done = trace(ALL, [image / "bin/java", *java(logging(), "TimedChurn")[1:]])
    assert done.stdout == "done\n"
    assert_jvmtis_pauses_match()
    assert "does not describe" in the(records("numa", "unavailable"))["reason"]
    assert {record["name"] for record in records("allocctx", "unavailable")} == {"threads", "alloc_contexts"}
    assert records("verbose", "pause")[0]["spaces"][0]["name"] == "eden"


def test_a_collector_that_gctap_does_not_know():
    flags = "-XX:+UnlockExperimentalVMOptions", "-Xlog:disable", "-Dmb=20", "-Dlive=1", "Churn"
    command = java(*flags, collector="Epsilon")
    assert trace(ALL, [command[0], flags[0], *command[1:]]).stdout == "done\n"
    assert summary()["pauses"]["count"] == 0


def test_maven_starts_the_jvm():
    trace("summary", [tool("mvn"), "--offline", "--version"], "--only", "hotspot")
    assert summary()["runtime"] == "HotSpot"


def test_pauses_are_counted_after_the_user_disables_all_logging(start):
    service = start(GCTAP, "run", "-t", "verbose", "-o", "out", "--format", "json", "--", *java("Service")).ready()
    run(jdk() / "bin/jcmd", service.service_pid, "VM.log", "disable")
    asked = []

    def the_log_is_back():
        asked.append(service.tell("gc"))
        return any("threads" in pause for pause in records("verbose", "pause"))

    until(the_log_is_back)
    assert service.finish() == 0
    assert [pause["cause"] for pause in records("verbose", "pause")] == ["System.gc()"] * len(asked)


def test_a_limit_on_file_size_never_shows_in_the_programs_output():
    command = java("-Xmn2m", "-XX:ParallelGCThreads=1", "-Dmb=300", "-Dlive=1", "Churn")
    done = trace("summary,cardcleaning", ["bash", "-c", 'ulimit -f 20000; exec "$@"', "-", *command])
    assert (done.stdout, done.stderr) == ("done\n", "")
    assert summary()["pauses"]["count"] > 150


def test_a_renamed_thread_goes_by_its_new_name(start):
    service = start(GCTAP, "run", "-t", "allocctx", "-o", "out", "--format", "json", "--", *java("Service")).ready()
    service.tell("rename dispatcher")
    service.tell("allocate 5")
    assert service.finish() == 0
    assert max(records("allocctx", "allocator"), key=lambda r: r["allocated_bytes"])["thread"] == "dispatcher"
