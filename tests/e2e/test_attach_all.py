"""`gctap attach --all`, each time on a host of its own."""
import json
import os
import re
import shlex
import signal
import socket
from pathlib import Path

import pytest
import yaml

from cgroups import memory_limit
from dotnet import managed
from harness import BUILD, GCTAP, ROOT, children, gctap, java, jdk, other_version, records, run, the, tool, until
from hosts import (NOBODY, TRACED, Host, contained, logged_pauses, node_service, outer_pid, pid_on_host, python_service,
                   quiet_jvm)

CONTAINER_ID = "0123456789abcdef" * 4
METRICS = "http://127.0.0.1:9747/metrics"
UNIT = ROOT / "packaging/systemd/gctap.service"


@pytest.fixture
def host():
    if os.geteuid() != 0 or run(tool("unshare"), "--pid", "--mount", "--net", "true", status=None).returncode != 0:
        pytest.skip("only root can make a host of its own")
    with Host() as made:
        yield made


def follow_all(host, *flags, prefix=()):
    agent = host.start(*prefix, GCTAP, "attach", "--all", *flags)
    until(lambda: "following" in agent.stderr() or agent.process.poll() is not None)
    assert "following" in agent.stderr()
    return agent


def series(host, name, beside=None):
    """The value and the labels of each process's series."""
    found = {}
    for labels, value in re.findall(rf"^gctap_{name}{{(.*)}} (\S+)$", host.fetch(METRICS, beside), re.MULTILINE):
        labels = dict(re.findall(r'(\w+)="(.*?)"', labels))
        found[labels["pid"]] = float(value), labels
    return found


def running(host, beside=None):
    return {int(pid) for pid, (value, _) in series(host, "process_running", beside).items() if value == 1}


def counts(host):
    return {int(pid): value for pid, (value, _) in series(host, "pause_seconds_count").items()}


def configure(processes):
    Path("etc").mkdir(exist_ok=True)
    Path("etc/new").write_text(json.dumps({"processes": processes, "plugins": ["prometheus"]}))
    Path("etc/new").rename("etc/host.yaml")


def was_touched(service):
    """A JVM starts this thread for the first tool that asks it anything."""
    return "Attach Listener" in run("ps", "-L", "-o", "comm", "-p", outer_pid(service)).stdout


def test_with_the_units_rights_one_port_has_each_process_and_keeps_the_dead(host):
    capabilities = the(re.findall(r"^CapabilityBoundingSet=(.*)", UNIT.read_text(), re.MULTILINE))
    assert "ExecStart=/usr/bin/gctap attach --all\n" in UNIT.read_text()
    agent = follow_all(host, prefix=("setpriv", "--no-new-privs", "--bounding-set",
                                     "-all," + capabilities.lower().replace("cap_", "+").replace(" ", ",")))
    with (memory_limit(1 << 30, suffix=".service") as unit,
          memory_limit(1 << 30, suffix=f"-{CONTAINER_ID}.scope") as pod):
        services = {"unit.log": host.start(*unit, *quiet_jvm("unit.log")),
                    "pod/gc.log": host.start(*pod, *contained("pod"), *quiet_jvm("gc.log", "-cp", "classes")),
                    "node.log": host.start(*TRACED, *node_service("node.log")),
                    "python.log": host.start(*TRACED, *python_service("python.log")),
                    "traced.log": host.start(*TRACED, *quiet_jvm("traced.log"))}
        try:
            pids = {log: service.ready().service_pid for log, service in services.items()}
            in_pod = outer_pid(services["pod/gc.log"])
            pids["pod/gc.log"] = pid_on_host(in_pod)
            before = {log: logged_pauses(log) for log in services}
            until(lambda: running(host) == set(pids.values()), "every process to be followed")
            assert not [name for name in os.listdir(f"/proc/{in_pod}/root/tmp") if "gctap" in name]
            assert not host.path(f"/tmp/.java_pid{pids['traced.log']}").exists()
            for service in services.values():
                service.tell("allocate 20")
            os.kill(in_pod, signal.SIGKILL)
        finally:
            for service in services.values():
                service.finish()
    until(lambda: not running(host), "every process to have ended")
    assert counts(host) == {pids[log]: logged_pauses(log) - before[log] for log in services}
    assert min(counts(host).values()) > 2
    labels = {int(pid): labels for pid, (_, labels) in series(host, "pause_seconds_count").items()}
    assert labels[pids["pod/gc.log"]]["container"] == CONTAINER_ID
    # If the tests themselves run in a container, so does that unit.
    ours = labels[pids["node.log"]].get("container")
    assert labels[pids["unit.log"]]["container" if ours else "unit"] == (ours or unit[-1].parent.name)
    run(tool("promtool"), "check", "metrics", input=host.fetch(METRICS))
    os.kill(outer_pid(agent), signal.SIGTERM)
    assert agent.finish() == 0 and "not followed" not in agent.stderr()


