#!/usr/bin/python3
"""Runs `gctap attach --all` with the shipped config and alerts, on a host of its own where services come and go, and
judges it by what a real Prometheus has scraped. It needs root."""
import argparse
import contextlib
import itertools
import json
import os
import random
import re
import signal
import statistics
import sys
import tempfile
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from cgroups import memory_limit
from dotnet import assembly, managed
from harness import GCTAP, JDKS, ROOT, java, until
from hosts import (TRACED, Host, contained, logged_pauses, node_service, outer_pid, pid_on_host, python_service,
                   quiet_jvm)

JVMS = 30
MOST_CPU_PERCENT = 2
MOST_MEGABYTES = 50
SCRAPE_S = 15
LEAK_S = 240
LEAK_ALERTS = "MemoryLeaks|MemoryWillRunOut|GcHeapNearlyFull|MemoryGrows|OutOfMemory"
serial_numbers = itertools.count()


@dataclass
class Life:
    """One process, by its own account."""
    kind: str
    pid: int
    labels: dict = field(default_factory=dict)
    found_after_s: float = 0
    pauses_before: int = 0
    pauses: int = 0
    ended: float = 0


class Fleet:
    def __init__(self, host, minutes):
        self.host = host
        self.faults = []
        self.agent = host.start(GCTAP, "attach", "--all")
        Path("prometheus.yml").write_text(json.dumps({
            "global": {"scrape_interval": f"{SCRAPE_S}s", "evaluation_interval": f"{SCRAPE_S}s"},
            "rule_files": [str(ROOT / "plugins/prometheus/gctap-alerts.yml")],
            "scrape_configs": [{"job_name": "gctap", "static_configs": [{"targets": ["127.0.0.1:9747"]}]}]}))
        server = host.start("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb",
                            "--web.listen-address=127.0.0.1:9090")
        until(lambda: "ready to receive web requests" in server.stderr(), "Prometheus to start")
        self.began = time.time()
        self.end = self.began + 60 * minutes

    def query(self, expression):
        answer = self.host.fetch("http://127.0.0.1:9090/api/v1/query?query=" + urllib.parse.quote(expression))
        return json.loads(answer)["data"]["result"]

    def by_pid(self, expression):
        return {int(each["metric"]["pid"]): (float(each["value"][1]), each["metric"])
                for each in self.query(expression)}

    def await_series(self, life):
        """The process waits for its input meanwhile, so none of its pauses falls between gctap's count and ours."""
        began = time.time()
        while not re.search(rf"(attached to|traces) process {life.pid} ", self.agent.stderr()):
            assert time.time() < began + 120, f"{life} was never followed; see gctap.log"
            time.sleep(0.5)
        life.found_after_s = time.time() - began
        while not self.query(f'gctap_process_running{{pid="{life.pid}"}}'):
            assert time.time() < began + 240, f"{life} was never scraped"
            time.sleep(5)

    def start(self, kind, name, stack, dice):
        """Returns a service, its labels, and a function that gives its own count of its pauses."""
        log, labels = f"{name}.log", {}
        if kind == "JVM in a container":
            labels["container"] = dice.randbytes(32).hex()
            enter = stack.enter_context(memory_limit(256 << 20, suffix=f"-{labels['container']}.scope"))
            command, log = (*enter, *contained(name), *quiet_jvm("gc.log", "-cp", "classes")), f"{name}/gc.log"
        elif kind == "JVM in a unit":
            enter = stack.enter_context(memory_limit(256 << 20, suffix=".service"))
            labels["unit"] = enter[-1].parent.name
            command = *enter, *quiet_jvm(log)
        elif kind == "JVM":
            command = quiet_jvm(log, version=dice.choice(JDKS), collector=dice.choice(["Serial", "Parallel", "G1"]))
        elif kind == ".NET":
            command = managed("serve", settings=("gcConcurrent=0", "GCgen0size=400000", "TieredCompilation=0"))
        else:
            command = *TRACED, *(node_service if kind == "Node" else python_service)(log)
        service = self.host.start(*command).ready()

        def collections():
            service.tell("report")
            return json.loads(Path("oracle.json").read_text())["counts"][0]

        return service, labels, collections if kind == ".NET" else lambda: logged_pauses(log)

    def live(self, kind, dice, lifetime):
        with contextlib.ExitStack() as stack:
            service, labels, pauses = self.start(kind, f"service-{next(serial_numbers)}", stack, dice)
            stack.callback(service.kill_all)
            life = Life(kind, pid_on_host(outer_pid(service)) if "container" in labels else service.service_pid, labels)
            life.pauses_before = pauses()
            self.await_series(life)
            end = min(time.time() + lifetime, self.end)
            while True:
                service.tell("allocate 3")
                if time.time() > end:
                    break
                time.sleep(dice.uniform(2, 6))
            life.pauses = pauses() - life.pauses_before
            if kind.startswith("JVM") and dice.random() < 0.25:
                os.kill(outer_pid(service), signal.SIGKILL)
            service.finish()
            # A JVM can collect once more as it ends.
            if kind.startswith("JVM"):
                life.pauses = pauses() - life.pauses_before
            life.ended = time.time()
            return life

    def keep_running(self, place, kind):
        """Every sixth place has one process for the whole time. In the others, each lives for some minutes."""
        dice = random.Random(place)
        time.sleep(place)
        lives = []
        while time.time() < self.end - 2 * SCRAPE_S:
            try:
                lives.append(self.live(kind, dice, self.end if place % 6 == 5 else dice.uniform(60, 900)))
            except AssertionError as fault:
                self.faults.append(str(fault))
        return lives

    def leak(self, kind, delay):
        """Fills a heap of 64 MB in about LEAK_S, among ten times as much garbage."""
        time.sleep(delay)
        command = (*TRACED, *node_service("leak.log", "--max-old-space-size=64")) if kind == "Node" else \
            java("-XX:TieredStopAtLevel=1", "Service", collector="G1", heap="64m")
        service = self.host.start("prlimit", "--core=0", *command).ready()
        life = Life(kind, service.service_pid)
        self.await_series(life)
        with contextlib.suppress(AssertionError, BrokenPipeError):
            while True:
                service.tell(f"keep {64 * 1024 // LEAK_S}")
                service.tell("allocate 3")
                time.sleep(1)
        service.process.wait(60)
        life.ended = time.time()
        return life

    def cost(self):
        """gctap's share of a core, with that of its workers, and the most memory that it has had."""
        proc = Path(f"/proc/{outer_pid(self.agent)}")
        ticks = sum(map(int, (proc / "stat").read_text().split()[13:17]))
        peak = int(re.search(r"VmHWM:\s+(\d+)", (proc / "status").read_text())[1]) * 1024 / 1e6
        return 100 * ticks / os.sysconf("SC_CLK_TCK") / (time.time() - self.began), peak


