"""Runs gctap and real runtimes as a user would, and reads what they wrote."""
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GCTAP_BUILD", ROOT / "build"))
GCTAP = BUILD / "bin/gctap"
RUNTIMES = Path(os.environ.get("GCTAP_RUNTIMES", Path.home() / ".cache/gctap"))
SANITIZED = "GCTAP_SANITIZED" in os.environ
needs_no_sanitizer = pytest.mark.skipif(SANITIZED, reason="the sanitizers need memory and descriptors of their own")
FIVE = "numa,cardcleaning,allocctx,mmu,verbose"
# What stands before a command that is to run under each of the shipped configs.
SHIPPED = {name: (GCTAP, "run", "-c", ROOT / f"config/{name}.yaml", "--") for name in ("default", "production")}
ALL_VERSIONS = bool(os.environ.get("GCTAP_ALL_VERSIONS"))
# Marks a test that needs a version that the distribution lacks. It is deselected unless ALL_VERSIONS is set.
other_version = pytest.mark.other_version


def missing(what):
    """A runtime or tool is not here: that fails in CI, and skips elsewhere."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def tool(name):
    return shutil.which(name) or missing(name)


def system_jdk():
    """The folder and the version of the distribution's JDK, or else of the one on the PATH."""
    javac = shutil.which("/usr/lib/jvm/default-java/bin/javac") or shutil.which("javac")
    if not javac:
        return None, 17
    home = Path(javac).resolve().parents[1]
    return home, int(re.search(r'^JAVA_VERSION="(\d+)', (home / "release").read_text(), re.MULTILINE)[1])


SYSTEM_JDK_HOME, SYSTEM_JDK = system_jdk()
# The versions that this run tests.
JDKS = tuple(sorted({SYSTEM_JDK, 17, 21, 25})) if ALL_VERSIONS else (SYSTEM_JDK,)


def needs_jdk(version):
    """Marks a test of something that only this version has."""
    return pytest.mark.other_version(needed=version != SYSTEM_JDK)


def on_jdks(*cases):
    """Cases of (version, ...) that hold on any JDK. The distribution's stands in for one that this run lacks."""
    return list(dict.fromkeys((version if version in JDKS else SYSTEM_JDK, *rest) for version, *rest in cases))


def jdk(version=None):
    """The folder of a JDK; without a version, the distribution's."""
    if version in (None, SYSTEM_JDK):
        return SYSTEM_JDK_HOME or missing("a JDK")
    assert ALL_VERSIONS, f"a test that uses JDK {version} must be marked with needs_jdk({version})"
    for home in [*Path("/usr/lib/jvm").glob(f"java-{version}-openjdk-*"), RUNTIMES / f"jdk{version}/lib/jvm",
                 RUNTIMES / f"jdk{version}"]:
        if (home / "bin/javac").exists():
            return home
    return missing(f"JDK {version}")


def java(*arguments, version=None, collector="G1", heap="64m"):
    """The command that runs a class of tests/workloads. `collector` may carry further flags."""
    name, *flags = collector.split()
    return [jdk(version) / "bin/java", f"-XX:+Use{name}GC", *flags, f"-Xms{heap}", f"-Xmx{heap}",
            "-cp", BUILD / "workloads", *arguments]


def run(*command, status=0, timeout=240, **options):
    """Runs a command to its end, and checks its exit status unless that is None."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], capture_output=True, encoding="utf-8", errors="replace",
                          timeout=timeout, **options)
    assert status is None or done.returncode == status, f"status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def gctap(*arguments, **options):
    return run(GCTAP, *arguments, **options)


def trace(tracers, command, *flags, **options):
    """Traces a command, with JSON output in ./out for records()."""
    return gctap("run", "-t", tracers, "-o", "out", "--format", "json", *flags, "--", *command, **options)


def parse_records(text, kind=None):
    found = [json.loads(line) for line in text.splitlines(keepends=True) if line.endswith("\n")]
    return [record for record in found if kind in (None, record["type"])]


def records(plugin, kind=None, folder="out"):
    """A plugin's JSON records, of all processes."""
    files = sorted(Path(folder).glob(f"{plugin}-*.jsonl"))
    return [record for file in files for record in parse_records(file.read_text("utf-8"), kind)]


def the(items):
    assert len(items) == 1, items
    return items[0]


def summary(folder="out"):
    return the(records("summary", "summary", folder))


def until(condition, what="the condition", timeout=60):
    """Waits for something that must happen, and returns it."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.01)
    return result


def children(pid):
    found = run("pgrep", "-P", pid, status=None).stdout
    return [int(child) for child in found.split()]


class Running:
    """A background command. If it is, or traces, the Service workload, ready() and tell() talk to that."""

    def __init__(self, command, **options):
        self.errors = tempfile.NamedTemporaryFile()
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.errors, **options}
        self.process = subprocess.Popen([str(word) for word in command], encoding="utf-8", start_new_session=True,
                                        **options)
        self.pid = self.process.pid
        self.service_pid = None

    def stderr(self):
        return Path(self.errors.name).read_text("utf-8", "replace")

    def ready(self):
        line = self.process.stdout.readline()
        assert line.startswith("ready "), line + self.stderr()
        self.service_pid = int(line.split()[1])
        return self

    def tell(self, line, answered=True):
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()
        if answered:
            assert self.process.stdout.readline() == f"ok {line.split()[0]}\n", self.stderr()

    def tracing_child(self):
        return the([pid for pid in children(self.pid) if Path(f"/proc/{pid}/comm").read_text() == "gctap\n"])

    def finish(self, timeout=60):
        """Closes its input, and returns its exit status."""
        if self.process.stdin:
            self.process.stdin.close()
        return self.process.wait(timeout)

    def kill_all(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.process.wait()
