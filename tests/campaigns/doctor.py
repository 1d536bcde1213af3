"""Does the doctor put each planted problem first, find nothing in its control, and give a remedy that works?

A remedy works if the program, run again with it, prints the same, suffers 30% less harm, and keeps its memory and its
longest pause within a quarter of the stated price. The harm is the time lost to stops and stalls, and for Go the
collector's CPU time too. For default-serial it is the longest pause, for malloc-retention the memory that is resident
at the end, and for over-limit how far the peak passes three quarters of the limit.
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
from dataclasses import dataclass

from cgroups import peak_of
from harness import GCTAP, parse_records
from planted import GO_PROBLEMS, PROBLEMS, go_program, place_under
from remedy_cases import remedy_cases

GO_TRACE = "GODEBUG=gctrace=1"


@dataclass
class Run:
    records: list
    output: bytes
    status: int
    peak_bytes: int

    def first(self, kind):
        return next((record for record in self.records if record["type"] == kind), {})

    def longest_pause_ms(self):
        return self.first("summary")["pauses"].get("max_ms", 0)

    def harm(self, finding):
        summary = self.first("summary")
        if finding == "over-limit":
            return max(self.peak_bytes - 0.75 * summary["memory_limit_bytes"], 0) / 2**20
        if finding == "malloc-retention":
            return summary["resident_bytes"] / 2**20
        if finding == "default-serial":
            return self.longest_pause_ms()
        if ledger := self.first("verdict").get("ledger"):
            return sum(line["stopped_ms"] + line["stall_ms"] + line["concurrent_cpu_ms"] for line in ledger)
        # A runtime that does not report its other stops has no stopped time.
        stopped = summary.get("stopped_ms", summary["pauses"].get("total_ms", 0))
        return stopped + summary.get("stalls", {}).get("total_ms", 0)


def trace(case, plugins, command):
    """The peak is the kernel's, of the largest process in the run. Up to JDK 23, ZGC maps its heap three times, which
    only a cgroup counts once."""
    is_mapped_thrice = "-XX:+UseZGC" in command
    with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile() as peak, \
            place_under(case.get("memory_limit_mb", 8192 * is_mapped_thrice)) as enter:
        flags = "-t", plugins, "-o", folder, "--format", "json"
        tracer = [] if GO_TRACE in command else [GCTAP, "run", *flags, "--"]
        done = subprocess.run(["time", "-qf%M", "-o", peak.name, *tracer, *enter, *command], capture_output=True,
                              timeout=300)
        if not tracer:
            subprocess.run([GCTAP, "replay", *flags, "-"], input=done.stderr, capture_output=True, check=True)
        records = [record for file in os.scandir(folder) for record in parse_records(open(file).read())]
        peak_bytes = peak_of(enter) if is_mapped_thrice else int(peak.read()) << 10
        return Run(records, done.stdout, done.returncode, peak_bytes)


def findings_of(case, command):
    return [record for record in trace(case, "doctor", command).records if record["type"] == "finding"]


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


def try_remedy(case, remedy, runs):
    """Returns what happened, in words, and whether the remedy works."""
    plugins = "summary,doctor" if GO_TRACE in case["command"] else "summary"
    pairs = [(trace(case, plugins, case["command"]), trace(case, plugins, with_remedy(case["command"], remedy)))
             for _ in range(runs)]

    def medians(figure):
        return [statistics.median(map(figure, side)) for side in zip(*pairs)]

    harm, peak = medians(lambda run: run.harm(case["finding"])), medians(lambda run: run.peak_bytes / 2**20)
    longest, price = medians(Run.longest_pause_ms), remedy["price"]
    priced_peak = peak[0] + price["more_memory_bytes"] / 2**20
    faults = {"the harm": harm[1] >= 0.7 * harm[0], "the memory": peak[1] > 1.25 * priced_peak,
              "the longest pause": longest[1] > 1.25 * max(price["longest_pause_ms"], longest[0]),
              "the output": any(after.status or (before.status == 0 and after.output != before.output)
                                for before, after in pairs)}
    change = remedy.get("code") or " ".join(assignments(remedy) + remedy.get("flags", []))
    text = (f"; {change}: harm {harm[0]:.0f} to {harm[1]:.0f}, peak {peak[0]:.0f} to {peak[1]:.0f} MB "
            f"(priced {priced_peak:.0f}), longest pause {longest[0]:.0f} to {longest[1]:.0f} ms "
            f"(priced {price['longest_pause_ms']:.0f})")
    return text + "".join(f"; fails in {what}" for what in faults if faults[what]), not any(faults.values())


def names_code(case, finding):
    return "lines" not in case or any(frame.get("line") in case["lines"] for frame in finding.get("stack", [])[:5])


def try_case(case, options):
    """Prints one line, and returns whether the case passed."""
    firsts = [next(iter(findings_of(case, case["command"])), {}) for _ in range(options.runs)]
    right = [first for first in firsts if first.get("finding") == case["finding"]]
    named = sum(names_code(case, first) and first.get("thread") == case.get("thread", first.get("thread"))
                for first in right)
    false = Counter(found["finding"] for _ in range(options.controls) for found in findings_of(case, case["control"]))
    others = Counter(first.get("finding", "nothing") for first in firsts if first not in right)
    text = f"{case['name']:<36} first {len(right)}/{options.runs}, named {named}, in controls {sum(false.values())}"
    passed = named >= 0.9 * options.runs and not false
    remedies = [first["remedy"] for first in right if "remedy" in first]
    if "setting" in case:
        others.update(json.dumps(remedy) for remedy in remedies if case["setting"] not in json.dumps(remedy))
        remedies = [remedy for remedy in remedies if case["setting"] in json.dumps(remedy)]
        text, passed = text + f", {case['setting']} in {len(remedies)}", passed and bool(remedies)
    if options.remedies and remedies:
        outcome, works = try_remedy(case, remedies[-1], options.remedies)
        text, passed = text + outcome, passed and works
    print("ok  " if passed else "FAIL", text, *(dict(wrong) for wrong in (others, false) if wrong), flush=True)
    return passed


def own_cases(version):
    for problem in PROBLEMS:
        if version is None or version in problem.jdks:
            known = {"thread": problem.thread, "lines": problem.line() and [problem.line()],
                     "memory_limit_mb": problem.memory_limit_mb}
            yield {"name": str(problem), "finding": problem.finding, "command": problem.command(False, version),
                   "control": problem.command(True, version), **{key: value for key, value in known.items() if value}}
    yield from remedy_cases() if version is None else ()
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
                        help="other programs, as a JSON list of {name, finding, command, control}, and optionally "
                             "thread, lines, setting and memory_limit_mb")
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
