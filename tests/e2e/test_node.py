"""Node, against V8's own --trace-gc-nvp."""
import collections
import json
import os
import shutil
from pathlib import Path

import pytest

from harness import GCTAP, other_version, records, run, summary, trace
from runtimes import (FREQUENT_SAMPLES, WORKLOADS, assert_durations_match, await_gc_threads, between_markers,
                      campaign, cpu_ms, program, text_reports, v8_log, versions)

CHURN = WORKLOADS / "churn.js"
KINDS = {"s": "young", "ms": "full", "mc": "full"}


@pytest.fixture(params=versions("node", "node24", "node26"))
def node(request):
    return program(request.param, "node")


def allocated_bytes():
    return sum(each["allocated_bytes"] for each in records("allocctx", "allocator"))


def bytes_of_churn(node, rounds):
    """The size of a heap that is too large to need a collection. Node 24's log can count a semi-space twice."""
    script = f"require({json.dumps(str(CHURN))})({rounds}); console.log(process.memoryUsage().heapUsed)"
    return int(run(node, "--trace-gc", "--min-semi-space-size=512", "--max-semi-space-size=512", "-e", script).stdout)


def test_pauses_match_the_log(node):
    Path("waited.js").write_text("""const fs = require('fs');
        process.on('exit', () => fs.writeFileSync('schedstat', fs.readFileSync('/proc/self/schedstat')));""")
    done = trace("summary,verbose,allocctx", [node, "--expose-gc", "--trace-gc-nvp", "--max-semi-space-size=8",
                                              "--require", "./waited.js", CHURN, 1_000_000])
    log = v8_log(done.stdout, "main")[:-1]
    pauses = between_markers(records("verbose", "pause"), "forced")
    assert [pause["kind"] for pause in pauses] == [KINDS[line["gc"]] for line in log]
    assert {pause["kind"] for pause in pauses} == {"young", "full"}
    waited_ms = int(Path("schedstat").read_text().split()[1]) / 1e6
    durations = [pause["duration_ms"] for pause in pauses]
    assert_durations_match(durations, [float(line["pause"]) for line in log], waited_ms)
    for pause, line in zip(pauses, log):
        assert sum(space["after_bytes"] for space in pause["spaces"]) == pytest.approx(
            int(line.get("total_size_after") or line["end_object_size"]), rel=0.1)

    assert allocated_bytes() == pytest.approx(bytes_of_churn(node, 1_000_000), rel=0.05)
    assert summary()["version"] == run(node, "-p", "process.versions.node").stdout.strip()
    assert summary()["events_lost"] == 0
    # V8 does not say how many collections came before the probe, so no number may be given.
    assert "unobserved_cycles" not in summary()


def test_workers_share_one_output(node):
    done = trace("summary,verbose,allocctx", [node, "--expose-gc", "--max-semi-space-size=2", CHURN, 500_000, 2])
    assert done.stdout.count("end worker") == 2
    pauses = records("verbose", "pause")
    assert len({pause["cycle"] for pause in pauses}) == len(pauses) == summary()["pauses"]["count"]
    assert sum(pause.get("cause") == "forced" for pause in pauses) == 6
    allocated = collections.Counter()
    for record in records("allocctx", "allocator"):
        allocated[record["thread"]] += record["allocated_bytes"]
    assert set(allocated) == {"main", "worker 1", "worker 2"}
    assert [allocated["worker 1"], allocated["worker 2"]] == pytest.approx([bytes_of_churn(node, 500_000)] * 2, rel=0.1)


def test_a_workers_pauses_match_the_log(node):
    Path("main.js").write_text(f"new (require('worker_threads').Worker)({json.dumps(str(CHURN))}, {{workerData: 5e5}})")
    done = trace("verbose", [node, "--expose-gc", "--trace-gc-nvp", "--no-allocation-site-pretenuring", "main.js"])
    log = v8_log(done.stdout, "worker")[:-1]
    assert len(between_markers(records("verbose", "pause"), "forced")) == len(log) > 5


def test_each_tracer_prints_figures_or_its_reason(node):
    texts = text_reports([node, "--expose-gc", CHURN, 100_000])
    assert "card_cleaning is unavailable: V8" in texts["cardcleaning"]
    assert "GCEND old_space regionCount" in texts["allocctx"]
    assert "<nursery " in texts["verbose"] and "<loa " in texts["verbose"]
    assert " regions " not in texts["numa"]
    assert "does not tell where its heap lies" in texts["numa"]


