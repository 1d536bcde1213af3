"""The programs that have one planted problem each. With the argument "control", each is healthy."""
import contextlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from cgroups import memory_limit
from dotnet import managed
from harness import BUILD, ROOT, jdk, run, tool

WORKLOADS = ROOT / "tests/workloads"
RECORDINGS = ROOT / "tests/recordings"
G1 = "-XX:+UseG1GC -Xms128m -Xmx128m"
SERIAL = "-XX:+UseSerialGC -Xms128m -Xmx128m"


def place_under(memory_limit_mb):
    """Gives the words that go before a command."""
    return memory_limit(memory_limit_mb << 20) if memory_limit_mb else contextlib.nullcontext([])


@dataclass
class Problem:
    finding: str
    program: str
    flags: str = ""
    thread: Optional[str] = None
    jdks: range = range(17, 100)
    kind: Optional[str] = None  # what its program calls it, if that has several with this finding
    memory_limit_mb: Optional[int] = None

    def __str__(self):
        return "-".join(filter(None, [self.finding, self.kind, self.program]))

    def place(self):
        return place_under(self.memory_limit_mb)

    def command(self, control=False, version=None):
        arguments = [self.kind or self.finding, *(["control"] if control else [])]
        if self.program.endswith(".cs"):
            return managed(*arguments, settings=self.flags.split())
        if runtime := {".js": "node", ".py": "python3", ".rb": "ruby"}.get(Path(self.program).suffix):
            return [runtime, *self.flags.split(), WORKLOADS / self.program, *arguments]
        return [jdk(version) / "bin/java", *self.flags.split(), "-cp", BUILD / "workloads", self.program, *arguments]

    def recording(self, control=False):
        """A run of it that tests/recordings/record.py made."""
        return RECORDINGS / f"{self}{'-control' if control else ''}.gctap.xz"

    def line(self):
        """The number of the line that its source marks as the one to name, if it marks one."""
        source = WORKLOADS / (self.program + ("" if Path(self.program).suffix else ".java"))
        marked = [number for number, text in enumerate(source.read_text().splitlines(), 1)
                  if re.search(f"the line of {self.kind or self.finding}$", text)]
        return marked[0] if marked else None


PROBLEMS = [
    Problem("slow-to-stop", "Ills", SERIAL, "culprit"),
    Problem("explicit-gc", "Ills", G1, "culprit"),
    Problem("allocation-hog", "Ills", G1, "culprit"),
    Problem("large-objects", "Ills", G1, "culprit"),
    Problem("heap-growth", "Ills", G1),
    Problem("card-storm", "Ills", G1),
    Problem("allocation-stall", "Ills", "-XX:+UseZGC -Xms128m -Xmx128m", "culprit"),
    Problem("gc-thrash", "Ills", SERIAL),
    Problem("metaspace-growth", "ServiceIlls", SERIAL + " -XX:MetaspaceSize=2m -XX:MinMetaspaceFreeRatio=20",
            "culprit"),
    Problem("direct-memory", "ServiceIlls", G1 + " -XX:MaxDirectMemorySize=8m", "culprit"),
    Problem("gc-locker", "ServiceIlls", G1 + " -Xmn16m", "culprit", jdks=range(17, 22)),
    Problem("slow-references", "ServiceIlls", G1, "culprit"),
    Problem("evacuation-failure", "ServiceIlls", G1 + " -Xmn64m -XX:+IgnoreUnrecognizedVMOptions "
            "-XX:+UnlockDiagnosticVMOptions -XX:-G1UsePreventiveGC"),
    Problem("premature-promotion", "ServiceIlls", "-XX:+UseSerialGC -Xms96m -Xmx96m -Xmn12m"),
    Problem("allocation-hog", "ServiceIlls", G1, "exec-*"),
    Problem("default-serial", "ServiceIlls", "-XX:ActiveProcessorCount=1 -Xms256m -Xmx256m"),
    Problem("tool-stops", "ServiceIlls", G1, "culprit"),
    Problem("out-of-memory", "ServiceIlls", G1, "culprit"),
    Problem("memory-growth", "MemoryIlls", G1, kind="deflaters"),
    Problem("memory-growth", "MemoryIlls", G1, "upload", kind="threads"),
    Problem("memory-growth", "MemoryIlls", G1 + " -XX:MaxDirectMemorySize=1g", kind="buffers"),
    Problem("over-limit", "MemoryIlls", "-XX:+UseG1GC -Xms300m -Xmx300m", memory_limit_mb=390),
    Problem("string-table", "MemoryIlls", "-XX:+UseParallelGC -Xms256m -Xmx256m -Xmn32m"),
    Problem("soft-references", "MemoryIlls", SERIAL),
    Problem("explicit-gc", "Managed.cs", "", "culprit"),
    Problem("large-objects", "Managed.cs", "GCgen0size=1000000", "culprit"),
    Problem("premature-promotion", "Managed.cs", "GCgen0size=100000"),
    Problem("gc-thrash", "Managed.cs", "GCHeapHardLimit=4000000"),
    # What dies during incremental marking stays for that cycle, and on a busy machine it would fill so tight a heap.
    Problem("gc-thrash", "ills.js",
            "--max-old-space-size=64 --no-detect-ineffective-gcs-near-heap-limit --no-incremental-marking"),
    Problem("premature-promotion", "ills.js", "--max-semi-space-size=2"),
    Problem("heap-growth", "ills.js"),
    Problem("direct-memory", "ills.js"),
    Problem("futile-collections", "ills.py"),
    Problem("memory-growth", "memory_ills.py", kind="cache"),
    Problem("cyclic-garbage", "memory_ills.py"),
    Problem("malloc-retention", "memory_ills.py"),
    Problem("small-heap", "ills.rb"),
    Problem("direct-memory", "ills.rb"),
    Problem("explicit-gc", "ills.rb"),
]

# This has its problem under the first quota of processors, and healthy under the second.
THROTTLED = Problem("cpu-throttled", "Ills", G1)
QUOTAS = 0.2, 4

# Each finding of ills.go, and the variables that the problem has and its control has not.
GO_PROBLEMS = {"small-heap": [], "gc-thrash": ["GOMEMLIMIT=46MiB"]}


def go_program(source, folder):
    environment = {**os.environ, "GOCACHE": f"{folder}/cache", "GOFLAGS": "", "CGO_ENABLED": "0"}
    run(tool("go"), "build", "-o", program := Path(folder, Path(source).stem), WORKLOADS / source, env=environment)
    return program
