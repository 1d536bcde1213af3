"""Allocation samples and survivors on HotSpot, against the JVM's own counts."""
import collections
import re
import shutil
from pathlib import Path

import pytest

from harness import GCTAP, JDKS, gctap, java, jdk, needs_jdk, on_jdks, run, the, until
from jvm_events import events, functions, line_of, own_frame
from jvm_log import GENERATIONAL_SHENANDOAH, logging, pauses_ms

COLLECTORS = [*on_jdks((17, "G1"), (17, "Parallel"), (17, "Serial"), (17, "Z"), (17, "Shenandoah"), (21, "G1"),
                       (25, "G1"), (25, "Z")), pytest.param(25, GENERATIONAL_SHENANDOAH, marks=needs_jdk(25))]
# An agent that takes the sampler, and fails to load if it cannot.
RIVAL = """
#include <jvmti.h>
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* options, void* reserved) {
    jvmtiEnv* jvmti;
    jvmtiCapabilities sampler = {.can_generate_sampled_object_alloc_events = 1};
    (*vm)->GetEnv(vm, (void**)&jvmti, JVMTI_VERSION_11);
    return (*jvmti)->AddCapabilities(jvmti, &sampler);
}
JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM* vm, char* options, void* reserved) { return Agent_OnLoad(vm, 0, 0); }
"""


@pytest.fixture
def sampler(tap):
    return "-t", tap("allocation_sample survivors pause_end", "sampling"), "-o", "out"


@pytest.fixture
def rival():
    include = jdk() / "include"
    run("cc", "-shared", "-fPIC", "-I", include, "-I", include / "linux", "-x", "c", "-", "-o", "rival.so", input=RIVAL)
    return Path("rival.so").resolve()


def site(function, mark=None):
    return f"SampledSites.{function}", line_of("SampledSites", mark or function)


def totals(items, key="bytes"):
    sums = collections.Counter()
    for item in items:
        sums[own_frame(item.get("stack", []))] += item[key]
    return sums


@pytest.mark.parametrize("version, collector", COLLECTORS)
def test_bytes_per_site_match_the_programs_own_count(sampler, version, collector):
    command = java("SampledSites", "mix", 1500, version=version, collector=collector, heap="256m")
    counted = [int(word) for word in gctap("run", *sampler, "--", *command).stdout.split()]
    samples = events("allocation_sample")
    for name, kind, size, true_bytes in zip(["small", "medium", "huge"], ["long[]", "int[]", "byte[]"],
                                            [128, 65536, 3 << 20], counted):
        assert totals(samples)[site(name)] == pytest.approx(true_bytes, rel=0.1)
        assert totals(samples, "objects")[site(name)] == pytest.approx(true_bytes / size, rel=0.1)
        large = name == "huge" and collector not in ("Serial", "Parallel")
        assert {(each["object_class"], each["object_bytes"], each["thread"], "large" in each) for each in samples
                if own_frame(each["stack"]) == site(name)} == {(kind, size, "main", large)}


@pytest.mark.parametrize("version, collector, megabytes", [
    *[pytest.param(*getattr(case, "values", case), 150, marks=getattr(case, "marks", ())) for case in COLLECTORS
      if case != (25, "Z")],
    (JDKS[0], "Serial -Xmn64m", 1200)])
def test_live_bytes_match_the_class_histogram(sampler, start, version, collector, megabytes):
    """The larger leak has more samples than the probe has room for."""
    command = java("SampledSites", "leak", megabytes, version=version, collector=collector, heap=f"{megabytes + 400}m")
    leak = start(GCTAP, "run", *sampler, "--", *command).ready()
    histogram = run(jdk(version) / "bin/jcmd", leak.service_pid, "GC.class_histogram").stdout
    objects, size = map(int, re.search(r"(\d+) +(\d+) +SampledSites\$Link", histogram).groups())
    assert leak.finish() == 0
    last = events("survivors")[-1]
    top = last["sites"][0]
    assert (top["object_class"], own_frame(top["stack"])) == ("SampledSites$Link", site("leak"))
    assert totals(last["sites"])[site("leak")] == pytest.approx(size, rel=0.15)
    assert totals(last["sites"], "objects")[site("leak")] == pytest.approx(objects, rel=0.15)
    assert totals(last["sites"])[site("small")] < size / 50
    assert last["bytes"] == pytest.approx(sum(each["bytes"] for each in last["sites"]), abs=100)


@pytest.mark.parametrize("version", JDKS)
def test_g1_still_reclaims_huge_garbage_in_young_pauses_and_none_of_it_survives(sampler, version):
    gctap("run", *sampler, "--", *java("SampledSites", "huge", 1000, version=version, heap="256m"))
    assert "full" not in {pause["kind"] for pause in events("pause_end")}
    assert max(totals(each.get("sites", []))[site("huge")] for each in events("survivors")) <= 2 * (3 << 20)