def test_gc_time_is_the_cpu_time_of_collections(node):
    Path("busy.js").write_text("""
        const spent = (work) => { const at = process.cpuUsage(); work(); const {user, system} = process.cpuUsage(at);
                                  return (user + system) / 1000; };
        const kept = Array.from({length: 3e5}, (_, number) => ({number}));
        gc();
        const collecting = spent(() => { for (let count = 0; count < 20; count++) gc(); });
        const computing = spent(() => { require('crypto').pbkdf2Sync('a', 'b', 3e5, 32, 'sha256'); });
        gc();
        console.log(collecting, computing, kept.length);""")
    done = trace("mmu", [node, "--expose-gc", "busy.js"], *FREQUENT_SAMPLES)
    collecting, computing, _ = map(float, done.stdout.split())
    cycles = records("mmu", "cycle")
    assert cpu_ms("gcu_percent", cycles[-21:-1]) == pytest.approx(collecting, rel=0.15)
    assert cpu_ms("mu_percent", cycles[-1:]) == pytest.approx(computing, rel=0.15, abs=10)


def test_process_exit_keeps_its_status_and_the_last_figures(node):
    trace("allocctx", [node, "-e", "global.kept = new Array(5e6).fill(1.5); process.exit(7)"], status=7)
    assert allocated_bytes() > 5e6 * 8
    assert "exit" in {context["at"] for context in records("allocctx", "context")}


@pytest.mark.parametrize("ending, status", [("process.exit(7)", 7), ("process.kill(process.pid, 9)", -9)])
def test_a_worker_counts_once_however_the_process_ends(ending, status):
    script = f"""new (require('worker_threads').Worker)('global.kept = new Array(5e6)', {{eval: true}})
                 .on('exit', () => {ending})"""
    trace("allocctx", [program("system", "node"), "-e", script], status=status)
    worker = [each["allocated_bytes"] for each in records("allocctx", "allocator") if each["thread"] == "worker 1"]
    assert 5e6 * 8 < sum(worker) < 1.5 * 5e6 * 8
    assert sum(each.get("ended", False) for each in records("allocctx", "allocator")) <= 1


def test_the_program_sees_its_own_options_and_modules(node):
    Path("own.js").write_text("global.own = 'loaded'")
    command = [node, "-p", "[own, Object.keys(require.cache), process.execArgv.length, process.title].join()"]
    env = {**os.environ, "NODE_OPTIONS": "--require ./own.js --title=mine"}
    assert trace("summary", command, env=env).stdout == run(*command, env=env).stdout
    assert summary()["runtime"] == "Node"


def test_a_script_may_set_its_own_options_and_a_child_may_be_restricted(node):
    Path("parent.js").write_text("""
        const flag = ['--permission', '--experimental-permission', '--no-addons']
            .find((each) => process.allowedNodeEnvironmentFlags.has(each));
        for (const flags of [[], [flag]]) require('child_process').execFileSync(
            process.execPath, [...flags, '-p', 'process.env.NODE_OPTIONS'], {stdio: ['ignore', 'inherit', 'ignore']});
        """)
    done = trace("summary", ["sh", "-c", f"NODE_OPTIONS=--title=mine {node} parent.js"])
    plain, restricted = done.stdout.splitlines()
    assert plain == restricted == "--title=mine"
    assert sorted("pauses" in each for each in records("summary", "summary")) == [False, True, True]


def test_a_gate_does_not_pass_a_node_that_may_load_no_addon(node):
    gate = "budget", ["sh", "-c", f"{node} -e 0; {node} --no-addons -e 0"], "-s", "budget.max_pause=1h"
    trace(*gate, status=1)
    assert "no addon" in str(records("budget"))
    trace(*gate, "-s", "budget.unavailable=pass")


def test_a_worker_that_runs_out_of_memory_is_reported_and_no_other(node):
    Path("main.js").write_text("""
        const work = `const kept = []; (function more() {
            if (kept.push(new Array(10000).fill(0)) < ${process.argv[2]}) setImmediate(more); })()`;
        const limits = {resourceLimits: {maxOldGenerationSizeMb: 32, maxYoungGenerationSizeMb: 3}};
        new (require('worker_threads').Worker)(work, {eval: true, ...limits})
            .on('error', () => console.log('died'));""")
    for arrays, status in (100, 0), (10_000, 1):
        done = trace("budget", [node, "main.js", arrays], "-s", "budget.findings=out-of-memory", status=status)
        assert done.stdout == "died\n" * status