def test_only_what_is_selected_is_touched_and_an_edit_takes_effect(host):
    configure({"include": [{"title": "Serv*", "user": "root"}, {"title": "*.py"}],
               "exclude": {"cgroup": "*-not.scope"}})
    with memory_limit(1 << 30, suffix="-not.scope") as excluded:
        others = {"cgroup": host.start(*excluded, *quiet_jvm("a.log")),
                  "user": host.start(*contained("pod"), *quiet_jvm("gc.log", "-cp", "classes")),
                  "opted out": host.start("env", "GCTAP_ATTACH=0", *quiet_jvm("b.log")),
                  "no agents": host.start(*quiet_jvm("c.log", "-XX:-EnableDynamicAgentLoading"))}
        try:
            host.start("env", "GCTAP_ATTACH=no", *TRACED, *python_service("a.txt")).ready()
            node = host.start(*TRACED, *node_service("node.log")).ready()
            for service in others.values():
                service.ready()
            # It has no counters, so its title comes from its command line.
            chosen = host.start(*quiet_jvm("d.log", "-XX:-UsePerfData")).ready()
            agent = follow_all(host, "-t", "prometheus")
            until(lambda: running(host) == {chosen.service_pid} and "-XX:-EnableDynamicAgentLoading" in agent.stderr())
            assert was_touched(chosen) and not [name for name, service in others.items() if was_touched(service)]

            configure({"include": [{"user": NOBODY}, {"title": "service.js"}, {"title": "service.py"}]})
            until(lambda: running(host) == {pid_on_host(outer_pid(others["user"])), node.service_pid})
            until(lambda: "memfd:gctap" not in Path(f"/proc/{outer_pid(chosen)}/maps").read_text())
            assert agent.stderr().count("is not followed") == 1
        finally:
            for service in others.values():
                service.finish()


# It has a JVM's library, a thread and a handler of SIGQUIT, as a program does that may start a JVM later.
NO_JVM = """
import ctypes, os, signal, sys, threading
ctypes.CDLL(sys.argv[1])
signal.signal(signal.SIGQUIT, lambda *_: os._exit(3))
threading.Thread(target=signal.pause, daemon=True).start()
print("ready", os.getpid(), flush=True)
sys.stdin.read()"""


def test_processes_that_are_stuck_or_lay_links_hold_up_no_other(host):
    no_jvm = host.start("python3", "-c", NO_JVM, jdk() / "lib/server/libjvm.so").ready()
    stopped = host.start(*quiet_jvm("a.log")).ready()
    os.kill(outer_pid(stopped), signal.SIGSTOP)
    behind_stopped = host.start(*TRACED, *python_service("python.log")).ready()
    tracing = the(run("pgrep", "-x", "gctap", "-P", outer_pid(behind_stopped)).stdout.split())
    os.kill(int(tracing), signal.SIGSTOP)
    linked = host.start(*quiet_jvm("b.log")).ready()
    with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as bait:
        bait.bind("bait")
        bait.listen()
        Path("precious").write_text("kept")
        host.path(f"/tmp/.java_pid{linked.service_pid}").symlink_to(Path("bait").resolve())
        host.path(f"/tmp/.attach_pid{linked.service_pid}").symlink_to(Path("precious").resolve())
        follow_all(host)
        until(lambda: running(host) == {linked.service_pid})
        with pytest.raises(BlockingIOError):
            bait.accept()
    assert Path("precious").read_text() == "kept"
    for pid in outer_pid(stopped), int(tracing):
        os.kill(pid, signal.SIGCONT)
    until(lambda: running(host) == {each.service_pid for each in (linked, stopped, behind_stopped)})
    assert no_jvm.finish() == 0


# A JVM makes its system class loader after it has begun to take requests, and before it has JVMTI to give.
GATE = """public class Gate extends ClassLoader {
    public Gate(ClassLoader parent) throws Exception { super(parent); System.in.read(); } }"""


def test_a_jvm_that_takes_requests_while_it_is_still_starting_is_attached_later(host):
    Path("Gate.java").write_text(GATE)
    run(jdk() / "bin/javac", "Gate.java")
    service = host.start(*quiet_jvm("a.log", "-Xshare:off", "-Djava.system.class.loader=Gate",
                                    "-cp", f".:{BUILD}/workloads"))
    agent = follow_all(host)
    until(lambda: children(service.pid) and was_touched(service))
    until(lambda: not children(outer_pid(agent)), "the first attach to end")
    service.tell("", answered=False)
    service.ready()
    until(lambda: running(host) or "not followed" in agent.stderr())
    assert running(host) == {service.service_pid}
    assert service.finish() == 0 and service.process.stdout.read() == ""


WORKERS = """
import gc, os, sys
gc.disable()
for _ in range(19):
    if os.fork() == 0:
        break
gc.collect()
sys.stdin.read()
for _ in range(7):
    gc.collect()
os._exit(0)"""


