"""Plants a leak in Tomcat, Express and gunicorn, and checks that `gctap heap` names its holder first.

usage: holders.py [NAME...]
"""
import contextlib
import http.client
import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import GCTAP, ROOT, RUNTIMES, Running, children, gctap, jdk, run, the, until
from heaps import Heap
from test_tomcat import HOME, lay_out_base

EXPRESS = """
const app = require('express')();
const settings = new (require('events'))().setMaxListeners(0);
app.get('/', (request, response) => {
  settings.on('change', function onChange() { response.locals.stale = true; });
  response.send('ok');
});
const server = app.listen(0, '127.0.0.1', () => console.error('port', server.address().port));
"""
WSGI = """
pages = {}

def application(environment, start_response):
    pages[len(pages)] = {"client": environment["REMOTE_PORT"], "body": bytearray(8000)}
    start_response("200 OK", [])
    return [b"ok"]
"""


@contextlib.contextmanager
def serving(command, port_pattern, **variables):
    running = Running(command, env={**os.environ, **variables})
    try:
        yield running, int(until(lambda: re.search(port_pattern, running.stderr()), "the server", timeout=200)[1])
    finally:
        running.kill_all()


def request(port, path, count):
    def some(_):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            for _ in range(max(1, count // 8)):
                connection.request("GET", path)
                with connection.getresponse() as response:
                    assert response.status == 200 and response.read() is not None

    with ThreadPoolExecutor(8) as clients:
        list(clients.map(some, range(min(8, count))))


def tomcat():
    lay_out_base(Path())
    server = Path("conf/server.xml")
    server.write_text(server.read_text().replace("<Engine ", '<Engine backgroundProcessorDelay="1" '))
    run(jdk() / "bin/javac", "-cp", HOME / "lib/servlet-api.jar", "-d", "webapps/ROOT/WEB-INF/classes",
        ROOT / "tests/workloads/tomcat/LeakServlet.java")
    Path("webapps/ROOT/META-INF").mkdir()
    Path("webapps/ROOT/META-INF/context.xml").write_text('<Context reloadable="true"/>')
    return serving([HOME / "bin/catalina.sh", "run"], r"auto-1-(\d+)", JAVA_HOME=str(jdk()), CATALINA_HOME=str(HOME),
                   CATALINA_BASE=os.getcwd(), CATALINA_OPTS="-Xmx256m -XX:TieredStopAtLevel=1")


def first_holder(pid):
    print(gctap("heap", "--keep", "dump", pid).stdout)
    return Heap("dump").top(1)[0]


def sessions():
    with tomcat() as (running, port):
        request(port, "/session", 4000)
        return first_holder(running.pid) == ("StandardManager.sessions", "java.util.concurrent.ConcurrentHashMap", 4000,
                                             "org.apache.catalina.session.StandardSession")


def thread_local():
    with tomcat() as (running, port):
        request(port, "/trail", 4000)
        return first_holder(running.pid) == ("the ThreadLocal LeakServlet.TRAIL", "java.util.ArrayList", 4000, "byte[]")


def loader():
    with tomcat() as (running, port):
        for reloads in 1, 2:
            request(port, "/handler", 1)
            os.utime("webapps/ROOT/WEB-INF/classes/LeakServlet.class", (reloads, reloads))
            until(lambda: running.stderr().count("is completed") == reloads, "the reload")
        name, holder, _, _ = first_holder(running.pid)
        left = the(Heap("dump").loaders)["instances"]
        return "handlers" in name and holder.endswith("WebappClassLoader") and left == 2


def express():
    with serving([GCTAP, "run", "-t", "summary", "--", "node", "-e", EXPRESS], r"port (\d+)",
                 NODE_PATH=str(RUNTIMES / "npm/node_modules")) as (running, port):
        request(port, "/", 4000)
        pid = the([pid for pid in children(running.pid) if pid != running.tracing_child()])
        return first_holder(pid) == ("EventEmitter._events.change", "Array", 4000, "function onChange")


def gunicorn():
    Path("shop.py").write_text(WSGI)
    command = [GCTAP, "run", "-t", "summary", "--", "gunicorn", "--bind", "127.0.0.1:0", "shop"]
    with serving(command, r"Listening at: \S+:(\d+)") as (running, port):
        request(port, "/", 4000)
        worker = re.search(r"worker with pid: (\d+)", running.stderr())[1]
        return first_holder(worker) == ("shop.pages", "dict", 4000, "dict")


def main(*names):
    wrong = []
    for case in sessions, thread_local, loader, express, gunicorn:
        if names and case.__name__ not in names:
            continue
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            print(f"==== {case.__name__}", flush=True)
            wrong += [] if case() else [case.__name__]
    return f"the first holder is wrong in: {', '.join(wrong)}" if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
