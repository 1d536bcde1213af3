""".NET, against what the runtime says of itself through the class GC."""
import json
import os
import re
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

from dotnet import CONFIG, SOURCE, VERSIONS, assembly, compiler, host, managed
from dumped import dump, dump_plugin, events
from harness import (BUILD, FIVE, GCTAP, children, gctap, other_version, records, run, summary, the, tool, trace, until)
from runtimes import cpu_ms, reasons, text_reports
from test_attach import attach, detach, holds_nothing_of_ours

pytestmark = [other_version, pytest.mark.usefixtures("two_processors")]

MB = 1 << 20
# The nursery's usual size follows the processor's cache.
WORKSTATION = ("GCgen0size=400000",)
SERVER = *WORKSTATION, "gcServer=1", "GCDynamicAdaptationMode=0"
COLLECTORS = {"workstation": WORKSTATION, "server": SERVER, "adaptive-server": SERVER[:-1]}


def oracle():
    return json.loads(Path("oracle.json").read_text())


def counts_of(cycles):
    """As GC.CollectionCount has them: a collection counts for its generation, and for the younger ones."""
    depths = [2 if cycle["kind"] == "background" else int(cycle["kind"][-1]) for cycle in cycles]
    return [sum(depth >= generation for depth in depths) for generation in range(3)]


def line_of(marker):
    return the([number for number, text in enumerate(SOURCE.read_text().splitlines(), 1) if text.endswith(marker)])


def service(start, *prefix, **options):
    return start(*prefix, *managed("serve", **options)).ready()


def traced_service(start, tracers="summary"):
    return service(start, GCTAP, "run", "-t", tracers, "-o", "out", "--format", "json", "--")


@pytest.mark.parametrize("version, collector", [(8, "workstation"), (8, "server"), (10, "workstation"),
                                                (10, "adaptive-server")])
def test_counts_times_and_sizes_are_the_runtimes_own(version, collector):
    dump(*managed("churn", 60, version=version, settings=COLLECTORS[collector]))
    theirs, cycles, pauses = oracle(), events("cycle_end"), events("pause_end")
    process = the(events("process_start"))
    assert (process["runtime"], process["version"], process["title"]) == (".NET", theirs["version"], "Managed.dll")
    assert process["collector"] == ("Server GC" if theirs["server"] else "Workstation GC")
    assert counts_of(cycles) == theirs["counts"]
    assert sorted(cycle["cycle"] for cycle in cycles) == list(range(1, theirs["counts"][0] + 1))

    # The runtime's clock starts a little before the suspension, and stops before it reports the result. On a busy
    # machine the collector can lose its processor just there, for no longer than our pauses went without one.
    ours = sum(pause["duration"] + pause.get("time_to_stop", 0) for pause in pauses) / 1e6
    assert ours == pytest.approx(theirs["paused_ms"], abs=0.1 * theirs["paused_ms"] + theirs["waited_ms"])

    last = pauses[-1]
    assert (last["kind"], last["cause"]) == ("generation 2", "induced")
    assert [space["used_bytes"] for space in last["spaces"]] == theirs["used_bytes"]
    assert {space["name"]: space["used_bytes"] // MB for space in last["spaces"][3:]} == {
        "large object heap": 3, "pinned object heap": 2}
    assert last["heap_committed_bytes"] == theirs["committed_bytes"]

    background = [cycle["cycle"] for cycle in cycles if cycle.get("concurrent")]
    kinds = {cycle["cycle"]: cycle["kind"] for cycle in cycles}
    assert {kinds[number] for number in theirs["full_blocking"]} == {"generation 2"}
    # The runtime notes a background collection's index when it announces it. If it then has to make it a blocking one,
    # both GCKind.Background and GCKind.FullBlocking report that index.
    assert max(background, default=0) <= theirs["background"]
    assert theirs["background"] in (0, *background, *theirs["full_blocking"])
    assert background or collector == "adaptive-server"
    for number in background:
        assert [pause["kind"] for pause in pauses if pause["cycle"] == number] == ["initial mark", "final mark"]
    for before, after in zip(pauses, pauses[1:]):
        assert before["stopped_from"] + before["stopped"] <= after["stopped_from"]


def test_the_tracers_give_heaps_cards_threads_and_cpu_time():
    trace(f"summary,{FIVE}", managed("churn", 240, settings=SERVER))
    theirs = oracle()
    heaps = [context for context in records("allocctx", "context") if context["at"] == "exit"]
    assert [heap["name"] for heap in heaps] == [f"heap {index}" for index in range(len(os.sched_getaffinity(0)))]
    assert sum(heap["used_bytes"] for heap in heaps) == sum(theirs["used_bytes"])
    cards = records("cardcleaning", "cards")
    assert len(cards) == theirs["counts"][0] - theirs["counts"][2]
    assert all(len(each["workers"]) == len(heaps) and each["time_ms"] > 0 and "cards" not in each for each in cards)
    assert "does not report each thread's bytes" in reasons("allocctx")["threads"]
    assert cpu_ms("gcu_percent", records("mmu", "cycle")) == pytest.approx(theirs["gc_threads_cpu_ms"], rel=0.1)
    assert summary()["events_lost"] == 0