@pytest.mark.parametrize("version, collector", on_jdks((17, "G1"), (25, "G1"), (17, "Z")))
def test_a_leak_of_huge_objects_is_measured(sampler, version, collector):
    gctap("run", *sampler, "--", *java("SampledSites", "hoard", 75, version=version, collector=collector, heap="256m"))
    assert totals(events("survivors")[-1]["sites"])[site("main", "hoard")] == pytest.approx(150 << 20, rel=0.15)


@pytest.mark.parametrize("version", JDKS)
def test_huge_objects_that_fill_the_heap_still_count_after_the_last_resort_has_moved_them(sampler, version):
    done = gctap("run", *sampler, "--", *java("Orphans", "hoard", version=version, heap="128m"))
    assert totals(events("survivors")[-1]["sites"])["Orphans.hoard", line_of("Orphans", "hoard")] == pytest.approx(
        int(done.stdout), rel=0.15)


def test_threads_that_live_for_a_few_samples_are_counted_fairly(sampler):
    gctap("run", *sampler, "--", *java("SampledSites", "threads", 2))
    assert totals(events("allocation_sample"))[site("small")] == pytest.approx(1000 << 20, rel=0.1)


def test_many_stacks_and_classes_that_unload_cost_no_pause_and_bounded_memory(sampler, tap):
    def peak_megabytes(*tracing, rest_ms=0):
        command = java("-XX:+AlwaysPreTouch", "-Xint", logging(), f"-Drest={rest_ms}", "SampledSites", "stacks",
                       100_000, collector="Serial")
        done = gctap("run", *tracing, "--", "/usr/bin/python3", "-c", PEAK, *command)
        return [int(word) for word in done.stdout.split()]

    _, without = peak_megabytes("-t", tap("pause_end"), "-o", "plain", "--only", "hotspot")
    # Stacks get a share of the time, so a short run has too few for an error of a few percent.
    true_bytes, peak = peak_megabytes(*sampler, "--only", "hotspot", rest_ms=6)
    assert peak - without < 16
    samples = [each for each in events("allocation_sample") if each["object_class"] == "byte[]"]
    assert sum(each["bytes"] for each in samples) == pytest.approx(true_bytes, rel=0.1)
    assert len(samples) <= 400 * (samples[-1]["time"] / 1e9) + 100
    assert len(events("pause_end")) == len(pauses_ms())


PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"""


@needs_jdk(21)
def test_a_virtual_thread_has_its_own_stack(sampler):
    """So short a run has few of these deep stacks, but each run draws its own, so the errors cancel."""
    runs, samples = 16, []
    for _ in range(runs):
        gctap("run", *sampler, "--", *java("SampledSites", "virtual", 600, version=21))
        samples += events("allocation_sample")
        shutil.rmtree("out")
    assert totals(samples)[site("small")] / runs == pytest.approx(600 << 20, rel=0.1)
    stack = max(samples, key=lambda each: each["bytes"])["stack"]
    assert "java.lang.VirtualThread.run" in functions(stack)
    assert [bool(frame.get("builtin")) for frame in stack] == [name.startswith("j") for name in functions(stack)]


def test_another_agents_sampler_is_left_to_it(sampler, rival):
    assert gctap("run", *sampler, "--", *java(f"-agentpath:{rival}", "Churn")).stdout == "done\n"
    assert {each["name"] for each in events("unavailable") if "another agent" in each["reason"]} == {
        "allocation_sample", "survivors", "sampling"}
    assert events("pause_end") and not events("allocation_sample")


def test_attach_samples_until_another_agent_asks_for_the_sampler(sampler, rival, start):
    service = start(*java("-Xcheck:jni", "Service")).ready()

    def rival_gets_it():
        return "return code: 0" in run(jdk() / "bin/jcmd", service.service_pid, "JVMTI.agent_load", rival).stdout

    attached = start(GCTAP, "attach", *sampler, service.service_pid)
    until(lambda: "attached" in attached.stderr())
    service.tell("rename 𝒜llocator")
    service.tell("allocate 600")
    assert rival_gets_it()
    until(lambda: any("another agent" in each["reason"] for each in events("unavailable")))
    attached.process.terminate()
    assert attached.finish() == 0
    ours = [each for each in events("allocation_sample") if functions(each["stack"])[:1] == ["Service.allocate"]]
    assert sum(each["bytes"] for each in ours) == pytest.approx(600 << 20, rel=0.1)
    assert the(list({each["thread"] for each in ours})) == "𝒜llocator"
