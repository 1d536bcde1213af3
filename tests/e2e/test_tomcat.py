"""Debian's Tomcat, started in the ways that its users start it. It listens on 127.0.0.1 alone."""
import http.client
import os
import re
import shlex
import signal
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import GCTAP, ROOT, gctap, jdk, missing, parse_records, records, run, the, until
from jvm_log import assert_pauses_match, logging

HOME = Path("/usr/share/tomcat10")
UNIT = Path("/lib/systemd/system/tomcat10.service")
TRACED = GCTAP, "run", "-t", "summary", "-o", "out", "--format", "json"
SERVER = """<Server port="-1"><Service name="Catalina"><Connector address="127.0.0.1" port="0" {}/>
<Engine name="Catalina" defaultHost="localhost"><Host name="localhost"/></Engine></Service></Server>"""


def lay_out_base(base, connector_attributes=""):
    for folder in "conf", "logs", "temp":
        (base / folder).mkdir()
    (base / "conf/server.xml").write_text(SERVER.format(connector_attributes))
    (base / "conf/catalina.properties").write_text("common.loader=${catalina.home}/lib/*.jar\n")


@pytest.fixture
def environment():
    if not (HOME / "bin/startup.sh").exists():
        missing("tomcat10-common")
    lay_out_base(Path())
    return {**os.environ, "JAVA_HOME": str(jdk()), "CATALINA_HOME": str(HOME), "CATALINA_BASE": os.getcwd(),
            "CATALINA_OPTS": f"-Xmx64m -Xmn4m -XX:TieredStopAtLevel=1 {shlex.quote(logging())}"}


def await_service(log):
    port = until(lambda: re.search(r"auto-1-(\d+)", log()), "Tomcat to listen")[1]
    with pytest.raises(urllib.error.HTTPError, match="404"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/")


def test_it_is_traced_behind_startup_sh(start, environment):
    Path("logs/catalina.out").touch()
    running = start(*TRACED, "--wait-all", "--", HOME / "bin/startup.sh", env={**environment, "CATALINA_PID": "pid"})
    await_service(Path("logs/catalina.out").read_text)
    pid = int(Path("pid").read_text())
    os.kill(pid, signal.SIGTERM)
    assert running.finish() == 0
    assert_pauses_match(the([each for each in records("summary", "summary") if each["pid"] == pid]))


# The package that has the unit also starts a server when it is installed, so `./dev` does not install it.
@pytest.mark.skipif(not UNIT.exists(), reason="the package tomcat10 is not installed")
def test_it_is_traced_behind_the_command_of_its_systemd_unit(start, environment):
    command = shlex.split(re.search(r"^ExecStart=(.*)", UNIT.read_text(), re.MULTILINE)[1])
    running = start(*TRACED, "--", *command, env=environment)
    await_service(running.stderr)
    pid = int(run("pgrep", "-P", running.pid, "java").stdout)
    running.process.terminate()
    assert running.finish() == 143
    assert_pauses_match(the([each for each in records("summary", "summary") if each["pid"] == pid]))


def test_one_attach_names_the_line_that_leaks_and_the_line_that_makes_big_buffers(start, environment):
    servlet = ROOT / "tests/workloads/tomcat/ShopServlet.java"
    run(jdk() / "bin/javac", "-cp", HOME / "lib/servlet-api.jar", "-d", "webapps/ROOT/WEB-INF/classes", servlet)
    tomcat = start(HOME / "bin/catalina.sh", "run", env={**environment, "CATALINA_OPTS": "-XX:+UseG1GC -Xmx256m"})
    port = until(lambda: re.search(r"auto-1-(\d+)", tomcat.stderr()), "Tomcat to listen")[1]
    attached = start(GCTAP, "attach", "-t", "doctor", "--record", "shop.gctap", tomcat.pid)
    until(lambda: "attached to" in attached.stderr())

    def request_pages(_):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        for _ in range(2000):
            connection.request("GET", "/")
            assert len(connection.getresponse().read()) == 100

    with ThreadPoolExecutor(4) as clients:
        list(clients.map(request_pages, range(4)))
    attached.process.send_signal(signal.SIGINT)
    findings = dict(re.findall(r"^  \d\. ([\w-]+)(.*?)Try:", attached.process.stdout.read(), re.MULTILINE | re.DOTALL))
    for number, line in enumerate(servlet.read_text().splitlines(), 1):
        for finding in re.findall(r"the line of (.*)", line):
            assert f"(ShopServlet.java:{number})" in findings[finding]
    assert '-exec-*"' in findings["large-objects"]

    # The cache is a two-hundredth of all that was allocated, and must still get its share of the samples.
    sites = parse_records(gctap("replay", "-t", "sites", "--format", "json", "shop.gctap").stdout, "site")
    cache = next(site for site in sites if site["profile"] == "live")
    assert cache["class"] == "char[]" and cache["error_bytes"] < cache["bytes"] / 5
    assert cache["bytes"] == pytest.approx(8000 * 16016, abs=5 * cache["error_bytes"])
