"""`gctap attach`, on JVMs that were started without it."""
import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import (BUILD, FIVE, GCTAP, JDKS, children, gctap, java, jdk, needs_jdk, on_jdks, records, run, summary,
                     the, tool, until)
from jvm_log import logging, pauses_ms

NOBODY = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/"}
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")


def attach(start, pid, *flags, tracers="summary"):
    attached = start(GCTAP, "attach", "-t", tracers, "-o", "out", "--format", "json", *flags, pid)
    until(lambda: "attached to" in attached.stderr() or attached.process.poll() is not None)
    assert "attached to" in attached.stderr()
    return attached


def detach(attached, by=signal.SIGINT):
    attached.process.send_signal(by)
    assert attached.process.wait(60) == (-by if by == signal.SIGKILL else 0)


def holds_nothing_of_ours(pid):
    listed = run("ls", "-l", f"/proc/{pid}/fd", status=None).stdout
    return "memfd:gctap" not in listed + Path(f"/proc/{pid}/maps").read_text()


@pytest.fixture
def public():
    """A folder that any user can read, with the workloads in it."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        shutil.copytree(BUILD / "workloads", Path(folder) / "classes")
        run("chmod", "-R", "a+rX", folder)
        yield Path(folder)


@pytest.mark.parametrize("version, collector", on_jdks((17, "G1"), (21, "Parallel"), (25, "Serial")))
def test_it_counts_from_the_attach_to_the_detach(start, version, collector):
    service = start(*java(logging(), "Service", version=version, collector=collector)).ready()
    service.tell("allocate 100")
    before = len(pauses_ms())
    attached = attach(start, service.pid, tracers=f"summary,{FIVE}")
    service.tell("allocate 200")
    detach(attached)
    assert summary()["pauses"]["count"] == len(pauses_ms()) - before > 0
    assert summary()["unobserved_cycles"] == before
    allocated = sum(r["allocated_bytes"] for r in records("allocctx", "allocator") if r["thread"] == "main")
    assert allocated == pytest.approx(200 << 20, rel=0.02)
    assert service.finish() == 0 and service.process.stdout.read() == ""


@pytest.mark.parametrize("by", [signal.SIGINT, signal.SIGKILL])
def test_detaching_removes_our_log_and_ring(start, by):
    service = start(*java("Service")).ready()
    outputs = run(jdk() / "bin/jcmd", service.pid, "VM.log", "list").stdout
    detach(attach(start, service.pid, tracers=FIVE), by)
    until(lambda: holds_nothing_of_ours(service.pid))
    # The JVM marks an output that has ever been changed, though it has been changed back.
    assert run(jdk() / "bin/jcmd", service.pid, "VM.log", "list").stdout.replace(" (reconfigured)", "") == outputs
    assert not list(Path("/tmp").glob(f".attach_pid{service.pid}"))


@pytest.mark.parametrize("version", JDKS)
def test_a_hundred_attaches_leave_no_growth(start, version):
    steady = "-XX:+AlwaysPreTouch", "-XX:TieredStopAtLevel=1", "-XX:-UseDynamicNumberOfCompilerThreads"
    service = start(*java(*steady, "-XX:-UseDynamicNumberOfGCThreads", "Service", version=version)).ready()
    service.tell("busy")

    def footprint_after(attaches):
        for turn in range(attaches):
            # With allocctx, a detach waits for the probe's last count.
            tracers = FIVE if turn % 10 == 0 else FIVE.replace("allocctx,", "")
            gctap("attach", "-t", tracers, "-o", "out", "--duration", "15ms", service.pid)
        until(lambda: holds_nothing_of_ours(service.pid))
        status = Path(f"/proc/{service.pid}/status").read_text()
        kilobytes = int(re.search(r"RssAnon:\s+(\d+)", status)[1])
        threads = set(os.listdir(f"/proc/{service.pid}/task"))
        links = [os.path.realpath(fd) for fd in Path(f"/proc/{service.pid}/fd").iterdir()]
        # The JVM reads its cgroup's files now and then.
        return threads, len([link for link in links
                             if not link.startswith(("/sys", f"/proc/{service.pid}/fd"))]), kilobytes

    threads, descriptors, kilobytes = footprint_after(10)
    footprint_after(90)
    # A thread that is ending is listed until the kernel has reaped it. No thread may be new.
    until(lambda: footprint_after(0)[0] <= threads)
    after = footprint_after(0)
    assert after[1] == descriptors
    assert after[2] - kilobytes < 1024
    service.tell("gc")


def test_it_ends_when_the_jvm_does(start):
    service = start(*java("-Xrs", "Service")).ready()
    attached = attach(start, service.pid)
    until(lambda: "joined" in gctap("attach", "-t", "summary", "--duration", "1ms", service.pid, status=None).stderr)
    service.tell("gc")
    assert service.finish() == 0 and attached.process.wait(60) == 0
    assert summary()["pauses"]["count"] == 1


def test_without_a_pid_it_lists_jvms(start):
    service = start(*java("Service")).ready()
    assert re.search(rf"^ +{service.pid} .* Service $", gctap("attach").stdout, re.M)


def test_what_is_not_a_jvm_is_refused_and_not_signalled(start):
    sleeper = start("sleep", "600")
    assert "is not a JVM" in gctap("attach", sleeper.pid, status=1).stderr
    assert sleeper.process.poll() is None
    sleeper.kill_all()
    assert "no process" in gctap("attach", sleeper.pid, status=1).stderr
    gctap("attach", "java", status=2)
    gctap("attach", "--duration", "soon", status=2)


@pytest.mark.parametrize("flags", [["-XX:+DisableAttachMechanism"], ["-XX:-UsePerfData", "@flags"]])
def test_a_jvm_that_forbids_attaching_is_named_and_prints_nothing(start, flags):
    Path("flags").write_text("-XX:+DisableAttachMechanism\n")
    service = start(*java(*flags, "Service")).ready()
    assert "-XX:+DisableAttachMechanism" in gctap("attach", service.pid, status=1).stderr
    service.tell("gc")


@needs_jdk(21)
def test_a_jvm_that_forbids_agents_says_which_flag_allows_them(start):
    service = start(*java("-XX:-EnableDynamicAgentLoading", "Service", version=21)).ready()
    assert "EnableDynamicAgentLoading" in gctap("attach", "-t", "summary", service.pid, status=1).stderr


@as_root
def test_missing_rights_are_named(start, public):
    service = start(*java("Service")).ready()
    copy = shutil.copy(GCTAP, public)
    os.chmod(copy, 0o755)
    assert "as that user, or as root" in run(copy, "attach", service.pid, status=1, **NOBODY).stderr


@as_root
def test_root_attaches_to_a_users_jvm(start, public):
    service = start(*java("-cp", public / "classes", "Service"), **NOBODY).ready()
    attached = attach(start, service.pid)
    service.tell("gc")
    detach(attached)
    assert summary()["pauses"]["count"] == 1 and "stopped_ms" in summary()
    assert the(list(Path("out").iterdir())).stat().st_uid == 0


def test_a_jvm_in_other_mount_pid_and_network_namespaces(start, public):
    contained = [tool("unshare"), "--map-root-user", "--mount", "--pid", "--net", "--fork", "--mount-proc"]
    if run(*contained, "true", status=None).returncode != 0:
        pytest.skip("this machine allows no namespaces")
    # It has a /tmp of its own, and cannot see the probe.
    hide = f'cd {public}/classes && mount -t tmpfs none {BUILD}/lib && mount -t tmpfs none /tmp && exec "$@"'
    service = start(*contained, "sh", "-c", hide, "-", *java("-cp", "/proc/self/cwd", "Service")).ready()
    assert service.service_pid == 1
    pid = the(children(service.pid))
    attached = attach(start, pid)
    service.tell("gc")
    detach(attached)
    assert (summary()["pid"], summary()["pauses"]["count"]) == (pid, 1)
    assert not [name for name in os.listdir(f"/proc/{pid}/root/tmp") if "gctap" in name]