def test_a_workers_full_heap_is_not_judged_by_the_main_threads_limit(node):
    Path("main.js").write_text("""
        const work = "const kept = []; (function more() { kept.push(new Array(1e4).fill(0)); setImmediate(more); })()";
        const limits = {resourceLimits: {maxOldGenerationSizeMb: 32, maxYoungGenerationSizeMb: 3}};
        new (require('worker_threads').Worker)(work, {eval: true, ...limits}).on('error', () => {});""")
    trace("doctor", [node, "main.js"])
    finding = records("doctor", "finding")[0]
    assert (finding["finding"], finding["thread"]) == ("out-of-memory", "worker 1")
    assert "maxOldGenerationSizeMb" in finding["advice"] and "too large" not in finding["evidence"]
    assert "limit_bytes" not in finding["figures"] and "remedy" not in finding


def test_it_takes_little_more_address_space_than_its_ring(node):
    # Each arena of malloc reserves 64 MB, and how many there are depends on timing.
    script = "console.log(require('fs').readFileSync('/proc/self/status', 'utf8').match(/VmSize:\\s*(\\d+)/)[1])"
    command = ["env", "MALLOC_ARENA_MAX=1", node, "-e", script]
    assert 4096 < int(trace("summary", command).stdout) - int(run(*command).stdout) < 8192
    assert summary()["runtime"] == "Node"


def test_its_helpers_count_as_gc_threads(node, start):
    await_gc_threads(start, 3, [node, "--v8-pool-size=3", "--expose-gc", "-e", "setInterval(gc, 50)"])


def test_a_node_that_may_not_load_the_probe_runs_untraced(node):
    flags = [flag for flag in ("--no-addons", "--permission", "--experimental-permission")
             if run(node, flag, "-e", "0", status=None).returncode == 0]
    assert flags
    for flag in flags:
        assert trace("summary", ["sh", "-c", f"{node} {flag} -p 6*7"]).stdout == "42\n"
    assert ["pauses" in each for each in records("summary", "summary")] == [False] * len(flags)
    shutil.rmtree("out")
    trace("summary", [node, "-e", "0", "--", "--permission-mode"])
    assert "pauses" in summary()


@other_version
def test_it_is_found_behind_npm():
    npm = program("node24", "npm")
    Path("package.json").write_text(json.dumps({"type": "module", "scripts": {"start": "node -p process.pid"}}))
    env = {**os.environ, "PATH": f"{npm.parent}:{os.environ['PATH']}", "npm_config_update_notifier": "false",
           "npm_config_cache": str(Path("cache").resolve())}
    done = trace("summary", [npm, "--silent", "--offline", "start"], env=env)
    assert int(done.stdout) in {record["pid"] for record in records("summary", "summary")}


def test_an_install_under_an_odd_path_traces_all_runtimes():
    prefix = Path('my "tools": $HOME\\').resolve()
    for part in "bin", "lib/gctap", "share":
        shutil.copytree(GCTAP.parents[1] / part, prefix / part, symlinks=True)
    script = f"{program('system', 'node')} -e 0; {program('system', 'python3')} -c 0"
    done = run(prefix / "bin/gctap", "run", "-t", "summary", "-o", "out", "--format", "json", "--", "sh", "-c", script,
               env={**os.environ, "XDG_CACHE_HOME": str(Path("cache").resolve())})
    assert sorted(record["runtime"] for record in records("summary", "summary")) == ["CPython", "Node"]
    assert "ld.so" not in done.stderr


def test_a_cluster_has_one_output_for_each_process():
    campaign([program("system", "node"), WORKLOADS / "cluster.js"])


@pytest.mark.parametrize("child", [
    "require('child_process').execFileSync(process.execPath, ['-p', '6*7'], {stdio: ['ignore', 'inherit', 'ignore']})",
    "new (require('worker_threads').Worker)('console.log(6 * 7)', {eval: true})"], ids=["process", "worker"])
def test_a_node_that_cannot_read_the_probe_starts(node, child):
    for part in "bin", "lib/gctap", "share":
        shutil.copytree(GCTAP.parents[1] / part, Path("prefix") / part, symlinks=True)
    script = "require('fs').renameSync('prefix/lib/gctap/probes', 'gone'); void " + child
    assert run("prefix/bin/gctap", "run", "-t", "summary", "-o", "out", "--", node, "-e", script).stdout == "42\n"


def test_a_worker_with_its_own_flags_is_traced(node):
    script = "new (require('worker_threads').Worker)('new Array(1e6)', {eval: true, execArgv: []})"
    trace("allocctx", [node, "-e", script])
    assert "worker 1" in {each["thread"] for each in records("allocctx", "allocator")}


def test_it_is_named_by_its_command_and_its_script(node):
    trace("summary", [node, "--expose-gc", "-r", "fs", CHURN, 10])
    assert (summary()["command"], summary().get("title")) == ("node", "churn.js")
    shutil.rmtree("out")
    trace("summary", [node, "-e", "0", "secret"])
    assert "title" not in summary()
