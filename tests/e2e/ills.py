"""The programs that have one planted ill each. With the argument "control", each is healthy."""
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from dotnet import managed
from harness import BUILD, ROOT, jdk, run, tool

WORKLOADS = ROOT / "tests/workloads"
RECORDINGS = ROOT / "tests/recordings"
G1 = "-XX:+UseG1GC -Xms128m -Xmx128m"
SERIAL = "-XX:+UseSerialGC -Xms128m -Xmx128m"


@dataclass
class Ill:
    finding: str
    program: str
    flags: str = ""
    thread: Optional[str] = None
    jdks: range = range(17, 100)

    def __str__(self):
        return f"{self.finding}-{self.program}"

    def command(self, control=False, version=None):
        arguments = [self.finding, *(["control"] if control else [])]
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
                  if re.search(f"the line of {self.finding}$", text)]
        return marked[0] if marked else None


ILLS = [
    Ill("slow-to-stop", "Ills", SERIAL, "culprit"),
    Ill("explicit-gc", "Ills", G1, "culprit"),
    Ill("allocation-hog", "Ills", G1, "culprit"),
    Ill("large-objects", "Ills", G1, "culprit"),
    Ill("heap-growth", "Ills", G1),
    Ill("card-storm", "Ills", G1),
    Ill("allocation-stall", "Ills", "-XX:+UseZGC -Xms128m -Xmx128m", "culprit"),
    Ill("gc-thrash", "Ills", SERIAL),
    Ill("metaspace-growth", "ServiceIlls", SERIAL + " -XX:MetaspaceSize=2m -XX:MinMetaspaceFreeRatio=20", "culprit"),
    Ill("direct-memory", "ServiceIlls", G1 + " -XX:MaxDirectMemorySize=8m", "culprit"),
    Ill("gc-locker", "ServiceIlls", G1 + " -Xmn16m", "culprit", jdks=range(17, 22)),
    Ill("slow-references", "ServiceIlls", G1, "culprit"),
    Ill("evacuation-failure", "ServiceIlls", G1 + " -Xmn64m -XX:+IgnoreUnrecognizedVMOptions "
        "-XX:+UnlockDiagnosticVMOptions -XX:-G1UsePreventiveGC"),
    Ill("premature-promotion", "ServiceIlls", "-XX:+UseSerialGC -Xms96m -Xmx96m -Xmn12m"),
    Ill("allocation-hog", "ServiceIlls", G1, "exec-*"),
    Ill("default-serial", "ServiceIlls", "-XX:ActiveProcessorCount=1 -Xms256m -Xmx256m"),
    Ill("tool-stops", "ServiceIlls", G1, "culprit"),
    Ill("out-of-memory", "ServiceIlls", G1, "culprit"),
    Ill("explicit-gc", "Managed.cs", "", "culprit"),
    Ill("large-objects", "Managed.cs", "GCgen0size=1000000", "culprit"),
    Ill("premature-promotion", "Managed.cs", "GCgen0size=100000"),
    Ill("gc-thrash", "Managed.cs", "GCHeapHardLimit=4000000"),
    # What dies during incremental marking stays for that cycle, and on a busy machine it would fill so tight a heap.
    Ill("gc-thrash", "ills.js",
        "--max-old-space-size=64 --no-detect-ineffective-gcs-near-heap-limit --no-incremental-marking"),
    Ill("premature-promotion", "ills.js", "--max-semi-space-size=2"),
    Ill("futile-collections", "ills.py"),
    Ill("small-heap", "ills.rb"),
    Ill("direct-memory", "ills.rb"),
    Ill("explicit-gc", "ills.rb"),
]

# This is ill under the first quota of processors, and healthy under the second.
THROTTLED = Ill("cpu-throttled", "Ills", G1)
QUOTAS = 0.2, 4

# Each finding of ills.go, and the variables that the ill has and its control has not.
GO_ILLS = {"small-heap": [], "gc-thrash": ["GOMEMLIMIT=46MiB"]}


def go_program(source, folder):
    environment = {**os.environ, "GOCACHE": f"{folder}/cache", "GOFLAGS": "", "CGO_ENABLED": "0"}
    run(tool("go"), "build", "-o", program := Path(folder, Path(source).stem), WORKLOADS / source, env=environment)
    return program
