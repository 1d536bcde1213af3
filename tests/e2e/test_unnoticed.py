"""Node, CPython, Ruby and plain commands do under the shipped configs what they do untraced."""
import json
import os
import select
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, GCTAP, SHIPPED, records, run, summary, the, trace, until
from runtimes import program, reasons, versions

SANDBOX = BUILD / "workloads/sandbox"
PYTHON = program("system", "python3")


@pytest.fixture(params=versions("node", "node24", "node26"))
def node(request):
    return program(request.param, "node")


def test_node_takes_its_options_from_an_env_file(node):
    Path("settings").write_text("NODE_OPTIONS=--title=from-file --max-http-header-size=1234\n")
    Path("parent.js").write_text("""
        console.log(process.title, require('http').maxHeaderSize, process.env.NODE_OPTIONS);
        if (!process.argv[2]) require('child_process').execFileSync(
            process.execPath, ['--env-file=settings', 'parent.js', 'child'], {stdio: 'inherit'});""")
    for command in [node, "--env-file=settings", "parent.js"], [node, "parent.js"]:
        bare = run(*command).stdout
        assert "from-file 1234" in bare
        assert trace("summary", command).stdout == bare
    assert len(records("summary", "summary")) == 4


def test_node_keeps_the_permissions_of_an_env_file(node):
    flag = "--permission" if "  --permission" in run(node, "--help").stdout else "--experimental-permission"
    Path("settings").write_text(f"NODE_OPTIONS={flag}\n")
    command = node, "--env-file=settings", "-e", "require('fs').writeFileSync('forbidden', '')"
    for prefix in (), SHIPPED["default"]:
        assert "ERR_ACCESS_DENIED" in run(*prefix, *command, status=1).stderr
    assert not Path("forbidden").exists()


def test_a_worker_with_an_environment_of_its_own_is_traced(node):
    script = "new (require('worker_threads').Worker)('global.kept = new Array(5e6)', {eval: true, env: {}})"
    trace("allocctx", [node, "-e", script])
    assert "worker 1" in {each["thread"] for each in records("allocctx", "allocator")}


OWN_PROFILE = """
    const session = new (require('inspector').Session)();
    session.connect();
    const kept = [];
    function before() { for (let i = 0; i < 6400; i++) kept.push(new Array(1022).fill(0)); }
    function during() { for (let i = 0; i < 2560; i++) kept.push(new Array(1022).fill(0)); }
    function after() { for (let i = 0; i < 6400; i++) kept.push(new Array(1022).fill(0)); }
    const names = (node) => [node.callFrame.functionName, ...node.children.flatMap(names)];
    const bytes = (node) => node.children.reduce((sum, child) => sum + bytes(child), node.selfSize);
    before();
    session.post('HeapProfiler.startSampling', {samplingInterval: 4096});
    during();
    session.post('HeapProfiler.stopSampling', (error, {profile}) =>
        console.log(JSON.stringify([names(profile.head), bytes(profile.head)])));
    session.post('HeapProfiler.takeHeapSnapshot');
    session.post('HeapProfiler.disable');
    after();"""


def test_the_programs_own_heap_profile_and_gctaps_are_both_right(node):
    Path("profiled.js").write_text(OWN_PROFILE)
    for done in run(node, "profiled.js"), trace("sites", [node, "profiled.js"]):
        names, size = json.loads(done.stdout)
        assert "during" in names and "before" not in names
        assert size == pytest.approx(20 << 20, rel=0.1)
    sites = [each for each in records("sites", "site") if each["profile"] == "allocated"]
    for name in "before", "after":
        # That is 200 samples, so this is five standard errors.
        assert sum(each["bytes"] for each in sites if f"'{name}'" in str(each)) == pytest.approx(50 << 20, rel=0.36)


@pytest.mark.parametrize("full_first", [False, True])
def test_the_tables_of_a_long_scripts_lines_do_not_run_node_out_of_memory(node, full_first):
    """The table takes 24 MB. The program leaves less than that of its 90 MB."""
    Path("long.js").write_text(f"""
        const kept = [];
        function fill(megabytes) {{ for (let i = 0; i < 128 * megabytes; i++) kept.push(new Array(1022).fill(0)); }}
        const {{runInThisContext}} = require('vm');
        const source = '(() => new Array(1022).fill(0))' + '\\n'.repeat(3e6);
        const make = runInThisContext(Buffer.from(source).toString('latin1'), 'lines.js');
        const ring = [];
        function churn() {{ for (let i = 0; i < 20000; i++) ring[i % 200] = make(); gc(); }}
        for (const step of {'[() => fill(62), churn]' if full_first else '[churn, () => fill(62)]'}) step();
        gc();
        console.log(kept.length);""")
    command = node, "--expose-gc", "--max-old-space-size=90", "--max-semi-space-size=1", "long.js"
    assert trace("sites", command).stdout == run(*command).stdout
    assert "lines.js" in str(records("sites", "site"))


