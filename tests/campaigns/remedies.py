"""Checks that `gctap tune` finds a remedy that helps each program with a problem, and none for its healthy control.

usage: remedies.py [FOLDER] [NAME...]

NAME picks cases. FOLDER holds programs to use in place of ours: PrematurePromotion.java, Humongous.java and
old_space_limit.js, each of which is its own control when given the argument "healthy".
"""
import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from harness import gctap, jdk, parse_records, run, the
from planted import PROBLEMS

SERIAL = "-XX:+UseSerialGC", "-Xms128m", "-Xmx128m", "-Xmn16m"
SMALL_OLD_SPACE = "--max-old-space-size=80", "--no-detect-ineffective-gcs-near-heap-limit"


def with_control(*command):
    return list(command), [*command, "healthy"]


def our_cases():
    problems = {str(problem): problem for problem in PROBLEMS}
    names = {"promotion": "premature-promotion-ServiceIlls", "humongous": "large-objects-Ills",
             "old-space": "gc-thrash-ills.js"}
    return {name: (problems[key].command(), problems[key].command(control=True)) for name, key in names.items()}


def cases_in(folder, scratch):
    run(jdk() / "bin/javac", "-d", scratch, folder / "PrematurePromotion.java", folder / "Humongous.java")
    java = jdk() / "bin/java", "-cp", scratch
    return {
        "promotion": with_control(*java, *SERIAL, "PrematurePromotion"),
        "humongous": with_control(*java, "-XX:+UseG1GC", "-Xms256m", "-Xmx256m", "Humongous"),
        "old-space": with_control("node", *SMALL_OLD_SPACE, folder / "old_space_limit.js"),
    }


def pylint_case(scratch):
    """The control is the same work by a program that has already raised its threshold."""
    arguments = "--persistent=n", shutil.copy(argparse.__file__, Path(scratch, "subject.py"))
    tuned = "import gc; gc.set_threshold(1_000_000); import pylint; pylint.run_pylint()"
    return [sys.executable, "-m", "pylint", *arguments], [sys.executable, "-c", tuned, *arguments]


def best_change(name, command):
    began = time.monotonic()
    output = gctap("tune", "--format", "json", "--", *command, timeout=1800).stdout
    best = the(parse_records(output, "best"))
    change = best.get("code") or " ".join(best["flags"])
    print(f"{name}: {change or 'nothing was better'} ({time.monotonic() - began:.0f} s)", *best["notes"])
    for trial in parse_records(output, "trial"):
        figures = [f"{each['figure']} {each['before']:g} to {each['after']:g}" for each in trial["differences"]
                   if each["figure"] in ("stopped_percent", "elapsed_ms")]
        print("   ", trial.get("code") or " ".join(trial["flags"]), trial["verdict"], trial.get("reason", ""), *figures)
    sys.stdout.flush()
    return change


def main(names):
    folder = Path(names.pop(0)) if names and Path(names[0]).is_dir() else None
    with tempfile.TemporaryDirectory() as scratch:
        cases = {**(cases_in(folder, scratch) if folder else our_cases()), "pylint": pylint_case(scratch)}
        if not set(names) <= set(cases):
            return f"the cases are {', '.join(cases)}"
        wrong = []
        for name in names or cases:
            problem, control = cases[name]
            if not best_change(name, problem):
                wrong.append(name)
            if best_change(f"{name}'s control", control):
                wrong.append(f"{name}'s control")
    return f"wrong: {', '.join(wrong)}" if wrong else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
