"""Does the doctor put each planted problem first, find nothing in its control, and give a remedy that works?

A remedy works if the program, run again with it, loses 30% less time to stops and stalls. For default-serial the
measure is the longest pause, which is what another collector promises. For Go it includes the collector's CPU time.
"""
import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter

from harness import GCTAP, parse_records
from planted import GO_PROBLEMS, PROBLEMS, go_program

GO_TRACE = "GODEBUG=gctrace=1"


def trace(plugin, command):
    with tempfile.TemporaryDirectory() as folder:
        flags = "-t", plugin, "-o", folder, "--format", "json"
        if GO_TRACE in command:
            log = subprocess.run(command, capture_output=True, timeout=300).stderr
            subprocess.run([GCTAP, "replay", *flags, "-"], input=log, capture_output=True, check=True)
        else:
            subprocess.run([GCTAP, "run", *flags, "--", *command],
                           stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=300)
        return [record for file in os.scandir(folder) for record in parse_records(open(file).read())]


def findings_of(command):
    return [record for record in trace("doctor", command) if record["type"] == "finding"]


def assignments(remedy):
    return [f"{name}={value}" for name, value in remedy.get("environment", {}).items()]


def with_remedy(command, remedy):
    if "code" in remedy:
        start = "import gc, runpy, sys; %s; del sys.argv[0]; runpy.run_path(sys.argv[0], {}, '__main__')"
        return [command[0], "-c", start % remedy["code"], *command[1:]]
    if "environment" in remedy:
        own = list(itertools.takewhile(lambda word: word == "env" or "=" in str(word), command))
        return [*(own or ["env"]), *assignments(remedy), *command[len(own):]]
    last = max((index for index, word in enumerate(command) if str(word).startswith(("-X", "--"))), default=0)
    return [*command[:last + 1], *remedy["flags"], *command[last + 1:]]


def harm_of(finding, command, runs):
    def once():
        if GO_TRACE in command:
            ledger = next(record for record in trace("doctor", command) if record["type"] == "verdict")["ledger"]
            return sum(line["stopped_ms"] + line["stall_ms"] + line["concurrent_cpu_ms"] for line in ledger)
        summary = next(record for record in trace("summary", command) if record["type"] == "summary")
        if finding == "default-serial":
            return summary["pauses"].get("max_ms", 0)
        return summary["stopped_ms"] + summary.get("stalls", {}).get("total_ms", 0)

    return statistics.median(once() for _ in range(runs))


def names_code(case, finding):
    return "lines" not in case or any(frame.get("line") in case["lines"] for frame in finding.get("stack", [])[:5])


def try_case(case, options):
    """Prints one line, and returns whether the case passed."""
    firsts = [next(iter(findings_of(case["command"])), {}) for _ in range(options.runs)]
    right = [first for first in firsts if first.get("finding") == case["finding"]]
    named = sum(names_code(case, first) and first.get("thread") == case.get("thread", first.get("thread"))
                for first in right)
    false = Counter(found["finding"] for _ in range(options.controls) for found in findings_of(case["control"]))
    others = Counter(first.get("finding", "nothing") for first in firsts if first not in right)
    text = f"{case['name']:<36} first {len(right)}/{options.runs}, named {named}, in controls {sum(false.values())}"
    passed = named >= 0.9 * options.runs and not false
    if options.remedies and right and "remedy" in right[-1]:
        remedy = right[-1]["remedy"]
        before, after = (harm_of(case["finding"], command, options.remedies)
                         for command in (case["command"], with_remedy(case["command"], remedy)))
        change = remedy.get("code") or " ".join(assignments(remedy) + remedy.get("flags", []))
        text += f"; {change}: {before:.0f} to {after:.0f} ms"
        passed = passed and after <= 0.7 * before
    print("ok  " if passed else "FAIL", text, *(dict(wrong) for wrong in (others, false) if wrong), flush=True)
    return passed


def own_cases(version):
    for problem in PROBLEMS:
        if version is None or version in problem.jdks:
            known = {"thread": problem.thread, "lines": problem.line() and [problem.line()]}
            yield {"name": str(problem), "finding": problem.finding, "command": problem.command(False, version),
                   "control": problem.command(True, version), **{key: value for key, value in known.items() if value}}
    with tempfile.TemporaryDirectory() as folder:
        program = go_program("ills.go", folder)
        for finding, variables in GO_PROBLEMS.items() if version is None else ():
            yield {"name": f"{finding}-ills.go", "finding": finding,
                   "command": ["env", GO_TRACE, "GOMAXPROCS=2", *variables, program, finding],
                   "control": ["env", GO_TRACE, "GOMAXPROCS=2", program, finding, "control"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("only", nargs="*", help="just the cases whose names hold one of these words")
    parser.add_argument("--runs", type=int, default=10, help="of each problem")
    parser.add_argument("--controls", type=int, default=3, help="runs of each control")
    parser.add_argument("--remedies", type=int, default=3, help="runs with and without each remedy")
    parser.add_argument("--jdk", type=int, help="its version; else the distribution's")
    parser.add_argument("--busy", action="store_true", help="run beside a busy loop")
    parser.add_argument("--cases", type=argparse.FileType(),
                        help="other programs, as a JSON list of {name, finding, command, control, thread, lines}")
    options = parser.parse_args()
    cases = json.load(options.cases) if options.cases else own_cases(options.jdk)
    loop = subprocess.Popen(["sh", "-c", "while :; do :; done"]) if options.busy else None
    try:
        return all([try_case(case, options) for case in cases
                    if any(word in case["name"] for word in options.only or [""])])
    finally:
        if loop:
            loop.kill()


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
