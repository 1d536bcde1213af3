"""production.yaml, the exporter beside a real Prometheus, and budgets."""
import json
import re
import socket
import urllib.request
from pathlib import Path

import pytest
import yaml

from cgroups import memory_limit
from harness import GCTAP, ROOT, gctap, java, records, run, the, tool, trace, until
from runtimes import program

ALERTS = ROOT / "plugins/prometheus/gctap-alerts.yml"
PRODUCTION = ROOT / "config/production.yaml"


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as response:
        return response.read().decode()


def logged_pauses():
    return [float(ms) for ms in re.findall(r"Pause .* ([\d.]+)ms$", Path("gc.log").read_text(), re.MULTILINE)]


def test_prometheus_scrapes_the_pauses_that_the_jvm_logged(start):
    service = start(GCTAP, "run", "-t", "prometheus", "-s", "prometheus.listen=0", "--",
                    *java("-Xlog:gc:file=gc.log", "Service")).ready()
    target = until(lambda: re.search(r"serving http://(127\.0\.0\.1:\d+)/metrics", service.stderr()))[1]
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    Path("prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "200ms"}, "rule_files": [str(ALERTS)],
        "scrape_configs": [{"job_name": "gctap", "static_configs": [{"targets": [target]}]}]}))
    server = start(tool("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb",
                   f"--web.listen-address={address}")
    for line in "allocate 200", "gc", "gc":
        service.tell(line)
    until(lambda: "ready to receive web requests" in server.stderr(), "Prometheus to start")

    def scraped():
        found = json.loads(fetch(f"http://{address}/api/v1/query?query=gctap_pause_seconds_count"))["data"]["result"]
        return [(int(each["metric"]["pid"]), int(each["value"][1])) for each in found]

    assert len(logged_pauses()) > 2
    until(lambda: scraped() == [(service.service_pid, len(logged_pauses()))], "Prometheus to have every pause")
    run(tool("promtool"), "check", "metrics", input=fetch(f"http://{target}/metrics"))
    assert service.finish() == 0


def test_a_port_that_is_taken_stops_the_run_before_the_command():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = gctap("run", "-t", "prometheus", "-s", f"prometheus.listen={port}", "--", "echo", "ran", status=125)
        assert f"cannot listen on 127.0.0.1:{port}" in done.stderr and done.stdout == ""
        Path("taken.yaml").write_text(f"plugins: [{{name: prometheus, options: {{listen: {port}}}}}]")
        gctap("config", "check", "taken.yaml")


def test_the_textfile_passes_promtool_and_has_every_metric_that_the_alerts_use(start):
    with memory_limit(2 << 30) as enter:
        service = start(GCTAP, "run", "-t", "prometheus", "-s", "prometheus.textfile=gc.prom", "-s",
                        "prometheus.interval=100ms", "--", *enter, *java("Service", collector="Z")).ready()
        service.tell("allocate 500")
        until(lambda: Path("gc.prom").exists() and "gctap_resident_part_bytes" in Path("gc.prom").read_text())
        service.tell("hoard", answered=False)
        assert service.finish() == 1
    metrics = Path("gc.prom").read_text()
    run(tool("promtool"), "check", "metrics", input=metrics)
    assert set(re.findall(r"gctap_\w+", ALERTS.read_text())) <= set(re.findall(r"^\w+", metrics, re.MULTILINE))


SPIN_JS = """
const began = process.cpuUsage();
const used = () => { const {user, system} = process.cpuUsage(began); return (user + system) / 1e6; };
while (used() < 2) require('crypto').pbkdf2Sync('a', 'b', 1e5, 32, 'sha256');
console.log(used());"""
SPIN_PY = """
import ctypes, time
began = time.process_time()
while time.process_time() - began < 2: sum(range(10**5))
print(time.process_time() - began, flush=True)
ctypes.CDLL(None).exit(0)"""


@pytest.mark.parametrize("runtime", ["hotspot", "node", "cpython"])
def test_cpu_time_after_the_last_collection_is_counted(runtime):
    """The count begins when the probe loads, which is after the process starts and before the program's first line."""
    command = {"hotspot": java("Spin"), "node": [program("system", "node"), "-e", SPIN_JS],
               "cpython": [program("system", "python3"), "-c", SPIN_PY]}
    done = gctap("run", "-t", "prometheus", "-s", "prometheus.textfile=gc.prom", "-s", "prometheus.interval=1h", "--",
                 "bash", "-c", 'LC_ALL=C TIMEFORMAT="%U %S"; time "$@"', "-", *command[runtime])
    ours = re.findall(r"^gctap_(?:gc|mutator)_cpu_seconds_total.* (\S+)$", Path("gc.prom").read_text(), re.MULTILINE)
    # The shell cuts each of its two figures to a millisecond.
    whole_process = sum(map(float, done.stderr.split()[-2:])) + 0.002
    assert 2 <= float(done.stdout) <= sum(map(float, ours)) <= whole_process


def test_a_replay_does_not_write_the_textfile_for_each_interval_of_a_long_log():
    Path("day.log").write_text("[0.1s][info][gc] Using G1\n" + "".join(
        f"[{1 + 3600 * hour}.0s][info][gc] GC({hour}) Pause Young (Normal) (G1 Evacuation Pause) 9M->1M(64M) 1.0ms\n"
        for hour in range(24)))
    # A shell's counts include those of the commands that it has waited for.
    counts = run("sh", "-c", '"$@" && cat /proc/$$/io', "-", GCTAP, "replay", "-t", "prometheus", "-s",
                 "prometheus.textfile=gc.prom", "day.log").stdout
    assert int(re.search(r"syscw: (\d+)", counts)[1]) < 1000
    assert re.findall(r"^gctap_pause_seconds_count.* (\d+)$", Path("gc.prom").read_text(), re.MULTILINE) == ["24"]


def test_each_alert_fires_for_a_sick_process_and_not_for_a_well_one():
    # Per minute: a metric, its further labels, and its values when sick and when well.
    series = [("pause_seconds_count", "", "0+9x90", "0+9x90"), ("pause_seconds_bucket", 'le="0.5"', "0+8x90", "0+9x90"),
              ("time_to_stop_seconds_count", "", "0+9x90", "0+9x90"),
              ("time_to_stop_seconds_bucket", 'le="0.1"', "0+8x90", "0+9x90"),
              ("stopped_seconds_total", "", "0+7x90", "0+5x90"), ("gcu_ratio", "", "0.3x90", "0.2x90"),
              ("heap_after_gc_bytes", "", "90x90", "80x90"), ("heap_max_bytes", "", "100x90", "100x90"),
              ("stall_seconds_sum", "", "0+1x90", "0x90"), ("lost_events_total", "", "0+1x90", "5x90"),
              ("resident_part_bytes", 'part="malloc"', "0+100000000x90", "900000000x90"),
              ("memory_charged_bytes", "", "95x90", "85x90"), ("memory_limit_bytes", "", "100x90", "100x90"),
              ("finding", 'finding="heap-growth"', "2x90", "_x90"),
              ("finding", 'finding="explicit-gc"', "1x90", "1x90"),
              ("out_of_memory", "", "1x90", "0x90"), ("process_running", "", "1x90", "1x90")]
    inputs = [{"series": f'gctap_{name}{{pid="{pid}",{labels}}}', "values": values}
              for name, labels, *both in series for pid, values in zip(("sick", "well"), both)]
    rules = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
    firing = {"expr": 'count by (pid) (ALERTS{alertstate="firing"})', "eval_time": "85m",
              "exp_samples": [{"labels": '{pid="sick"}', "value": len(rules)}]}
    Path("cases.yml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [
        {"interval": "1m", "input_series": inputs, "promql_expr_test": [firing]}]}))
    run(tool("promtool"), "check", "rules", ALERTS)
    run(tool("promtool"), "test", "rules", "cases.yml")


