"""Runs JDK 8, for the logs that it writes."""
from harness import BUILD, RUNTIMES, missing

HOME = RUNTIMES / "jdk8"
COLLECTORS = {"Serial": "Serial", "Parallel": "Parallel", "CMS": "ConcMarkSweep", "G1": "G1"}
EVERYTHING = [f"-XX:+Print{name}" for name in (
    "GCDetails", "GCDateStamps", "GCID", "TenuringDistribution", "HeapAtGC", "ReferenceGC", "AdaptiveSizePolicy",
    "GCApplicationStoppedTime", "GCApplicationConcurrentTime")]


def churn(collector, *flags):
    """The command that runs CountedChurn."""
    if not (HOME / "bin/javac").exists():
        missing("JDK 8")
    return [HOME / "bin/java", f"-XX:+Use{COLLECTORS[collector]}GC", "-Xms48m", "-Xmx48m", "-Xmn8m", *flags,
            "-cp", BUILD / "workloads", "CountedChurn"]
