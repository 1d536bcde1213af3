"""What a seed decides: the target, its script and the faults. None of it depends on timing."""
import signal
from random import Random

import dotnet
from harness import ALL_VERSIONS, BUILD, ROOT, SANITIZED, java

HERE = ROOT / "tests/torture"
TARGETS = "the C source", "a JVM", "CPython", "Node", "Ruby"
C, JVM, CPYTHON, NODE, RUBY = TARGETS
DOTNET = ".NET"
TARGETS += (DOTNET,) * (ALL_VERSIONS and dotnet.installed())

FATAL = "kill_child", "kill_parent", "kill_both", "starve_of_memory"
AT_ANY_TIME = "kill_child", "kill_parent", "kill_both", "pause_child", "pause_parent", "starve_of_cpu"
ONCE_READY = "stop_child", "fill_disk", "break_ring", "scribble", "switch_sampling", "stall_viewer", "remove_probes"
# The sanitizers need descriptors and memory of their own, and report faults that are not there when they get none.
ONCE_READY += () if SANITIZED else ("starve_of_descriptors", "starve_of_memory")
ARRANGED = ("fill_ring", "fill_pipe", "full_device", "close_descriptors", "archive_classes", "fork_while_stopped",
            "fork_with_few_descriptors", "exhaust_memory", "kill_judge")
FAULTS = AT_ANY_TIME + ONCE_READY + ARRANGED

# The faults that only some targets can have.
ONLY_FOR = {"fill_ring": [C], "close_descriptors": [C], "archive_classes": [JVM],
            "switch_sampling": [JVM, NODE, DOTNET],
            "fork_while_stopped": [CPYTHON, RUBY], "fork_with_few_descriptors": [CPYTHON, RUBY],
            "exhaust_memory": [CPYTHON], "remove_probes": [CPYTHON, NODE, RUBY, DOTNET],
            "stall_viewer": [C, CPYTHON, NODE, RUBY, DOTNET]}
WEIGHTS = {C: 5, JVM: 3, CPYTHON: 1, NODE: 1, RUBY: 1, DOTNET: 1}
# What a fault adds to the script, and before which of its lines.
LINES = {"close_descriptors": (2, "close /dev/null"), "fill_ring": (1, "flood 200"), "remove_probes": (99, "spawn"),
         "fork_while_stopped": (1, "fork 20"), "fork_with_few_descriptors": (2, "fork 70"),
         "exhaust_memory": (2, "exhaust 60")}


def targets_for(fault):
    return ONLY_FOR.get(fault, TARGETS)


class Plan:
    """With `named` faults, these strike one after another, from the first line of the script."""

    def __init__(self, seed, named=()):
        self.random = random = Random(seed)
        self.faults = list(named) or [FAULTS[seed % len(FAULTS)]]
        targets = [target for target in TARGETS if all(target in targets_for(fault) for fault in self.faults)]
        self.target = targets[0] if named else random.choices(targets, [WEIGHTS[target] for target in targets])[0]
        if not named and random.randrange(2):
            self.faults.append(random.choice([fault for fault in FAULTS
                                              if self.target in targets_for(fault) and fault not in self.faults]))
        self.command, script, endings = self.choose_program()
        # Only a run that would have succeeded can show whether it was judged.
        self.ending = "" if self.has("kill_judge") else random.choice(endings)
        for fault in self.faults:
            if fault in LINES:
                script.insert(*LINES[fault])
        self.script = tuple(script)
        # Step 0 is the start of the command, and step N the Nth line of its script.
        self.strikes = []
        for number, fault in enumerate(self.faults, 1):
            self.add_strikes(fault, number if named else random.randint(fault not in AT_ANY_TIME, len(script)))

    def choose_program(self):
        """Returns the command, its script, and the ways in which it may end."""
        common = ["allocate 20", "gc", "allocate 20"]
        if self.target == CPYTHON:
            command = "/usr/bin/python3", "-u", HERE / "service.py"
            return command, [*common, "gc"], ("", "exit 3", "halt 4", signal.SIGKILL)
        if self.target == RUBY:
            return ("ruby", HERE / "service.rb"), [*common, "gc"], ("", "exit 3", "halt 4", signal.SIGKILL)
        if self.target == NODE:
            return ("node", "--expose-gc", HERE / "service.js"), [*common, "gc"], ("", "exit 3", signal.SIGKILL)
        if self.target == DOTNET:
            settings = "GCgen0size=400000", f"gcServer={self.random.randrange(2)}"
            command = dotnet.managed("serve", version=self.random.choice(dotnet.VERSIONS), settings=settings)
            return tuple(command), [*common, "churn 25"], ("", "exit 3", signal.SIGKILL)
        if self.target == C:
            script = ["publish 50", "complain", "publish 300", *self.random.choice(([], ["abandon 40"])), "publish 50"]
            return (BUILD / "workloads/counted",), script, ("", "exit 3", "halt 4", "abort", signal.SIGKILL)
        flags = ["-XX:-UsePerfData", "-XX:TieredStopAtLevel=1"]
        collector = self.random.choice(("Serial", "Parallel", "G1", "G1", "Z", "Shenandoah"))
        command = java(*flags, "Service", collector=collector, heap="24m")
        if self.has("archive_classes"):
            # An archive cannot be made of classes from a folder.
            command = java(*flags, "-XX:ArchiveClassesAtExit=classes.jsa", "-Xlog:cds*=off", "-cp", "service.jar",
                           "Service", heap="24m")
        return tuple(command), [*common, "threads 3"], ("", "exit 3", "halt 4", "hoard", signal.SIGABRT, signal.SIGKILL)

    def add_strikes(self, fault, step):
        if fault in ("fill_ring", "fork_while_stopped"):
            self.strikes.append((1, "stop_child"))
        elif fault == "kill_judge":
            self.strikes.append((step, "kill_child"))
        elif fault == "switch_sampling":
            self.strikes += [(1, "start_sampling"), (max(step, 3), "stop_sampling")]
        elif fault == "remove_probes":
            # They must be gone before the last line starts another runtime.
            self.strikes.append((min(step, self.script.index("spawn")), fault))
        elif fault not in ARRANGED:
            self.strikes.append((step, fault))

    def __str__(self):
        return f"{self.faults} at {self.strikes}: {' '.join(map(str, self.command))} {self.script} {self.ending!r}"

    def has(self, *faults):
        return any(fault in self.faults for fault in faults)
