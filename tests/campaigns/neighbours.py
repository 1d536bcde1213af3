"""Runs gctap beside the tools that share its users' processes, each started before it and after it. Both must work.

"Before" is a tool that is there when gctap attaches, or that stands outside `gctap run`. "After" is one that comes into
a traced process. Each case checks the tool's own result, and that gctap has the pauses and the line that allocates.

usage: neighbours.py [NAME...]
"""
import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

from harness import GCTAP, JDKS, RUNTIMES, Running, java, jdk, records, run, the, until
from runtimes import program, versions

TRACERS = "-t", "summary,doctor,sites", "--format", "json", "-o"
RUN = GCTAP, "run", *TRACERS, "out", "--"
LIBRARIES = next(Path("/usr/lib").glob("*/libjemalloc.so.2")).parent
NODES = versions("node", "node24", "node26")
PYTHON = RUNTIMES / "memray/bin/python3"

AGENT = """import java.lang.instrument.*;
public class Agent implements ClassFileTransformer {
    public static void premain(String options, Instrumentation jvm) throws Exception { agentmain(options, jvm); }
    public static void agentmain(String options, Instrumentation jvm) throws Exception {
        jvm.addTransformer(new Agent(), true);
        jvm.retransformClasses(Thread.class, Class.forName("Service"));
    }
    public byte[] transform(ClassLoader loader, String name, Class<?> type, java.security.ProtectionDomain domain,
                            byte[] code) {
        if (type != null) System.err.println("transformed " + name);
        return code;
    }
}"""
JAVASCRIPT = """const kept = [];
function work() { for (let i = 0; i < 40000; i++) kept[i % 2560] = new Array(1022).fill(0); }
"""
PYTHON_WORK = """import gc
def work():
    return [[number] for number in range(200_000)]
kept = work()
gc.collect()
"""


def gctap_saw(runtime, function=None, folder="out"):
    seen = [each for each in records("summary", "summary", folder) if each["runtime"] == runtime]
    assert any(each["pauses"]["count"] > 0 for each in seen) and not any(each["events_lost"] for each in seen), seen
    assert function is None or function in str(records("sites", "site", folder)), f"no sample of {function}"


class Jvm:
    """The Service workload. With the tool `before` gctap, that attaches once the tool has started."""

    def __init__(self, stack, version, order, *flags, prefix=()):
        self.version, self.stack, self.attached = version, stack, None
        command = *prefix, *java(*flags, "Service", version=version, heap="128m")
        self.service = self.start(*(RUN if order == "after" else ()), *command).ready()
        self.pid, self.order = self.service.service_pid, order

    def start(self, *command, **options):
        running = Running(command, **options)
        self.stack.callback(running.kill_all)
        return running

    def jcmd(self, *words):
        return run(jdk(self.version) / "bin/jcmd", self.pid, *words).stdout

    def attach(self, folder):
        attached = self.start(GCTAP, "attach", *TRACERS, folder, self.pid)
        until(lambda: "attached to" in attached.stderr() or "joined" in attached.stderr(), "gctap to attach")
        return attached

    def work(self):
        if self.order == "before" and not self.attached:
            self.attached = self.attach("out")
        self.service.tell("allocate 500")
        self.service.tell("gc")

    def end(self):
        assert self.service.finish() == 0, self.service.stderr()
        assert not self.attached or self.attached.process.wait(60) == 0
        gctap_saw("HotSpot", "Service.allocate")


def flight_recorder(stack, version, order):
    jvm = Jvm(stack, version, order)
    jvm.jcmd("JFR.start", "settings=profile", f"filename={os.getcwd()}/run.jfr")
    jvm.work()
    jvm.end()

    def printed(events):
        return run(jdk(version) / "bin/jfr", "print", "--events", events, "run.jfr").stdout

    assert "Service.allocate" in printed("ObjectAllocationSample")
    assert '"gctap"' not in printed("ThreadSleep,JavaMonitorWait")
    if order == "before":
        pauses = the(records("summary", "summary"))["pauses"]["count"]
        assert printed("GCPhasePause").count("jdk.GCPhasePause ") == pauses


def jcmd(stack, version, order):
    jvm = Jvm(stack, version, order, "-XX:NativeMemoryTracking=summary")
    jvm.jcmd("VM.log", f"output={os.getcwd()}/own.log", "what=gc,jvmti")
    jvm.work()
    for command, expected in (("Thread.print", '"main"'), ("GC.class_histogram", "[B"), ("VM.info", "Heap"),
                              ("VM.native_memory", "Java Heap"), (f"GC.heap_dump {os.getcwd()}/dump", "created")):
        assert expected in jvm.jcmd(*command.split()), command
    jvm.jcmd("VM.log", "rotate")
    jvm.work()
    jvm.end()
    assert "System.gc()" in Path("own.log").read_text()


