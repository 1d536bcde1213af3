import os
import re
import resource
import signal

import pytest

from harness import ALL_VERSIONS, Running
from jvm_events import tap  # noqa: F401
from pages import browser, chromium, firefox  # noqa: F401

# The settings of the tests themselves. Any other variable could change what a runtime, a tool or gctap does.
KEPT_VARIABLES = re.compile(r"CI|(ASAN|UBSAN)_OPTIONS|PYTEST_\w+|GCTAP_(?!ADDRESS|CONFIG_DIR|ONLY)\w+")


def pytest_configure(config):
    config.addinivalue_line("markers", "other_version(needed=True): runs only under `./dev test --all`")


def pytest_collection_modifyitems(config, items):
    if ALL_VERSIONS:
        return
    others = [item for item in items
              if any(mark.kwargs.get("needed", True) for mark in item.iter_markers("other_version"))]
    config.hook.pytest_deselected(items=others)
    items[:] = [item for item in items if item not in others]


@pytest.fixture(scope="session", autouse=True)
def same_surroundings(tmp_path_factory):
    """What a test's processes inherit is the same for every user, however the tests were started."""
    home = tmp_path_factory.mktemp("home")
    kept = {name: value for name, value in os.environ.items() if KEPT_VARIABLES.fullmatch(name)}
    # The distribution's programs come before any that the user has installed.
    path = f"/usr/bin:{os.environ['PATH']}"
    os.environ.clear()
    os.environ.update(kept, PATH=path, HOME=str(home), GCTAP_CONFIG_DIR=str(home / "etc"), LANG="C.UTF-8", TZ="UTC")
    os.umask(0o022)
    # Some tests crash a process on purpose, and writing its core can take longer than gctap waits for a plugin.
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    # A shell's background jobs and nohup ignore these signals. Children inherit that, but do not inherit a handler.
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """Each test works in a folder of its own, which also has its config and its logs."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GCTAP_CONFIG_DIR", str(tmp_path / "etc"))
    monkeypatch.setenv("LOGS_DIRECTORY", str(tmp_path / "logs"))


@pytest.fixture(scope="module")
def two_processors():
    """For a file whose workloads are sized for a number of GC threads. The runtime sees two processors at most."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-2:])
    yield
    os.sched_setaffinity(0, allowed)


@pytest.fixture
def start():
    """Starts a command in the background, and kills its process group when the test ends."""
    started = []

    def start_one(*command, **options):
        started.append(Running(command, **options))
        return started[-1]

    yield start_one
    for running in started:
        running.kill_all()
