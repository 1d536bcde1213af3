"""Compiles and runs the .NET workloads, with the SDK's own compiler and no package feed."""
import hashlib
import json
import tempfile
from pathlib import Path

from harness import BUILD, ROOT, RUNTIMES, missing, run, the

SOURCE = ROOT / "tests/workloads/Managed.cs"
# The oldest has the SDK. What it compiles runs on the others too.
VERSIONS = 8, 10
OFFLINE = "DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", "DOTNET_LTTNG=0"
CONFIG = {"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"},
                             "rollForward": "Major"}}


def home(version):
    return RUNTIMES / f"dotnet{version}/lib/dotnet"


def installed():
    return all((home(version) / "dotnet").exists() for version in VERSIONS)


def host(version, *settings):
    """The start of a command. `settings` are such as "gcServer=1"."""
    if not (home(version) / "dotnet").exists():
        missing(f".NET {version}")
    return ["env", *OFFLINE, *("DOTNET_" + setting for setting in settings), home(version) / "dotnet"]


def compiler(output):
    """The command that compiles the workloads."""
    sdk = home(VERSIONS[0])
    start = host(VERSIONS[0])
    references = [f"-r:{file}" for file in sorted(sdk.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll"))]
    return [*start, the(list(sdk.glob("sdk/*/Roslyn/bincore/csc.dll"))), "-nologo", "-optimize", "-debug:portable",
            "-warnaserror", f"-out:{output}", *references, SOURCE]


def assembly():
    """Compiles the workloads once for each state of their source, also if several tests ask at the same time."""
    folder = BUILD / "dotnet" / hashlib.sha256(SOURCE.read_bytes()).hexdigest()[:16]
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            made = Path(scratch, "made")
            made.mkdir()
            run(*compiler(made / "Managed.dll"))
            (made / "Managed.runtimeconfig.json").write_text(json.dumps(CONFIG))
            try:
                made.rename(folder)
            except OSError:
                assert folder.exists()
    return folder / "Managed.dll"


def managed(*arguments, version=VERSIONS[-1], settings=()):
    """The command that runs a workload."""
    return [*host(version, *settings), assembly(), *arguments]
