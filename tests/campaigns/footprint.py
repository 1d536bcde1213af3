"""Real programs give the same output and status under both shipped configs as untraced, in nearly the same memory.

The peak is the kernel's, of the program's largest process, and the median of three runs. It may be higher by 5% or
10 MB.
"""
import contextlib
import http.client
import os
import re
import signal
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import ROOT, RUNTIMES, SHIPPED, Running, jdk, run, until
from runtimes import program
from test_tomcat import HOME, lay_out_base

# It stands between gctap and the program, so that gctap's own processes are not counted.
MEASURED = "/usr/bin/time", "-f", "%M", "-o", "peak"
COMPILER = RUNTIMES / "npm/node_modules/typescript/lib/typescript.js"
IN_WORKERS = f"""
    const {{Worker, isMainThread, parentPort}} = require('worker_threads');
    function compile() {{
        const source = require('fs').readFileSync({str(COMPILER.with_name('typescript.d.ts'))!r}, 'utf8');
        const ts = require({str(COMPILER)!r});
        const tree = ts.createSourceFile('a.ts', source.repeat(4), ts.ScriptTarget.Latest);
        const text = ts.createPrinter().printFile(tree);
        return require('crypto').hash?.('sha1', text) ?? text.length;
    }}
    if (!isMainThread) parentPort.postMessage(compile());
    else if (process.send) process.send(compile(), () => process.exit(3));
    else new Worker(__filename).on('message', console.log).on('exit', () =>
        require('child_process').fork(__filename).on('message', console.log).on('exit', console.log));"""


def finished(*command):
    def case(prefix):
        Path("workers.js").write_text(IN_WORKERS)
        done = run(*prefix, *MEASURED, *command, status=None, timeout=900)
        # CPython's tests print the time and the load.
        return done.returncode, re.sub(r"(?m)^(\d+:\d\d:\d\d |Total duration|Using random).*\n", "", done.stdout)
    return case


def tomcat(version):
    def fetch(port):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        return {(connection.request("GET", "/?healthy"), connection.getresponse().read())[1] for _ in range(1500)}

    def case(prefix):
        lay_out_base(Path(), 'executor="virtual"')
        configuration = Path("conf/server.xml")
        executor = '<Executor name="virtual" className="org.apache.catalina.core.StandardVirtualThreadExecutor"/>'
        configuration.write_text(configuration.read_text().replace("<Connector", executor + "<Connector"))
        run(jdk() / "bin/javac", "-cp", HOME / "lib/servlet-api.jar", "-d", "webapps/ROOT/WEB-INF/classes",
            ROOT / "tests/workloads/tomcat/ShopServlet.java")
        # The heap's size, and the memory of the optimising compiler, differ between runs by more than gctap adds.
        options = "-Xms256m -Xmx256m -XX:+AlwaysPreTouch -XX:TieredStopAtLevel=1"
        server = Running([*prefix, *MEASURED, HOME / "bin/catalina.sh", "run"],
                         env={**os.environ, "JAVA_HOME": str(jdk(version)), "CATALINA_HOME": str(HOME),
                              "CATALINA_BASE": os.getcwd(), "CATALINA_OPTS": options})
        try:
            port = until(lambda: re.search(r"auto-1-(\d+)", server.stderr()), "Tomcat to listen")[1]
            with ThreadPoolExecutor(4) as clients:
                answers = list(clients.map(fetch, [int(port)] * 4))
            pid = int(run("pgrep", "-s", server.pid, "java").stdout)
            assert "ForkJoinPool" in "".join(each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/comm"))
            os.kill(pid, signal.SIGTERM)
            return server.finish(), (answers, server.process.stdout.read(), "Exception" in server.stderr())
        finally:
            server.kill_all()
    return case


CASES = {
    **{f"TypeScript in a worker and a child, on {version}": finished(program(version, "node"), "workers.js")
       for version in ("system", "node26")},
    "CPython's tests of threads and pools": finished(program("system", "python3"), "-m", "test", "test_threading_local",
                                                     "test_queue", "test_fork1", "test_popen"),
    "pylint in two processes": finished("pylint", "-j", "2", "--score=n", "--persistent=n", "argparse"),
    **{f"Tomcat with virtual threads on JDK {version}": tomcat(version) for version in (21, 25)},
}


def measure(case, prefix):
    results, peaks = [], []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            os.environ["LOGS_DIRECTORY"] = folder
            results.append(case(prefix))
            peaks.append(int(Path("peak").read_text().split()[-1]) / 1024)
    return results, statistics.median(peaks)


def main():
    failures = 0
    for name, case in CASES.items():
        bare, bare_peak = measure(case, ())
        print(f"{name}: status {bare[0][0]}, {bare_peak:.0f} MB untraced")
        for config, prefix in SHIPPED.items():
            traced, peak = measure(case, prefix)
            same, fits = traced == bare, peak - bare_peak <= max(10, bare_peak / 20)
            failures += not (same and fits)
            print(f"    {config}.yaml: {'the same' if same else 'ANOTHER'} output and status, "
                  f"{peak - bare_peak:+.1f} MB{'' if fits else ', WHICH IS TOO MUCH'}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
