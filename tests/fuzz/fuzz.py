"""Runs the fuzzers side by side. Their corpora, logs and finds stay in fuzz/ of the build tree.

usage: fuzz.py [SECONDS [FUZZER...]]
"""
import os
import re
import subprocess
import sys
import tempfile

import seeds
from harness import BUILD

FOLDER = BUILD / "fuzz"
FUZZERS = "ring", "replay", "config", "assembly", "heap", "jfr"
FIND = re.compile(r"runtime error: |^SUMMARY: (?!Undefined)|Assertion ")


def start(name, seconds):
    corpus = FOLDER / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(getattr(seeds, name)()):
        (corpus / f"seed-{number}").write_bytes(seed)
    # With this many edges, the entropic schedule's bookkeeping would take nine tenths of the time.
    with open(FOLDER / f"{name}.log", "wb") as log:
        return subprocess.Popen([BUILD / f"bin/fuzz_{name}", corpus, f"-max_total_time={seconds}",
                                 f"-max_len={32768 if name in ('assembly', 'jfr') else 16384}",
                                 "-entropic=0", "-timeout=60", "-close_fd_mask=3", "-print_final_stats=1",
                                 f"-artifact_prefix={FOLDER}/{name}-"], stderr=log)


def main(seconds="600", *names):
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["LOGS_DIRECTORY"] = scratch
        for name, fuzzer in {name: start(name, seconds) for name in names or FUZZERS}.items():
            status = fuzzer.wait()
            log = (FOLDER / f"{name}.log").read_text(errors="replace").splitlines()
            finds = [line for line in log if FIND.search(line)]
            print(name, *[line for line in log if " cov: " in line][-1:], *finds, sep="\n  ")
            failed = failed or status != 0 or bool(finds)
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