def test_a_breach_fails_a_run_and_its_replay():
    command = java("-Xlog:gc:file=gc.log", "Churn")
    done = trace("budget", command, "-s", "budget.max_pause=1us", "--record", "run.gctap", status=1)
    assert done.stdout == "done\n" and "failed max_pause" in done.stderr
    longest = max(logged_pauses())
    assert abs(the(records("budget", "limit"))["measured_ms"] - longest) <= 0.002
    for source in "run.gctap", "gc.log":
        for limit, status in (longest - 0.01, 1), (longest + 0.01, 0):
            gctap("replay", "-t", "budget", "-s", f"budget.max_pause={round(limit * 1000)}us", source, status=status)


def test_a_budget_keeps_the_status_of_a_command_that_failed_or_kept_within_it():
    gctap("run", "-t", "budget", "-s", "budget.max_pause=1us", "--", *java("Service"), input="gc\nexit 7\n", status=7)
    gctap("run", "-t", "budget", "-s", "budget.max_pause=1h", "--", *java("Service"), input="gc\n", status=0)


def test_production_prints_long_stops_reports_by_interval_and_rotates(start):
    hurried = PRODUCTION.read_text().replace("100ms", "1us").replace("20MB", "4KB")
    Path("hurried.yaml").write_text(re.sub(r"\d+min", "100ms", hurried))
    service = start(GCTAP, "run", "-c", "hurried.yaml", "--", *java("Service")).ready()
    service.tell("busy")
    until(lambda: all(list(Path("logs").glob(f"{name}-*.log.1")) for name in ("mmu", "doctor")), "rotated files")
    service.tell("gc")
    assert service.finish() == 0
    assert re.search(r"^summary: stopped for .*System\.gc", service.stderr(), re.MULTILINE)
    assert "summary: interval of" in service.stderr()
    assert "Not looked for: card-storm" in the(list(Path("logs").glob("doctor-*.log.1"))).read_text()
