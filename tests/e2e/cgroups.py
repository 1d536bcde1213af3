"""Makes a cgroup with a CPU quota, in version 1 or 2. No cgroup that was there before is changed."""
import contextlib
import os
from pathlib import Path

import pytest

from harness import run, until

PERIOD_US = 100_000


def possible_parents():
    """Each (version, folder) in which a new cgroup would have the CPU controller, nearest to our own first."""
    own = {controller: Path(path) for line in Path("/proc/self/cgroup").read_text().splitlines()
           for _, controllers, path in [line.split(":", 2)] for controller in controllers.split(",")}
    for line in Path("/proc/self/mountinfo").read_text().splitlines():
        *_, root, mount = line.split()[:5]
        kind, *_, options = line.split(" - ")[1].split()
        if kind == "cgroup" and "cpu" in options.split(",") and own["cpu"].is_relative_to(root):
            yield 1, mount / own["cpu"].relative_to(root)
        elif kind == "cgroup2" and own[""].is_relative_to(root):
            # In version 2, only the root both holds processes and passes controllers on, so this looks upwards too.
            below = own[""].relative_to(root)
            for folder in (mount / each for each in (below, *below.parents)):
                if "cpu" in (folder / "cgroup.subtree_control").read_text().split():
                    yield 2, folder


@contextlib.contextmanager
def made(folder):
    folder.mkdir()
    try:
        yield
    finally:
        until(lambda: not (folder / "cgroup.procs").read_text(), "the cgroup to be empty")
        folder.rmdir()


@contextlib.contextmanager
def cpu_quota(processors):
    """Gives the words that run a command with this many processors' time.

    A cgroup with less than one processor also gets the highest weight. Otherwise the other work on a busy machine
    would leave it less than its quota, and it would never be throttled.
    """
    quota = int(processors * PERIOD_US)
    limits = {1: {"cpu.cfs_period_us": PERIOD_US, "cpu.cfs_quota_us": quota}, 2: {"cpu.max": f"{quota} {PERIOD_US}"}}
    weights = {1: {"cpu.shares": 262_144}, 2: {"cpu.weight": 10_000}}
    refusal = "no cgroup has the CPU controller"
    for version, parent in possible_parents():
        folder = parent / f"gctap-test-{os.getpid()}-{quota}"
        enter = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', folder / "cgroup.procs"]
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(made(folder))
                for name, value in (limits[version] | (weights[version] if processors < 1 else {})).items():
                    (folder / name).write_text(str(value))
            except OSError as error:
                refusal = error
                continue
            entered = run(*enter, "true", status=None)
            if entered.returncode == 0:
                yield enter
                return
            refusal = entered.stderr
    pytest.skip(f"this user can make no cgroup with a quota of {processors} processors: {refusal}")