def test_all_workers_of_a_gctap_in_another_users_container_are_joined(host):
    prefix = contained("pod")
    for part in "bin", "lib", "share":
        run("cp", "-a", BUILD / part, "pod")
    # Its first process outlasts the others, which would end with it.
    pod = host.start(*prefix, "/mnt/bin/gctap", "run", "--wait-all", "-t", "summary", "--",
                     "python3", "-S", "-c", WORKERS)
    follow_all(host)
    until(lambda: len(running(host)) == 20)
    assert all(host.path(f"/proc/{pid}/comm").read_text() == "python3\n" for pid in running(host))
    assert pod.finish() == 0
    until(lambda: not running(host))
    assert list(counts(host).values()) == [7] * 20


def test_a_look_at_one_process_costs_the_others_nothing(host):
    services = [host.start(*java("Service")).ready() for _ in range(2)]
    agent = follow_all(host, "--stats")
    until(lambda: len(running(host)) == 2)
    viewer = host.start(GCTAP, "attach", "-t", "sites", "-s", "sites.interval=200ms", "-o", "out", "--format", "json",
                        services[0].service_pid)
    until(lambda: "joined" in viewer.stderr())
    until(lambda: [service.tell("allocate 50") for service in services] and records("sites", "site"))
    assert [service.finish() for service in (*services, viewer)] == [0, 0, 0]
    until(lambda: agent.stderr().count("records read") == 2)
    sampled = [int(pid) for pid, kinds in re.findall(r"process (\d+): \d+ records read \((.*)\)", agent.stderr())
               if "stack" in kinds]
    assert sampled == [services[0].service_pid]


def test_the_daemonsets_command_follows_a_pod_from_a_container_of_its_own(host):
    config, daemons = yaml.safe_load_all((ROOT / "packaging/recipes/daemonset.yaml").read_text())
    Path("host.yaml").write_text(config["data"]["host.yaml"])
    _, *arguments = the(daemons["spec"]["template"]["spec"]["containers"])["command"]
    outside = host.start(*quiet_jvm("a.log")).ready()
    with memory_limit(1 << 29, suffix=f"-kubepods-{CONTAINER_ID}.scope") as enter, memory_limit(1 << 30) as own:
        pod = host.start(*enter, *contained("pod"), *quiet_jvm("gc.log", "-cp", "classes")).ready()
        command = shlex.join([str(GCTAP), *arguments]).replace("/etc/gctap/", "")
        agent = host.start(*own, "unshare", "--mount", "--net", "--cgroup",
                           "sh", "-c", f"ip link set lo up && exec {command}")
        try:
            until(lambda: "following" in agent.stderr())
            beside = outer_pid(agent)
            limit, labels = the(list(until(lambda: series(host, "memory_limit_bytes", beside)).values()))
            assert (limit, labels["container"]) == (1 << 29, CONTAINER_ID)
            assert not was_touched(outside)
        finally:
            pod.finish()
            agent.kill_all()


@other_version
def test_a_dotnet_program_is_selected_by_its_assembly(host):
    configure({"include": {"title": "Managed.dll"}})
    program = host.start(*managed("serve", settings=("gcConcurrent=0",))).ready()
    follow_all(host)
    until(lambda: running(host))
    assert the(list(series(host, "process_info").values()))[1]["title"] == "Managed.dll"
    program.tell("young 5")
    assert program.finish() == 0
    until(lambda: not running(host))
    assert counts(host) == {program.service_pid: 5}


@pytest.mark.parametrize("processes, message", [
    ("{include: [{}]}", "needs a title, a user or a cgroup"), ("{exclude: [app.jar]}", "a rule"),
    ("{include: [{user: no-such-user}]}", 'no user "no-such-user"'),
    ("{include: [{cgroup: app.service}]}", '"*/app.service"'),
    ("{includes: []}", 'did you mean "include"'), ("{max: 0}", "from 1 to 10000")])
def test_a_bad_selection_is_refused_with_its_place(processes, message):
    Path("host.yaml").write_text(f"plugins: [summary]\nprocesses: {processes}\n")
    refusal = gctap("config", "check", "host.yaml", status=1).stderr
    assert "host.yaml:2:" in refusal and message in refusal


def test_one_user_cannot_take_all_the_places(host):
    configure({"max": 2})
    first = [host.start(*quiet_jvm(f"{number}.log")).ready().service_pid for number in range(3)]
    agent = follow_all(host)
    until(lambda: running(host) == set(first[:2]) and "more must wait" in agent.stderr())
    other = host.start(*contained("pod"), *quiet_jvm("gc.log", "-cp", "classes")).ready()
    until(lambda: running(host) == {first[0], pid_on_host(outer_pid(other))})
    assert f"left process {first[1]} (Service), as its user has more places" in agent.stderr()


@pytest.mark.parametrize("recording, expected", [
    ("heap-growth-Ills", {"heap-growth"}), ("explicit-gc-Ills", {"explicit-gc"}), ("heap-growth-Ills-control", set())])
def test_findings_are_metrics(recording, expected):
    metrics = gctap("replay", "-t", "prometheus", "-s", "prometheus.listen=none",
                    ROOT / f"tests/recordings/{recording}.gctap.xz").stdout
    assert set(re.findall(r'^gctap_finding{.*finding="(.*)"} [12]$', metrics, re.MULTILINE)) == expected
