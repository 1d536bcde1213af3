import pytest

from harness import Running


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
