"""Real services under steady load: their parts add up to the kernel's figure, little is `other`, and nothing is found.

A JVM's parts are also set beside Native Memory Tracking's. That counts what is committed, so the oracle is its
count of malloc, and the resident pages in each of its address ranges.
"""
import contextlib
import http.client
import json
import os
import re
import signal
import socket
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import dotnet
from harness import GCTAP, ROOT, RUNTIMES, Running, jdk, records, run, until
from test_memory import kernel_bytes, parts_of
from test_tomcat import HOME, lay_out_base

SECONDS = 25
PAGE = os.sysconf("SC_PAGESIZE")
TRACKED = "-XX:+UseG1GC", "-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch", "-XX:NativeMemoryTracking=detail"
CATEGORIES = {("heap", "heap-free"): ["Java Heap"], ("code",): ["Code"],
              ("classes",): ["Class", "Metaspace", "Symbol", "Shared class space"], ("collector",): ["GC", "GCCardSet"]}


def tomcat(port):
    lay_out_base(Path(), 'maxKeepAliveRequests="-1"')
    server = Path("conf/server.xml")
    server.write_text(server.read_text().replace('port="0"', f'port="{port}"'))
    run(jdk() / "bin/javac", "-cp", HOME / "lib/servlet-api.jar", "-d", "webapps/ROOT/WEB-INF/classes",
        ROOT / "tests/workloads/tomcat/ShopServlet.java")
    return ["env", f"JAVA_HOME={jdk()}", f"CATALINA_HOME={HOME}", f"CATALINA_BASE={os.getcwd()}",
            f"CATALINA_OPTS={' '.join(TRACKED)}", HOME / "bin/catalina.sh", "run"]


def h2(port):
    return [jdk() / "bin/java", *TRACKED, "-Dh2.bindAddress=127.0.0.1", "-cp", "/usr/share/java/h2.jar",
            "org.h2.tools.Server", "-web", "-webPort", port, "-ifNotExists", "-properties", "null"]


def h2_query(fetch):
    session = re.search(r"jsessionid=(\w+)", fetch("/"))[0]
    fetch(f"/login.do?{session}&driver=org.h2.Driver&url=jdbc:h2:mem:shop&user=sa&password=")
    return f"/query.do?{session}&sql=select+mod(x,50),sum(x)+from+system_range(1,2000)+group+by+1"


def express(port):
    return ["node", "-e", f"""
        const app = require({str(RUNTIMES / "npm/node_modules/express")!r})();
        app.get("/", (request, response) => response.json(Array.from({{length: 200}}, (_, id) => ({{id}}))));
        app.listen({port}, "127.0.0.1");"""]


def gunicorn(port):
    Path("shop.py").write_text("""import json
def application(environment, respond):
    respond("200 OK", [])
    return [json.dumps([{"id": number, "tags": []} for number in range(200)]).encode()]""")
    return ["/usr/bin/python3", "-m", "gunicorn", "--workers=2", "--threads=2", f"--bind=127.0.0.1:{port}", "shop"]


def webrick(port):
    return ["ruby", "-rwebrick", "-rjson", "-e", f"""
        server = WEBrick::HTTPServer.new(BindAddress: "127.0.0.1", Port: {port}, AccessLog: [])
        server.mount_proc("/") {{ |_, response| response.body = (1..200).map {{ |id| {{id: id}} }}.to_json }}
        server.start"""]


def listener(port):
    Path("Shop.cs").write_text(f"""
        var server = new System.Net.HttpListener {{ Prefixes = {{ "http://127.0.0.1:{port}/" }} }};
        for (server.Start(); ; )
            server.GetContext().Response.Close(System.Text.Json.JsonSerializer.SerializeToUtf8Bytes(
                System.Linq.Enumerable.Select(System.Linq.Enumerable.Range(0, 2000), id => new {{ id }})), true);""")
    run(*dotnet.compiler("Shop.dll")[:-1], "Shop.cs")
    Path("Shop.runtimeconfig.json").write_text(json.dumps(dotnet.CONFIG))
    return [*dotnet.host(10), "Shop.dll"]


def load(service, port):
    def fetch(path):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", path)
            answer = connection.getresponse()
            assert answer.status == 200
            return answer.read().decode(errors="replace")

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    until(listens, "the service to listen")
    path, end = h2_query(fetch) if service is h2 else "/?healthy", time.monotonic() + SECONDS
    while time.monotonic() < end:
        fetch(path)
        time.sleep(0.002)


def anonymous_bytes(pid, start, end):
    with open(f"/proc/{pid}/pagemap", "rb") as pages:
        entries = os.pread(pages.fileno(), (end - start) // PAGE * 8, start // PAGE * 8)
    return PAGE * sum(entry >> 61 == 0b100 for entry in memoryview(entries).cast("Q"))


def tracked_shares(pid, parts):
    text = run(jdk() / "bin/jcmd", pid, "VM.native_memory", "detail").stdout
    tracked = Counter()
    for name, size in re.findall(r"^- +([\w ]+) \(reserved.*\n(?: +\(.*\n)*? +\(malloc=(\d+)", text, re.MULTILINE):
        tracked[name] += int(size) << 10
    for start, end, name in re.findall(r"^\[(\w+) - (\w+)\] reserved.*? for (.*?)(?: from)?$", text, re.MULTILINE):
        tracked[name] += anonymous_bytes(pid, int(start, 16), int(end, 16))
    return {ours[0]: sum(parts.get(name, 0) for name in ours) / sum(tracked[name] for name in theirs)
            for ours, theirs in CATEGORIES.items()}


def check_process(service, record):
    parts, is_jvm = parts_of(record), service in (tomcat, h2)
    of_kernel, other = sum(parts.values()) / kernel_bytes(record["pid"]), parts.get("other", 0) / sum(parts.values())
    shares = tracked_shares(record["pid"], parts) if is_jvm else {}
    passed = abs(of_kernel - 1) <= 0.02 and other < (0.1 if is_jvm else 0.2)
    passed = passed and all(abs(share - 1) <= 0.1 for share in shares.values())
    print("ok  " if passed else "FAIL", f"{service.__name__}: {sum(parts.values()) >> 20} MB, {of_kernel:.3f} of the "
          f"kernel's, {other:.1%} other", *(f"; {name} {share:.2f} of tracked" for name, share in shares.items()))
    return passed


def accounts_at_rest():
    """The parts are read only now and then, so this waits for a reading of each process from after the load."""
    def latest():
        return {record["pid"]: record for record in records("memory", "memory")}

    time.sleep(4)
    settled = {pid: record["t_ms"] for pid, record in latest().items()}
    while any(record["read_at_ms"] < settled.get(pid, 0) for pid, record in latest().items()):
        time.sleep(1)
    return latest()


def check(service):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    running = Running([GCTAP, "run", "-t", "memory,doctor", "-s", "memory.interval=1s", "-o", "out", "--format", "json",
                       "--", *service(port)])
    try:
        load(service, port)
        latest = accounts_at_rest()
        passed = all([check_process(service, record) for record in latest.values()])
        running.process.send_signal(signal.SIGTERM)
        running.finish()
    finally:
        running.kill_all()
    findings = records("doctor", "finding")
    for finding in findings:
        print(f"FAIL {service.__name__}: {finding['finding']}: {finding['evidence']}")
    return passed and bool(latest) and not findings


def main(names):
    results = []
    for service in tomcat, h2, express, gunicorn, webrick, listener:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            results.append(check(service) if service.__name__ in names or not names else True)
    return all(results)


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1:]) else 1)
