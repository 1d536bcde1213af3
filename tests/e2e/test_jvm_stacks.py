"""Who asked for, waited for or held up HotSpot's collector, and at which line."""
import pytest

from harness import GCTAP, JDKS, gctap, java, needs_jdk, on_jdks, the, until
from jvm_events import events, functions, line_of, own_frame
from jvm_log import GENERATIONAL_SHENANDOAH

PROGRAM, EXTERNAL_MEMORY = 3, 7
HOOKS = "cycle_end pause_end stop stall"


@pytest.fixture
def troubles(tap):
    def trace(*arguments, details="stacks last_thread requester", **options):
        *flags, trouble = arguments
        done = gctap("run", "-t", tap(HOOKS, details), "-o", "out", "--", *java(*flags, "Troubles", trouble, **options))
        assert (done.stdout, done.stderr) == ("", "")
    return trace


def site(function):
    return f"Troubles.{function}", line_of("Troubles", function)


def explicit_cycles():
    return [cycle for cycle in events("cycle_end") if "System.gc()" in cycle.get("cause", "")]


@pytest.mark.parametrize("version, collector", [
    *on_jdks(*[(version, collector) for version in (17, 21, 25) for collector in (
        "Serial", "Parallel", "G1", "G1 -XX:+ExplicitGCInvokesConcurrent -Xcheck:jni", "Z", "Shenandoah")]),
    pytest.param(25, GENERATIONAL_SHENANDOAH, marks=needs_jdk(25))])
def test_an_explicit_collection_has_its_thread_and_line(troubles, version, collector):
    troubles("ask", version=version, collector=collector)
    cycles = [cycle for cycle in explicit_cycles() if cycle["trigger"] == PROGRAM]
    assert len(cycles) >= 3
    for cycle in cycles:
        assert cycle["requester"] == "culprit"
        assert functions(cycle["requester_stack"])[:2] == ["java.lang.Runtime.gc", "java.lang.System.gc"]
        assert own_frame(cycle["requester_stack"]) == site("ask")
        assert cycle["requester_stack"][2]["file"] == "Troubles.java"


@pytest.mark.parametrize("collector", ["Z", "Shenandoah"])
def test_the_requester_is_named_without_stacks(troubles, collector):
    troubles("ask", details="requester", collector=collector)
    assert [(cycle["requester"], "requester_stack" in cycle) for cycle in explicit_cycles()] == [("culprit", False)] * 3


@needs_jdk(21)
def test_a_virtual_thread_that_asks_is_named(troubles):
    troubles("-Dvirtual=true", "ask", version=21)
    assert [(cycle["requester"], own_frame(cycle["requester_stack"])) for cycle in explicit_cycles()] == [
        ("culprit", site("ask"))] * 3


@pytest.mark.parametrize("version", JDKS)
@pytest.mark.parametrize("details", ["", "stacks"])
def test_a_collection_for_direct_buffers_is_not_the_programs(troubles, version, details):
    troubles("-XX:MaxDirectMemorySize=4m", "buffers", version=version, details=details)
    assert {cycle["trigger"] for cycle in explicit_cycles()} == {EXTERNAL_MEMORY}
    assert {own_frame(cycle.get("requester_stack", [])) for cycle in explicit_cycles()} == {
        site("dropBuffers") if details else None}


@pytest.mark.parametrize("version", JDKS)
@pytest.mark.parametrize("collector", ["G1", "Z"])
def test_a_stop_has_the_line_that_asked_for_it(troubles, version, collector):
    troubles("dump", version=version, collector=collector)
    stop = the([stop for stop in events("stop") if stop["operation"] == "ThreadDump"])
    assert (stop["requester"], own_frame(stop["requester_stack"])) == ("culprit", site("dump"))
    assert functions(stop["requester_stack"])[0] == "java.lang.Thread.dumpThreads"
    assert functions(stop["requester_stack"])[-1] == "java.lang.Thread.run"


@pytest.mark.parametrize("version", JDKS)
def test_the_slow_thread_shows_the_line_that_held_the_stop_up(troubles, version):
    troubles("-Xmn4m", "-Xbatch", "-XX:-UseCountedLoopSafepoints", "straggle", version=version)
    for hook in "pause_end", "stop":
        slow = [each for each in events(hook) if each.get("last_thread") == "culprit" and each["time_to_stop"] > 5e6]
        found = [[(frame["function"], frame.get("line")) for frame in each["last_stack"]] for each in slow]
        assert any(site("straggle") in stack[:2] for stack in found), found
        assert all(stack[-1][0] == "java.lang.Thread.run" for stack in found)
    asked = [own_frame(cycle["requester_stack"]) for cycle in events("cycle_end") if "requester_stack" in cycle]
    assert site("allocate") in asked


@pytest.mark.parametrize("version", JDKS)
def test_a_stalled_thread_shows_its_allocation(troubles, version):
    troubles("outrun", version=version, collector="Z", heap="32m")
    stalls = [stall for stall in events("stall") if stall["thread"] == "culprit" and "stack" in stall]
    assert {own_frame(stall["stack"]) for stall in stalls} == {site("outrun")}


@pytest.mark.parametrize("collector", ["G1", "Parallel", "Serial"])
@needs_jdk(17)
def test_a_wait_for_a_critical_section_names_its_holder(troubles, collector):
    """The heap is small, as a thread waits only when the old generation has no room for its objects either."""
    retries = "-XX:+UnlockDiagnosticVMOptions", "-XX:GCLockerRetryAllocationCount=100"
    troubles("-Xmn4m", *retries, "compress", version=17, collector=collector, heap="10m")
    stalls = [stall for stall in events("stall") if stall["thread"] == "main"]
    assert {(stall["kind"], stall["holder"]) for stall in stalls} == {("critical section", "culprit")}
    assert site("allocate") in {own_frame(stall.get("stack", [])) for stall in stalls}


def test_attach_gives_the_stack_of_a_call(tap, start):
    service = start(*java("Service", collector="Z")).ready()
    service.tell("gc")
    attached = start(GCTAP, "attach", "-t", tap(HOOKS, "stacks"), "-o", "out", service.service_pid)
    until(lambda: "attached" in attached.stderr())
    service.tell("gc")
    assert service.finish() == attached.finish() == 0
    assert own_frame(the(explicit_cycles())["requester_stack"])[0] == "Service.obey"
