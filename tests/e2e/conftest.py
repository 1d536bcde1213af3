import pytest

from harness import ALL_VERSIONS, Running


def pytest_configure(config):
    config.addinivalue_line("markers", "other_version(needed=True): runs only under `./dev test --all`")


def pytest_collection_modifyitems(config, items):
    if ALL_VERSIONS:
        return
    others = [item for item in items
              if any(mark.kwargs.get("needed", True) for mark in item.iter_markers("other_version"))]
    config.hook.pytest_deselected(items=others)
    items[:] = [item for item in items if item not in others]


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """Each test works in a folder of its own, and sees neither the machine's config nor the user's options."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GCTAP_CONFIG_DIR", str(tmp_path / "etc"))
    monkeypatch.setenv("LOGS_DIRECTORY", str(tmp_path / "logs"))
    for name in "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS", "NODE_OPTIONS":
        monkeypatch.delenv(name, raising=False)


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
