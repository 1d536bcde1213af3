"""Ruby, against GC.stat, GC.stat_heap and GC.total_time."""
import json
import os
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

from dumped import dump, events
from harness import GCTAP, gctap, parse_records, records, run, summary, the, tool, trace
from runtimes import FREQUENT_SAMPLES, WORKLOADS, campaign, cpu_ms, program, reasons, versions

CHURN = WORKLOADS / "churn.rb"
ALLOCATION, PROGRAM, EXTERNAL_MEMORY = 1, 3, 7


@pytest.fixture(params=versions("ruby", "ruby32", "ruby34", "ruby4"))
def ruby(request):
    return program(request.param, "ruby")


def version_of(ruby):
    return tuple(map(int, run(ruby, "--disable-gems", "-e", "print RUBY_VERSION").stdout.split(".")))


def script(ruby, code):
    return [ruby, "--disable-gems", "-e", code]


@pytest.mark.parametrize("code, status, ran_out", [
    ("'x' * (1 << 60)", 1, True), ("at_exit { puts $!.class }; 'x' * (1 << 60)", 1, True),
    ("begin; 'x' * (1 << 60); rescue NoMemoryError; end", 0, False), ("raise 'other'", 1, False), ("exit 3", 3, False),
    ("throw :nowhere", 1, False), ("Thread.main.kill", 0, False), ("at_exit { Thread.main.kill }; return", 0, False)])
def test_a_no_memory_error_that_ends_the_program_is_running_out(ruby, code, status, ran_out):
    traced, bare = trace("summary", script(ruby, code), status=status), run(*script(ruby, code), status=status)
    assert (traced.stdout, traced.stderr) == (bare.stdout, bare.stderr)
    failure = summary().get("out_of_memory")
    assert (failure and (failure["memory"], failure["fatal"])) == (("native", True) if ran_out else None)


def cycles_of(pauses):
    return [pause for pause in pauses if pause["kind"] in ("minor", "major")]


def test_counts_times_and_sizes_equal_rubys_own(ruby):
    counted = json.loads(trace("summary,verbose,mmu", [ruby, CHURN, 300_000], *FREQUENT_SAMPLES).stdout)
    before, after = counted["before"], counted["after"]
    rise = {key: after[key] - before[key] for key in after}
    pauses = records("verbose", "pause")
    assert summary()["unobserved_cycles"] + len(cycles_of(pauses)) == after["count"]
    assert (summary()["events_lost"], summary()["title"]) == (0, "churn.rb")
    assert summary()["version"] == ".".join(map(str, version_of(ruby)))

    marked = [pause for pause in pauses if pause["cycle"] > before["count"]]
    kinds = Counter(pause["kind"] for pause in marked)
    assert (kinds["minor"], kinds["major"]) == (rise["minor_gc_count"], rise["major_gc_count"])
    assert kinds["lazy sweep"] > kinds["minor"] > 5 and kinds["incremental mark"] > 0
    # Ruby counts CPU time, so the clock can add the time for which the kernel kept the process waiting.
    paused = sum(pause["duration_ms"] for pause in marked)
    assert 0.9 * rise["time_ms"] <= paused <= 1.1 * rise["time_ms"] + rise["waited_ms"]
    cycles = [cycle for cycle in records("mmu", "cycle") if cycle["cycle"] > before["count"]]
    assert cpu_ms("gcu_percent", cycles) == pytest.approx(rise["time_ms"], rel=0.1)

    assert marked[-1]["cause"] == "GC.start"
    assert marked[-1]["heap_total_bytes"] == after["heap_allocated_pages"] * counted["page_bytes"]
    # From 3.2 slots have several sizes, and Ruby does not say how many of each it marked.
    survivors = 40 * after["heap_marked_slots"] if version_of(ruby) < (3, 2) else None
    assert marked[-1].get("heap_after_bytes") == survivors


def test_the_program_runs_between_the_steps_of_a_cycle(ruby):
    """Samples of CPU time inside a lazy sweep must not take the whole cycle for a pause."""
    done = trace("mmu", script(ruby, """
        GC.disable
        kept = Array.new(200_000) { [[], []].last }
        GC.enable
        GC.start(immediate_sweep: false)
        began = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
        nil until Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) > began + 0.4
        sleep 0.2
        print GC.latest_gc_info(:state)"""), *FREQUENT_SAMPLES)
    assert done.stdout == "sweeping"
    assert cpu_ms("mu_percent", records("mmu", "sample")) >= 0.9 * 400


def test_each_cause_has_its_trigger_and_a_request_has_its_stack(ruby):
    Path("shop.rb").write_text("""def flush = GC.start(full_mark: false)
        flush
        100.times { String.new(capacity: 1 << 20) }
        100_000.times { [] }
        GC.start""")
    dump(ruby, "-W0", "-I", ".", "-rshellwords", "shop.rb", "secret", env={**os.environ, "RUBY_GC_MALLOC_LIMIT": "8m"})
    start, cycles = the(events("process_start")), events("cycle_end")
    assert start["title"] == "shop.rb"
    assert [(each["name"], each["number"]) for each in start["settings"]] == [("RUBY_GC_MALLOC_LIMIT", 8 << 20)]
    assert {("newobj", ALLOCATION), ("malloc", EXTERNAL_MEMORY), ("GC.start", PROGRAM)} <= \
        {(cycle["cause"], cycle["trigger"]) for cycle in cycles}
    first, last = [cycle for cycle in cycles if cycle["cause"] == "GC.start"]
    assert last["kind"] == "major"
    assert [(frame["function"], frame["file"], frame["line"]) for frame in first["requester_stack"][1:]] == \
        [("flush", "shop.rb", 1), ("<main>", "shop.rb", 2)]
    assert first["requester_stack"][0]["function"] == "GC.start" and first["requester_stack"][0]["builtin"]