def test_each_tracer_prints_figures_and_a_replay_prints_the_same():
    texts = text_reports(managed("churn", 20, settings=WORKSTATION))
    assert "<loa " in texts["verbose"] and "cardcleaningtime" in texts["cardcleaning"]
    trace("summary,doctor,prometheus,report,sites", managed("churn", 20, settings=WORKSTATION), "--record", "run.gctap")
    gctap("replay", "-t", "summary,doctor,sites", "-o", "again", "--format", "json", "run.gctap")
    for plugin in "summary", "doctor", "sites":
        assert records(plugin, folder="again") == records(plugin) != []


@pytest.mark.parametrize("version", VERSIONS)
def test_samples_add_up_to_each_sites_bytes_with_its_type_and_line(start, version):
    program = start(GCTAP, "run", "-t", dump_plugin(), "-o", "events", "--", *managed("sites", version=version)).ready()
    # Sampling starts on the probe's thread, so the program allocates until it has.
    until(lambda: program.tell("warm") or events("allocation_sample"), "the first sample")
    assert program.finish() == 0
    sites = [("Shop.Sites.Basket.MakeOrders", "Shop.Order", "// orders", False),
             ("Shop.Sites.MakeBuffers", "byte[]", "// buffers", False),
             ("Shop.Sites.MakeTables", "long[]", "// tables", True)]
    ours = Counter()
    for sample in events("allocation_sample"):
        for frame in [frame for frame in sample["stack"] if not frame.get("builtin")][:1]:
            place = frame["function"], sample["object_class"], frame["file"], frame["line"], "large" in sample
            ours[place] += sample["bytes"]
    for (function, type_name, marker, large), theirs in zip(sites, program.process.stdout.read().split(), strict=True):
        assert ours[function, type_name, "Managed.cs", line_of(marker), large] == pytest.approx(int(theirs), rel=0.15)


def test_the_c_sharp_compiler_is_traced_and_its_methods_are_named():
    start, *rest = compiler("out.dll")
    dump(start, "DOTNET_GCgen0size=100000", *rest)
    assert the(events("process_start"))["title"] == "csc.dll"
    functions = {frame["function"] for sample in events("allocation_sample") for frame in sample["stack"]}
    assert "Microsoft.CodeAnalysis.CSharp.CommandLine.Program.Main" in functions
    assert not [function for function in functions if "+0x" in function]
    assert events("pause_end") and Path("out.dll").exists()


def test_settings_come_from_the_environment_before_the_configuration():
    shutil.copytree(assembly().parent, "my app")
    properties = {"System.GC.HeapHardLimit": 200 * MB, "System.GC.Concurrent": False, "System.GC.Gen0Size": 8 * MB}
    config = {"runtimeOptions": {**CONFIG["runtimeOptions"], "configProperties": properties}}
    Path("my app/Managed.runtimeconfig.json").write_text(json.dumps(config, indent=2), newline="\r\n")
    dump(*host(10, "GCgen0size=0x400000"), "my app/Managed.dll", "churn", 4)
    process = the(events("process_start"))
    assert process["heap_max_bytes"] == oracle()["limit_bytes"] == 200 * MB
    assert {setting["name"]: setting["number"] for setting in process["settings"]} == {
        "gcConcurrent": 0, "GCHeapHardLimit": 200 * MB, "GCgen0size": 4 * MB}


@pytest.mark.parametrize("version, caught", [(8, False), (10, False), (10, True)])
def test_running_out_of_memory_is_fatal_unless_it_is_caught(version, caught):
    command = managed("out-of-memory", *["control"] * caught, version=version, settings=["GCHeapHardLimit=2000000"])
    dump(*command, status=0 if caught else -signal.SIGABRT)
    failures = events("out_of_memory")
    assert [failure.get("fatal", 0) for failure in failures] == ([0] if caught else [0, 1])
    assert failures[-1]["thread"] == "culprit"
    assert line_of("the line of out-of-memory") in [frame.get("line") for frame in failures[-1]["stack"]]


def test_a_child_has_its_own_output_and_a_kill_loses_no_collection(start):
    program = traced_service(start)
    program.tell("spawn")
    program.tell("young 7")
    os.kill(program.service_pid, signal.SIGKILL)
    assert program.finish() == -signal.SIGKILL
    summaries = {each["pid"]: each for each in records("summary", "summary")}
    assert len(summaries) == 2 and summaries[program.service_pid]["pauses"]["count"] == 7


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL])
def test_a_program_starts_collects_and_exits_without_gctap(start, fault):
    """More collections than a ring or a socket holds."""
    script = 'read line; "$@"; echo "status $?"'
    shell = start(GCTAP, "run", "-t", "summary", "-o", "out", "--format", "json", "--", "sh", "-c", script, "-",
                  *managed("serve"))
    until(lambda: len(children(shell.pid)) == 2 and run("pgrep", "-P", shell.pid, "-x", "sh", status=None).stdout)
    tracer = shell.tracing_child()
    os.kill(tracer, fault)
    shell.tell("go", answered=False)
    shell.ready().tell("young 5000")
    shell.tell("exit 3", answered=False)
    assert shell.process.stdout.readline() == "status 3\n"
    assert shell.finish() == 0
    if fault == signal.SIGSTOP:
        assert summary()["pauses"]["count"] > 1000 and summary()["events_lost"] > 0


