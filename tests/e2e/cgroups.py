"""Makes a cgroup with a CPU quota or a memory limit, in version 1 or 2. No cgroup that was there before is changed."""
import contextlib
import itertools
import os
from pathlib import Path

import pytest

from harness import run, until

PERIOD_US = 100_000
serial_numbers = itertools.count()


def possible_parents(wanted):
    """Each (version, folder) in which a new cgroup would have this controller, nearest to our own first."""
    own = {controller: Path(path) for line in Path("/proc/self/cgroup").read_text().splitlines()
           for _, controllers, path in [line.split(":", 2)] for controller in controllers.split(",")}
    for line in Path("/proc/self/mountinfo").read_text().splitlines():
        *_, root, mount = line.split()[:5]
        kind, *_, options = line.split(" - ")[1].split()
        if kind == "cgroup" and wanted in options.split(",") and own[wanted].is_relative_to(root):
            yield 1, mount / own[wanted].relative_to(root)
        elif kind == "cgroup2" and own[""].is_relative_to(root):
            # In version 2, only the root both holds processes and passes controllers on, so this looks upwards too.
            below = own[""].relative_to(root)
            for folder in (mount / each for each in (below, *below.parents)):
                if wanted in (folder / "cgroup.subtree_control").read_text().split():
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
def limited(controller, settings, suffix=""):
    """Gives the words that run a command in a new cgroup. `settings` has its files' values, by version."""
    refusal = "no cgroup has that controller"
    for version, parent in possible_parents(controller):
        folder = parent / f"gctap-test-{os.getpid()}-{next(serial_numbers)}{suffix}"
        enter = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', folder / "cgroup.procs"]
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(made(folder))
                for name, value in settings[version].items():
                    if "swap" not in name or (folder / name).exists():
                        (folder / name).write_text(str(value))
            except OSError as error:
                refusal = error
                continue
            entered = run(*enter, "true", status=None)
            if entered.returncode == 0:
                yield enter
                return
            refusal = entered.stderr
    pytest.skip(f"this user can make no cgroup with a {controller} limit: {refusal}")


def cpu_quota(processors):
    """A cgroup with less than one processor also gets the highest weight. Otherwise the other work on a busy machine
    would leave it less than its quota, and it would never be throttled."""
    quota = int(processors * PERIOD_US)
    settings = {1: {"cpu.cfs_period_us": PERIOD_US, "cpu.cfs_quota_us": quota}, 2: {"cpu.max": f"{quota} {PERIOD_US}"}}
    if processors < 1:
        settings[1]["cpu.shares"], settings[2]["cpu.weight"] = 262_144, 10_000
    return limited("cpu", settings)


def memory_limit(size, kills_all=False, suffix=""):
    """Only version 2 can have the kernel kill all of a cgroup's processes together. `suffix` ends its name."""
    return limited("memory", {1: {"memory.limit_in_bytes": size, "memory.swappiness": 0},
                              2: {"memory.max": size, "memory.swap.max": 0, "memory.oom.group": int(kills_all)}},
                   suffix)


def peak_of(enter):
    """The most memory that was charged to the cgroup that these words enter."""
    files = [enter[-1].with_name(name) for name in ("memory.peak", "memory.max_usage_in_bytes")]
    return int(next(file for file in files if file.exists()).read_text())