def judge_counts(fleet, lives):
    counts = fleet.by_pid("last_over_time(gctap_pause_seconds_count[1d])")
    running = fleet.by_pid("last_over_time(gctap_process_running[1d])")
    faults = []
    for life in lives:
        count, labels = counts[life.pid]
        if count != life.pauses or life.pauses == 0 or running[life.pid][0] != 0 or \
                not life.labels.items() <= labels.items():
            faults.append(f"{life}: Prometheus has {count:.0f} pauses, running {running[life.pid][0]:.0f}, {labels}")
    for kind in sorted({life.kind for life in lives}):
        some = [life for life in lives if life.kind == kind]
        waits = [life.found_after_s for life in some]
        print(f"{kind}: {len(some)} processes; {sum(life.pauses for life in some)} pauses by their own count, "
              f"{sum(counts[life.pid][0] for life in some):.0f} in Prometheus, and "
              f"{sum(life.pauses_before for life in some)} before they were followed, which took "
              f"{statistics.median(waits):.1f} s, and at most {max(waits):.1f} s")
    return faults


def judge_alerts(fleet, leaks):
    fired = {}
    for series in fleet.query(f'ALERTS{{alertstate="firing",alertname=~"{LEAK_ALERTS}"}}[1d]'):
        times = fired.setdefault(int(series["metric"]["pid"]), {}).setdefault(series["metric"]["alertname"], [])
        times += [at for at, _ in series["values"]]
    faults = []
    for life in leaks:
        spans = {name: (min(times) - life.ended, max(times) - life.ended)
                 for name, times in fired.pop(life.pid, {}).items()}
        print(f"the leaking {life.kind}, in seconds from its death:",
              ", ".join(f"{name} from {first:+.0f} to {last:+.0f}" for name, (first, last) in spans.items()))
        if spans.get("MemoryWillRunOut", [0])[0] > -SCRAPE_S or spans.get("OutOfMemory", [0, 0])[1] < SCRAPE_S:
            faults.append(f"the leaking {life.kind} did not have an alert both before and after its death")
    return faults + [f"process {pid} has no leak, but had {list(alerts)}" for pid, alerts in fired.items()]


def campaign(host, minutes):
    fleet = Fleet(host, minutes)
    kinds = ["JVM in a container", *["JVM in a unit"] * 5, *["JVM"] * (JVMS - 6), ".NET", *["Node", "Python"] * 2]
    with ThreadPoolExecutor(len(kinds) + 2) as threads:
        places = [threads.submit(fleet.keep_running, place, kind) for place, kind in enumerate(kinds)]
        leaks = [threads.submit(fleet.leak, kind, minutes * 60 / 10) for kind in ("JVM", "Node")]
        while time.time() < fleet.end:
            time.sleep(max(min(60, fleet.end - time.time()), 0))
            cpu_percent, megabytes = fleet.cost()
            print(f"{(time.time() - fleet.began) / 60:.0f} min: {cpu_percent:.2f}% of a core, {megabytes:.1f} MB at "
                  f"most, load {os.getloadavg()[0]:.1f}", flush=True)
        lives, leaks = [life for place in places for life in place.result()], [leak.result() for leak in leaks]
    time.sleep(3 * SCRAPE_S)
    faults = fleet.faults + judge_counts(fleet, lives) + judge_alerts(fleet, leaks)
    scrapes = [value for series in fleet.query("up[1d]") for _, value in series["values"]]
    print(f"{scrapes.count('1')} of {len(scrapes)} scrapes succeeded")
    if "0" in scrapes or fleet.query("max_over_time(gctap_lost_events_total[1d]) > 0"):
        faults.append("a scrape failed, or events were lost")
    if cpu_percent >= MOST_CPU_PERCENT or fleet.cost()[1] >= MOST_MEGABYTES:
        faults.append(f"gctap took over {MOST_CPU_PERCENT}% of a core or {MOST_MEGABYTES} MB")
    Path("gctap.log").write_text(fleet.agent.stderr())
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", nargs="?", type=float, default=60)
    minutes = parser.parse_args().minutes
    assembly()
    os.chdir(tempfile.mkdtemp(prefix="gctap-fleet-"))
    print(f"The logs, and Prometheus's data, are in {Path.cwd()}", flush=True)
    os.environ.update(GCTAP_CONFIG_DIR=str(Path("etc").resolve()), LOGS_DIRECTORY=str(Path("logs").resolve()))
    with Host() as host:
        faults = campaign(host, minutes)
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