def test_size_pools_match_its_own_statistics(ruby):
    done = trace("numa,allocctx,cardcleaning", script(ruby, """
        kept = Array.new(20_000) { |number| "x" * (number % 600) }
        GC.start
        pools = GC.respond_to?(:stat_heap) ? GC.stat_heap.values : [GC.stat.merge(slot_size: 40)]
        pools.each { puts "size pool #{_1[:slot_size]}=#{_1[:heap_eden_pages]}" }"""))
    expected = {name: int(pages) for name, pages in re.findall(r"(.*)=(\d+)", done.stdout)}
    contexts, nodes = records("allocctx", "context"), records("numa", "node")
    pages = {each["name"]: each["regions"] for each in contexts if each["at"] == "exit"}
    # Asking for the statistics can add a page.
    assert pages == pytest.approx(expected, abs=1)
    last = [node for node in nodes if node["cycle"] == nodes[-1]["cycle"]]
    assert sum(node["regions"] for node in last) == sum(pages.values())
    assert "no cards" in reasons("cardcleaning")["card_cleaning"] and "Ruby" in reasons("allocctx")["threads"]


def test_a_forking_program_has_one_output_for_each_process_that_collects(ruby):
    campaign(script(ruby, """
        $stdout.sync = true
        GC.start(immediate_sweep: false)
        3.times { fork { 100_000.times { [] }; puts Process.pid } }
        fork { exit!(0) }
        system("true")
        Process.waitall
        puts Process.pid"""))


def test_a_worker_counts_its_own_cycles(ruby):
    done = trace("summary,verbose", script(ruby, """
        Process.wait(fork { before = GC.count; 300_000.times { [] }; print Process.pid, " ", GC.count - before })"""))
    pid, count = map(int, done.stdout.split())
    assert len(cycles_of([each for each in records("verbose", "pause") if each["pid"] == pid])) == count > 0


def test_it_is_found_behind_bundle_exec():
    Path("Gemfile").write_text("")
    Path("main.rb").write_text("GC.start; GC.disable; print GC.count")
    done = trace("summary,verbose", [tool("bundle"), "exec", "ruby", "main.rb"])
    main = the([each for each in records("summary", "summary") if each["title"] == "main.rb"])
    last = max(records("verbose", "pause"), key=lambda pause: pause["time"])
    assert (last["cycle"], last["pid"], main["events_lost"]) == (int(done.stdout), main["pid"], 0)


def test_with_ractors_each_cycle_is_either_seen_or_counted_as_lost(ruby):
    """Ruby 3.1.2 crashes here if the hook stays."""
    done = trace("summary,verbose,allocctx", script(ruby, """
        Warning[:experimental] = false
        finish = ->(ractor) { ractor.respond_to?(:value) ? ractor.value : ractor.take }
        finish.(Ractor.new { 100_000.times { [] } })
        GC.stress = 1
        3.times { finish.(Ractor.new { 1 }) }
        GC.stress = false
        GC.disable
        print GC.count"""))
    seen = len(cycles_of(records("verbose", "pause")))
    assert summary()["unobserved_cycles"] + seen + summary()["events_lost"] == int(done.stdout)
    assert ("Ractor" in reasons("verbose").get("pause_end", "")) == (version_of(ruby) < (4, 0))
    assert ("stopped_ms" in summary()) == (version_of(ruby) >= (4, 0))


def test_the_programs_own_tracing_and_compaction_work_as_they_do_bare(ruby):
    command = script(ruby, """
        require "objspace"
        TracePoint.new(:class) { print "class " }.enable { eval "class Shop; end" }
        GC.start
        ObjectSpace.trace_object_allocations { GC.start; print ObjectSpace.allocation_sourceline(Shop.new), " " }
        GC.compact
        GC.stress = true
        print Array.new(20) { |number| number.to_s }.size""")
    assert trace("summary,doctor,numa,allocctx", command).stdout == run(*command).stdout == "class 5 20"


def test_a_recording_replays_to_the_same_findings_and_pauses():
    trace("doctor,verbose", [program("system", "ruby"), WORKLOADS / "ills.rb", "explicit-gc"], "--record", "run.gctap")
    run(GCTAP, "replay", "-t", "doctor,verbose", "-o", "again", "--format", "json", "run.gctap")
    for plugin, kind in ("doctor", "finding"), ("verbose", "pause"):
        assert records(plugin, kind, "again") == records(plugin, kind) != []


def test_tried_variables_win_over_a_scripts_own():
    note = "File.write('runs', ENV['RUBY_GC_MALLOC_LIMIT'] + ' ', mode: 'a')"
    command = "sh", "-c", 'export RUBY_GC_MALLOC_LIMIT=1m; "$@"', "sh", *script(program("system", "ruby"), note)
    done = gctap("tune", "--format", "json", "--runs", 1, "--try", "RUBY_GC_MALLOC_LIMIT=64m", "--", *command)
    assert the(parse_records(done.stdout, "trial"))["environment"] == {"RUBY_GC_MALLOC_LIMIT": "64m"}
    assert Path("runs").read_text().split() == ["1m", "1m", "64m"]
    done = gctap("tune", "--runs", 1, "--try", "RUBY_GC_MALLOC_LIMIT=64m", "--", sys.executable, "-c", "0")
    assert "it is for Ruby, which the command did not run" in done.stdout