def debugger(stack, version, order):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    jvm = Jvm(stack, version, order, f"-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address={address}")
    with open("jdb.txt", "w") as output:
        jdb = jvm.start(jdk(version) / "bin/jdb", "-attach", address, stdout=output)

    def ask(command, answer):
        before = Path("jdb.txt").read_text().count(answer)
        jdb.tell(command, answered=False)
        until(lambda: Path("jdb.txt").read_text().count(answer) > before, answer)

    ask("threads", "main")
    jvm.work()
    ask("stop in Service.allocate", "Set breakpoint")
    jvm.service.tell("allocate 100", answered=False)
    until(lambda: "Breakpoint hit" in Path("jdb.txt").read_text(), "the breakpoint")
    ask("where", "Service.obey")
    ask("clear Service.allocate", "Removed")
    jdb.tell("cont", answered=False)
    assert jvm.service.process.stdout.readline() == "ok allocate\n"
    # The JVM must also be able to end after all of its threads have been suspended.
    ask("suspend", "All threads suspended")
    jdb.tell("exit", answered=False)
    jvm.work()
    jvm.end()


def java_agent(stack, version, order):
    Path("Agent.java").write_text(AGENT)
    Path("manifest").write_text("Premain-Class: Agent\nAgent-Class: Agent\nCan-Retransform-Classes: true\n")
    run(jdk(version) / "bin/javac", "Agent.java")
    run(jdk(version) / "bin/jar", "cfm", "agent.jar", "manifest", "Agent.class")
    jvm = Jvm(stack, version, order, *(["-javaagent:agent.jar"] if order == "before" else []))
    jvm.work()
    jvm.jcmd("JVMTI.agent_load", Path("agent.jar").resolve())
    jvm.work()
    jvm.end()
    assert jvm.service.stderr().count("transformed Service") >= (2 if order == "before" else 1)


def second_gctap(stack, version, order):
    jvm = Jvm(stack, version, order)
    jvm.work()
    second = jvm.attach("second")
    jvm.work()
    jvm.service.tell("allocate 2000")
    second.process.send_signal(signal.SIGINT)
    assert second.process.wait(60) == 0
    jvm.work()
    jvm.end()
    gctap_saw("HotSpot", folder="second")


def programs():
    """For each runtime: its name, a command, and the function that allocates."""
    Path("work.js").write_text(JAVASCRIPT + "work()")
    Path("work.py").write_text(PYTHON_WORK)
    return (("HotSpot", java("-Dmb=300", "Churn"), "Churn"), ("Node", [program("system", "node"), "work.js"], "work"),
            ("CPython", [program("system", "python3"), "work.py"], None),
            ("Ruby", [program("system", "ruby"), "-e", "Array.new(200_000) { [] }"], None))


def around(order, tool, command):
    return (*tool, *RUN, *command) if order == "before" else (*RUN, *tool, *command)


def allocator(library, setting, proof):
    def case(_stack, _version, order):
        # A script that comes after gctap keeps what it finds in the variable.
        tool = "sh", "-c", f'LD_PRELOAD="{LIBRARIES / library} $LD_PRELOAD" exec "$@"', "-"
        for runtime, command, function in programs():
            done = run(*around(order, tool, ("env", setting, *command)))
            assert proof in done.stderr, (runtime, done.stderr)
            gctap_saw(runtime, function)
    return case


def heaptrack(_stack, _version, order):
    for runtime, command, function in programs():
        tool = "heaptrack", "-o", f"{os.getcwd()}/{runtime}"
        if order == "after":
            run(*RUN, *tool, *command)
        else:
            # heaptrack follows no child, so its library goes to the program ahead of gctap's, as its script would do.
            library = the(list(Path("/usr/lib").glob("**/libheaptrack_preload.so")))
            ahead = f'DUMP_HEAPTRACK_OUTPUT={runtime}.raw LD_PRELOAD="{library}:$LD_PRELOAD" exec "$@"'
            run(*RUN, "sh", "-c", ahead, "-", *command)
            with open(f"{runtime}.raw") as raw, open(f"{runtime}.txt", "w") as text:
                subprocess.run([library.with_name("libexec") / "heaptrack_interpret"], stdin=raw, stdout=text,
                               stderr=subprocess.DEVNULL, check=True)
        result = the([file for file in Path().glob(f"{runtime}.*") if file.suffix != ".raw"])
        assert int(re.search(r"calls to allocation functions: (\d+)", run("heaptrack_print", result).stdout)[1]) > 1000
        gctap_saw(runtime, function)