def test_node_and_its_workers_still_run_out_of_memory(node):
    hoard = "const kept = []; (function more() { kept.push(new Array(10000).fill(0)); setImmediate(more); })()"
    Path("worker.js").write_text(f"""
        const limits = {{resourceLimits: {{maxOldGenerationSizeMb: 32, maxYoungGenerationSizeMb: 3}}}};
        new (require('worker_threads').Worker)('{hoard}', {{eval: true, ...limits}})
            .on('error', (error) => console.log(error.code));""")
    for prefix in (), SHIPPED["default"]:
        assert run(*prefix, node, "worker.js").stdout == "ERR_WORKER_OUT_OF_MEMORY\n"
        assert "heap out of memory" in run(*prefix, node, "--max-old-space-size=32", "-e", hoard, status=-6).stderr


@pytest.mark.parametrize("runtime, name, script", [
    ("Node", "node", "for (let i = 0; i < 1e4; i++) global.last = new Array(1000)"),
    ("Ruby", "ruby", "GC.start; Process.wait(fork { GC.start }); exit $?.success?"),
    ("CPython", "python3", "import gc, os; child = os.fork(); gc.collect(); exit(child and os.wait()[1] != 0)")])
def test_a_sandbox_that_kills_finds_nothing_to_kill_for(runtime, name, script):
    command = SANDBOX, program("system", name), "-c" if name == "python3" else "-e", script
    run(*command)
    trace("summary,doctor", command)
    assert [each["runtime"] for each in records("summary", "summary")] == [runtime] * (1 if name == "node" else 2)


@pytest.mark.parametrize("isolated", ["false", "true"])
def test_a_descriptor_that_the_program_closes_is_closed(start, isolated):
    Path("gctap.yaml").write_text(f"plugins: [{{name: summary, isolate: {isolated}}}]")
    (other_end, other), (waited_for, last_word) = os.pipe(), os.pipe()
    script = f"import os; os.write(1, b'all'); [os.close(each) for each in (0, 1, {other})]; os.read({waited_for}, 1)"
    running = start(GCTAP, "run", "-c", "gctap.yaml", "--", PYTHON, "-c", script, pass_fds=(other, waited_for))
    os.close(other)
    for end in running.process.stdout, other_end, running.process.stdin:
        hung_up = select.poll()
        hung_up.register(end, 0)
        assert hung_up.poll(60_000)
    assert (running.process.stdout.read(), running.process.poll()) == ("all", None)
    os.close(last_word)
    assert running.finish() == 0
    assert "CPython" in running.stderr()


def test_an_output_that_names_a_descriptor_keeps_it():
    script = f'"$0" run -c gctap.yaml -- {PYTHON} -c "import os; os.close(1); os.close(3)" 3> >(cat >third) | cat'
    Path("gctap.yaml").write_text("plugins: [{name: summary, output: stdout}, {name: mmu, output: /dev/fd/3}]")
    assert "summary: " in run("bash", "-c", script, GCTAP).stdout
    until(lambda: "MMU" in Path("third").read_text())


def test_reports_do_not_fill_a_stderr_that_nobody_reads(start):
    """The program waits until gctap has reported much more than a pipe holds, and then writes most of one."""
    Path("gctap.yaml").write_text("plugins: [verbose, {name: csv, output: pauses.csv}]")
    script = """if True:
        import gc, os, sys
        for _ in range(1000): gc.collect(0)
        print('ready', os.getpid(), flush=True)
        input()
        os.set_blocking(2, False)
        print(os.write(2, b' ' * 50_000), flush=True)"""
    running = start(GCTAP, "run", "-c", "gctap.yaml", "--", PYTHON, "-c", script, stderr=subprocess.PIPE).ready()
    until(lambda: Path("pauses.csv").exists() and Path("pauses.csv").read_text().count("\n") > 1000)
    running.tell("", answered=False)
    assert running.process.stdout.readline() == "50000\n"
    assert running.process.stderr.read().count("</sys>") >= 1000


@pytest.mark.parametrize("version", versions("python", "python313"))
def test_a_program_with_subinterpreters_does_not_pass_for_healthy(version):
    script = """if True:
        try: import _interpreters as interpreters
        except ImportError: import _xxsubinterpreters as interpreters
        other = interpreters.create()
        interpreters.run_string(other, 'kept = [[number] for number in range(100_000)]')
        interpreters.destroy(other)"""
    trace("summary,doctor,verbose", [program(version, "python3"), "-c", script])
    assert "subinterpreters" in reasons("verbose")["pause_end"]
    assert "stopped_ms" not in summary()
    said = run(*SHIPPED["default"], program(version, "python3"), "-c", script).stderr
    assert "no findings" not in said and "no verdict" in said and "subinterpreters" in the(said.split("doctor: ")[1:])
