"""Records the programs of tests/e2e/planted.py and their controls, for the tests of the doctor's verdicts.

Run it on a quiet machine: PYTHONPATH=tests/e2e python3 tests/recordings/record.py [WORD...]
"""
import argparse
import lzma
import os
import shutil
import tempfile
from pathlib import Path

from cgroups import cpu_quota
from harness import ROOT, gctap
from planted import PROBLEMS, QUOTAS, THROTTLED, WORKLOADS


def record(problem, control):
    quota = cpu_quota(QUOTAS[control]) if problem is THROTTLED else problem.place()
    with tempfile.TemporaryDirectory() as folder, quota as enter:
        # Stacks name a script by its path, which must not be that of anybody's checkout.
        command = enter + [shutil.copy(word, folder) if Path(word).parent == WORKLOADS else word
                           for word in problem.command(control and problem is not THROTTLED)]
        done = gctap("run", "-t", "doctor,summary", "--record", "run.gctap", "--", *command, cwd=folder, status=None)
        recorded = Path(folder, "run.gctap").read_bytes()
    for private in ROOT, Path.home():
        assert f"{private}/".encode() not in recorded, f"the recording of {problem} names {private}"
    problem.recording(control).write_bytes(lzma.compress(recorded))
    print(problem.recording(control).name, done.stderr.partition("doctor: ")[2].partition("\n")[0], flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("only", nargs="*", help="just the recordings whose names hold one of these words")
    words = parser.parse_args().only or [""]
    # The programs are sized for two GC threads.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-2:])
    for problem in *PROBLEMS, THROTTLED:
        for control in False, True:
            if any(word in problem.recording(control).name for word in words):
                record(problem, control)


if __name__ == "__main__":
    main()