def node_profiler(start, stop):
    """With the tool before gctap, sampling is switched on by an edit of the config while the tool's profile runs."""
    def case(stack, version, order):
        Path("profiled.js").write_text(f"""{JAVASCRIPT} {start};
            console.log('ready', process.pid);
            require('readline').createInterface({{input: process.stdin}})
                .on('line', () => {{ work(); console.log('ok work'); }})
                .on('close', async () => {{ gc(); console.log(JSON.stringify(await ({stop}))); work(); }});""")
        plugins = "plugins: [summary, doctor, {name: sites, options: {interval: 1s}}]"
        Path("gctap.yaml").write_text("plugins: [summary]" if order == "before" else plugins)
        running = Running([GCTAP, "run", "-c", "gctap.yaml", "--format", "json", "-o", "out", "--",
                           program(version, "node"), "--expose-gc", "profiled.js"],
                          env={**os.environ, "NODE_PATH": str(RUNTIMES / "npm/node_modules")})
        stack.callback(running.kill_all)
        running.ready()
        Path("gctap.yaml").write_text(plugins)
        until(lambda: running.tell("work") or records("sites", "site"), "samples")
        running.process.stdin.close()
        megabytes = json.loads(running.process.stdout.readline()) / 2 ** 20
        assert running.finish() == 0, running.stderr()
        assert 17 < megabytes < 24, f"the program keeps 20 MB, and its own profile has {megabytes}"
        gctap_saw("Node", "work")
    return case


inspector = node_profiler(
    """const session = new (require('inspector').Session)(); session.connect();
       session.post('HeapProfiler.startSampling', {samplingInterval: 16384});
       const bytes = (node) => node.children.reduce((sum, child) => sum + bytes(child), node.selfSize)""",
    "new Promise((done) => session.post('HeapProfiler.stopSampling', (_, {profile}) => done(bytes(profile.head))))")
datadog_pprof = node_profiler(
    """const {heap, time} = require('@datadog/pprof'); heap.start(16384, 64); time.start({intervalMicros: 10000})""",
    """(() => { const {sample} = heap.profile(); heap.stop(); time.stop();
                return sample.reduce((sum, each) => sum + Number(each.value[1]), 0); })()""")


def tracemalloc(_stack, _version, order):
    report = "print(tracemalloc.take_snapshot().statistics('lineno')[0])"
    start = "import tracemalloc; tracemalloc.is_tracing() or tracemalloc.start()"
    Path("work.py").write_text(f"{start}\n{PYTHON_WORK}{report}")
    for version in versions("python", "python313"):
        command = program(version, "python3"), *(["-X", "tracemalloc"] if order == "before" else []), "work.py"
        assert run(*RUN, *command).stdout == run(*command).stdout
    gctap_saw("CPython")


def memray(_stack, _version, order):
    if order == "before":
        # Its own command starts it before the script, which is as early as it can be.
        Path("work.py").write_text(PYTHON_WORK)
        run(*RUN, PYTHON, "-m", "memray", "run", "--native", "--trace-python-allocators", "-o", "run.bin", "work.py")
    else:
        Path("work.py").write_text(f"import memray\nwith memray.Tracker('run.bin'):\n    exec({PYTHON_WORK!r})")
        run(*RUN, PYTHON, "work.py")
    assert "work" in run(PYTHON, "-m", "memray", "stats", "run.bin").stdout
    gctap_saw("CPython")


CASES = {"flight-recorder": (flight_recorder, JDKS), "jcmd": (jcmd, JDKS), "debugger": (debugger, JDKS),
         "java-agent": (java_agent, JDKS), "gctap": (second_gctap, JDKS),
         "jemalloc": (allocator("libjemalloc.so.2", "MALLOC_CONF=stats_print:true", "jemalloc statistics"), [""]),
         "tcmalloc": (allocator("libtcmalloc_minimal.so.4", "MALLOCSTATS=1", "MALLOC:"), [""]),
         "heaptrack": (heaptrack, [""]), "inspector": (inspector, NODES), "datadog-pprof": (datadog_pprof, NODES),
         "tracemalloc": (tracemalloc, [""]), "memray": (memray, [""])}


def passes(case, version, order):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), contextlib.ExitStack() as stack:
        try:
            case(stack, version, order)
        except Exception:
            traceback.print_exc()
            return False
    return True


def main(names):
    results = []
    for name in names or CASES:
        case, all_versions = CASES[name]
        for version in all_versions:
            for order in "before", "after":
                results.append(passes(case, version, order))
                print(f"{name:16} {version:8} {order:7} {'both work' if results[-1] else 'FAILED'}", flush=True)
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