@pytest.mark.parametrize("setting", ["EnableDiagnostics=0", "EnableDiagnostics_Profiler=0"])
def test_a_runtime_without_diagnostics_runs_untraced(start, setting):
    *variables, dotnet = host(10, setting)
    said = run(*variables, GCTAP, "run", "--", dotnet, assembly(), "work", 1).stderr
    assert f"not traced while DOTNET_{setting.replace('=', ' is ')}" in said and "found no runtime" in said
    program = service(start, settings=[setting])
    assert f"DOTNET_{setting}" in gctap("attach", "--duration", "1s", program.pid, status=1).stderr
    program.tell("gc")


def test_the_users_own_list_of_profilers_is_kept():
    theirs = "/nowhere/other.so={11111111-2222-3333-4444-555555555555}"
    variables = {**os.environ, "CORECLR_ENABLE_NOTIFICATION_PROFILERS": "1", "CORECLR_NOTIFICATION_PROFILERS": theirs}
    command = GCTAP, "run", "-t", "summary", "-o", "out", "--format", "json", "--"
    listed = gctap("run", "--", *command, "printenv", "CORECLR_NOTIFICATION_PROFILERS", env=variables).stdout
    assert re.fullmatch(re.escape(theirs) + r";[^;]*/dotnet\.so=\{[-\w]+\};\n", listed)
    run(*command, *managed("work", 1), env=variables)
    assert summary()["runtime"] == ".NET"


@pytest.mark.parametrize("version", [8, 10])
def test_a_list_of_profilers_for_64_bits_does_not_hide_the_probe(version):
    theirs = "/no/such.so={11111111-2222-3333-4444-555555555555};"
    variables = dict(os.environ, CORECLR_ENABLE_NOTIFICATION_PROFILERS="1", CORECLR_NOTIFICATION_PROFILERS_64=theirs)
    assert gctap("run", "--", "printenv", "CORECLR_NOTIFICATION_PROFILERS_64", env=variables).stdout.startswith(theirs)
    trace("summary", managed("work", 1, version=version), env=variables)
    assert summary()["runtime"] == ".NET"


@pytest.mark.parametrize("version, collector", [(8, "workstation"), (10, "server")])
def test_attach_counts_from_then_on_and_can_come_again(start, version, collector, tmp_path):
    (tmp_path / "its tmp").mkdir()
    program = service(start, "env", "TMPDIR=its tmp", version=version, settings=COLLECTORS[collector])
    assert re.search(rf"^ +{program.pid} .*Managed.dll serve $", gctap("attach").stdout, re.M)
    program.tell("allocate 20")
    for by in signal.SIGINT, signal.SIGKILL, signal.SIGINT:
        shutil.rmtree("out", ignore_errors=True)
        program.tell("report")
        before = oracle()
        attached = attach(start, program.pid)
        program.tell("allocate 20")
        program.tell("young 2")
        program.tell("gc")
        program.tell("report")
        detach(attached, by)
        if by == signal.SIGINT:
            assert summary()["pauses"]["count"] == oracle()["counts"][0] - before["counts"][0] > 2
            assert summary()["collector"] == ("Server GC" if before["server"] else "Workstation GC")
            until(lambda: holds_nothing_of_ours(program.pid), "the probe to let its ring go")
    assert program.finish() == 0 and program.stderr() == ""


def test_an_attached_program_exits_while_gctap_is_stopped(start):
    program = service(start)
    attached = attach(start, program.pid)
    attached.process.send_signal(signal.SIGSTOP)
    program.tell("young 1500")
    assert program.finish() == 0
    attached.process.send_signal(signal.SIGCONT)
    assert attached.process.wait(60) == 0 and summary()["pauses"]["count"] == 1500


def test_attach_reaches_a_program_in_other_namespaces(start):
    contained = [tool("unshare"), "--map-root-user", "--mount", "--pid", "--net", "--fork", "--mount-proc"]
    if run(*contained, "true", status=None).returncode != 0:
        pytest.skip("this machine allows no namespaces")
    # It has a /tmp of its own, and cannot see the probe.
    hide = f'mount -t tmpfs none {BUILD}/lib && mount -t tmpfs none /tmp && exec "$@"'
    program = start(*contained, "sh", "-c", hide, "-", *managed("serve"), cwd="/").ready()
    pid = the(children(program.pid))
    attached = attach(start, pid)
    program.tell("gc")
    detach(attached)
    assert (summary()["pid"], summary()["pauses"]["count"]) == (pid, 1)
    assert not [name for name in os.listdir(f"/proc/{pid}/root/tmp") if "gctap" in name]
