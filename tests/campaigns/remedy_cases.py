"""The planted programs on other runtimes, collectors and settings, so that every remedy is tried wherever it is given.

Each case names a setting that its remedy must hold.
"""
from pathlib import Path

import dotnet
from harness import BUILD, jdk
from planted import G1, SERIAL, WORKLOADS
from runtimes import program

PARALLEL = "-XX:+UseParallelGC -Xms128m -Xmx128m"
SLOW_READER = '"$@" | while [ -n "$(head -c 16384)" ]; do sleep 0.1; done'


def case(finding, setting, where, command, kind=None, **more):
    command = [*command, kind or finding]
    return {"name": f"{finding}-{where}", "finding": finding, "setting": setting, "command": command,
            "control": [*command, "control"], **more}


def java(flags, main, version=None):
    return [jdk(version) / "bin/java", *flags.split(), "-cp", BUILD / "workloads", main]


def script(version, name, *flags):
    return [program(version, {".js": "node", ".py": "python3", ".rb": "ruby"}[Path(name).suffix]), *flags,
            WORKLOADS / name]


def of_hotspot():
    yield case("explicit-gc", "DisableExplicitGC", "serial", java(SERIAL, "Ills"))
    yield case("explicit-gc", "DisableExplicitGC", "parallel", java(PARALLEL, "Ills"))
    yield case("gc-thrash", "-Xmx", "parallel", java("-XX:+UseParallelGC -Xms160m -Xmx160m", "Ills"))
    yield case("premature-promotion", "-Xmn", "parallel",
               java("-XX:+UseParallelGC -Xms96m -Xmx96m -Xmn12m", "ServiceIlls"))
    yield case("allocation-hog", "-Xms", "small-start", java("-XX:+UseSerialGC -Xms48m -Xmx2g", "Ills"))
    yield case("allocation-stall", "-Xmx", "shenandoah", java("-XX:+UseShenandoahGC -Xms96m -Xmx96m", "Ills"))
    yield case("malloc-retention", "MALLOC_", "hotspot", java(G1 + " -XX:MaxDirectMemorySize=1g", "MemoryIlls"))
    logging = java(G1 + " -Xmn4m -Xlog:gc*=debug", "Ills") + ["explicit-gc", "control"]
    yield {"name": "blocked-pause-pipe", "finding": "blocked-pause", "setting": "-Xlog:async",
           "command": ["sh", "-c", SLOW_READER, "sh", *logging],
           "control": ["sh", "-c", '"$@" >/dev/null', "sh", *logging]}


def of_node():
    tight = "--max-old-space-size=64", "--no-detect-ineffective-gcs-near-heap-limit", "--no-incremental-marking"
    for version in "node24", "node26":
        yield case("gc-thrash", "max-old-space-size", version, script(version, "ills.js", *tight))
        yield case("premature-promotion", "max-semi-space-size", version,
                   script(version, "ills.js", "--max-semi-space-size=2"))
    yield case("over-limit", "max-old-space-size", "node",
               script("system", "memory_ills.js", "--max-old-space-size=4096"), memory_limit_mb=480)
    yield case("malloc-retention", "MALLOC_", "node", script("system", "memory_ills.js", "--expose-gc"))


def of_dotnet():
    yield case("premature-promotion", "GCgen0size", "dotnet8",
               dotnet.managed(version=8, settings=["GCgen0size=100000"]))
    yield case("over-limit", "GCHeapHardLimit", "dotnet",
               dotnet.managed(settings=["GCHeapHardLimit=40000000", "GCgen0size=8000000"]), memory_limit_mb=400)
    yield case("malloc-retention", "MALLOC_", "dotnet", dotnet.managed())


def of_scripts():
    yield case("futile-collections", "set_threshold", "python313", script("python313", "ills.py"))
    for version in "ruby34", "ruby4":
        yield case("small-heap", "RUBY_GC_HEAP_0_INIT_SLOTS", version, script(version, "ills.rb"))
    for version in "ruby32", "ruby34", "ruby4":
        yield case("direct-memory", "RUBY_GC_MALLOC_LIMIT", version, script(version, "ills.rb"))
    yield case("malloc-retention", "MALLOC_", "ruby", script("system", "ills.rb"))


def remedy_cases():
    return [*of_hotspot(), *of_node(), *of_dotnet(), *of_scripts()]
