"""Traces a real OpenJ9, and holds each figure to the JVM's own log and tracers from the same run.

No package has OpenJ9, so give the home of one, with JDK 17 or later. Its JVMs are attached through a folder and a
semaphore of their own, so no other JVM is woken.
"""
import argparse
import contextlib
import os
import random
import re
import shutil
import struct
import sys
import tempfile
import traceback
import zipfile
from pathlib import Path

import doctor
import openj9_oracle as oracle
from harness import BUILD, GCTAP, ROOT, Running, gctap, parse_records, records, run, summary, the, until
from hosts import NAMESPACES, Host
from planted import Problem

POLICIES = "gencon", "optthruput", "optavgpause", "balanced", "metronome"
TWO_NODES = "-Xnuma:none", "-XXgc:fvtest_tarokSimulateNUMA=2"
OUTPUT = "-t", oracle.TRACERS, *oracle.OPTIONS, "-o", "out", "--format", "json"
HEAP = "-Xms64m", "-Xmx64m"
FIXED = "-Xms128m -Xmx128m"
SAMPLER = f"-agentpath:{BUILD}/lib/gctap/probes/openj9.so"
# Objects have other sizes than on HotSpot, so some heaps are not as in planted.py.
ILLS = [
    Problem("explicit-gc", "Ills", FIXED, "culprit"),
    Problem("allocation-hog", "OpenJ9Ills", FIXED, "culprit"),
    Problem("large-objects", "Ills", FIXED, "culprit"),
    Problem("heap-growth", "Ills", FIXED),
    Problem("card-storm", "Ills", FIXED + " -Xgcpolicy:balanced"),
    Problem("gc-thrash", "Ills", "-Xms76m -Xmx76m -Xgcpolicy:optthruput"),
    # A concurrent mark can outlast this program, and no collection is forced for classes while one is under way.
    Problem("metaspace-growth", "OpenJ9Ills", FIXED + " -Xgc:classUnloadingKickoffThreshold=200,noConcurrentMark",
            "culprit"),
    Problem("direct-memory", "ServiceIlls", FIXED + " -XX:MaxDirectMemorySize=8m", "culprit"),
    Problem("gc-locker", "ServiceIlls", FIXED + " -Xmn16m", "culprit"),
    Problem("slow-references", "ServiceIlls", FIXED, "culprit"),
    Problem("evacuation-failure", "OpenJ9Ills", FIXED + " -Xmn48m -Xgcpolicy:balanced"),
    Problem("premature-promotion", "ServiceIlls", "-Xms96m -Xmx96m -Xmn6m"),
]
# Only samples give the lines of these.
SAMPLED = "allocation-hog", "large-objects", "heap-growth"
home = Path()


def java(*arguments):
    return [home / "bin/java", "-Xdump:none", f"-Dcom.ibm.tools.attach.directory={Path.cwd()}/attach", "-cp",
            BUILD / "workloads", *arguments]


def mixture(policy, *options):
    return java(f"-Xgcpolicy:{policy}", *HEAP, "-Xverbosegclog:gc.xml", oracle.tracers_of(policy), *options, "Mixture")


def log(name="gc.xml"):
    return Path(name).read_text("utf-8", "replace")


@contextlib.contextmanager
def started(*command, **options):
    running = Running(command, **options)
    try:
        yield running
    finally:
        running.kill_all()


def traced(command, flags=OUTPUT, **options):
    """Returns what gctap and the command wrote to stderr."""
    return gctap("run", *flags, "--", *command, **options).stderr


def by_run(policy, *options):
    tgc = traced(mixture(policy, *options))
    assert summary()["runtime"] == "OpenJ9" and summary()["collector"] == policy
    return oracle.check_run(log(), tgc)


def behind_a_script(policy):
    tgc = traced(["sh", "-c", '"$@" 2>tgc.txt; true', "sh", *mixture(policy)])
    assert tgc == "" and summary()["title"] == "Mixture" and Path(f"out/summary-{summary()['pid']}.jsonl").exists()
    allocated = sum(each["allocated_bytes"] for each in records("allocctx", "allocator")
                    if each["thread"].startswith("mixer <"))
    if policy == "metronome":
        allocated = summary()["allocated_bytes"]
    # Each thread also makes a large array for every 16 MB.
    # Metronome rounds objects up, and gctap counts its allocation only as far as its last pause.
    assert 300 << 20 <= allocated <= (400 if policy == "metronome" else 345) << 20, allocated
    return oracle.check_run(log(), log("tgc.txt"))


@contextlib.contextmanager
def attached(jvm, *flags):
    until(lambda: list(Path("attach").glob("*/attachInfo")), "the JVM to offer itself")
    with started(GCTAP, "attach", *flags, jvm.service_pid) as tracer:
        until(lambda: "attached to" in tracer.stderr() or tracer.process.poll() is not None, "the attach")
        assert "attached to" in tracer.stderr(), tracer.stderr()
        yield tracer


def by_attach(policy, *options):
    with started(*mixture(policy, *options)) as jvm, attached(jvm.ready(), *OUTPUT) as tracer:
        unseen = log()
        jvm.tell("go")
        assert jvm.finish() == 0 and tracer.finish() == 0
        assert policy == "metronome" or 300 << 20 <= summary()["allocated_bytes"] <= 345 << 20, summary()
        return oracle.check_run(log(), jvm.stderr(), unseen)


def after_an_agent_that_collects():
    """What the agent's premain allocates is from before the trace."""
    with zipfile.ZipFile("agent.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Premain-Class: Mixture\n")
    traced(java(*HEAP, "-javaagent:agent.jar", "Mixture"))
    assert 300 << 20 <= summary()["allocated_bytes"] <= 345 << 20, summary()


def with_the_jvms_card_tracer():
    """A stock Balanced does not start with it."""
    if run(*java("-Xgcpolicy:balanced", "-Xtgc:cardcleaning", "-version"), status=None).returncode != 0:
        return "this JVM does not start with -Xtgc:cardcleaning, so there is nothing to compare"
    return by_run("balanced", "-Xtgc:cardcleaning")


def beside_a_log(options=(), variables=None):
    """Wherever the user has asked for it, it comes to stderr as it would, and gctap has each of its pauses."""
    Path("options").write_text("-verbose:gc\n")
    errors = traced(java(*HEAP, *options, "Mixture"), env={**os.environ, **(variables or {})})
    assert errors.count("</verbosegc>") == 1
    theirs, ours = oracle.logged_pauses(errors), records("verbose", "pause")
    assert theirs and [each["duration_ms"] for each in ours[-len(theirs):]] == [time for time, _ in theirs]
    assert (len(ours) > len(theirs)) == ("-Dverbose=true" in options)
    return len(theirs)


def with_its_log_switched_off():
    errors = traced(java(*HEAP, "-verbose:gc", "-Dverbose=false", "-Dcalls=3", "Mixture"))
    theirs, ours = oracle.logged_pauses(errors), records("verbose", "pause")
    assert [each["duration_ms"] for each in ours[:len(theirs)]] == [time for time, _ in theirs]
    assert len(ours) > len(theirs) + 6 and "<sys-start" not in errors and errors.count("switched verbose GC off") == 1
    return len(theirs), len(ours)


def attach_does_not_switch_a_log_on_again():
    with started(*java(*HEAP, "-verbose:gc", "-Dverbose=false", "Mixture")) as jvm:
        jvm.ready().tell("go")
        before = jvm.stderr()
        with attached(jvm, *OUTPUT) as tracer:
            assert jvm.finish() == 0 and tracer.finish() == 0
        assert "<exclusive" not in jvm.stderr()[len(before):]
    assert "switched verbose GC off" in records("numa", "unavailable")[0]["reason"]


def the_program_sees_its_own_options():
    environment = {**os.environ, "IBM_JAVA_OPTIONS": "-Dfrom.variable=1"}
    command = java("-Xverbosegclog:gc.xml", "-Dmb=2", "Mixture")
    run(*command, env=environment)
    bare = re.findall(r"<vmarg .*", log())
    traced(command, env=environment)
    assert re.findall(r"<vmarg .*", log()) == bare and sum("from.variable" in each for each in bare) == 1


def in_the_deprecated_format():
    errors = traced(java(*HEAP, "-Xgcpolicy:optthruput", "-Xgc:verboseFormat=deprecated", "-verbose:gc", "Mixture"))
    assert summary()["pauses"]["count"] == errors.count("<gc type=") > 0


def settings_are_the_jvms(*options):
    sizes = {name: int(number) << {"": 0, "K": 10, "M": 20, "G": 30}[unit] for name, number, unit in re.findall(
        r"^ +-(Xmx|Xmnx)(\d+)([KMG]?) ", traced(java(*options, "-verbose:sizes", "-version"),
                                                ("--record", "run.gctap", "-t", "summary")), re.M)}
    plugin = Path("dump.so").absolute()
    run("cc", "-shared", "-fPIC", "-I", ROOT / "sdk/include", ROOT / "tests/e2e/dump.c", "-o", plugin)
    start = the(parse_records(gctap("replay", "-t", plugin, "run.gctap").stdout, "process_start"))
    assert {each["name"]: each["number"] for each in start["settings"] if each["name"] in sizes} == sizes
    return sizes


def attach_again_and_top():
    with started(*java(*HEAP, "Service")) as jvm:
        pid = jvm.ready().service_pid
        row = the(parse_records(gctap("top", "--once", "--format", "json", pid).stdout))
        assert row["runtime"] == "OpenJ9" and row["resident_bytes"] > 0
        for turn in range(3):
            with attached(jvm, "-t", "summary", "-o", f"out{turn}", "--format", "json") as tracer:
                jvm.tell("gc")
                until(lambda: the(parse_records(gctap("top", "--once", "--format", "json", pid).stdout)).get("pauses"))
                tracer.process.kill() if turn == 1 else tracer.process.terminate()
                tracer.finish()
            jvm.tell("allocate 20")
            assert turn == 1 or summary(f"out{turn}")["pauses"]["count"] == 2
        until(lambda: "gctap-ring" not in Path(f"/proc/{pid}/maps").read_text(), "the probe to let go of its ring")
        assert jvm.finish() == 0
        # JDK 21 warns of any agent that is loaded into it.
        assert all(line.startswith("WARNING: ") for line in jvm.stderr().splitlines()), jvm.stderr()
    assert not list(Path("attach").glob("*/replyInfo"))


def attach_in_other_namespaces():
    if run("unshare", "--net", "--ipc", "true", status=None).returncode != 0:
        return "this user cannot make namespaces"
    up = ("import fcntl, os, socket, struct, sys; "
          "fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1)); os.execv(sys.argv[1], sys.argv[1:])")
    with started("unshare", "--net", "--ipc", sys.executable, "-c", up, *mixture("gencon")) as jvm:
        with attached(jvm.ready(), *OUTPUT) as tracer:
            jvm.tell("go")
            assert jvm.finish() == 0 and tracer.finish() == 0
    return oracle.check_pauses(log())


def attach_to_all():
    """On a host of its own, with one JVM that was there first and one that comes later."""
    if run("unshare", *NAMESPACES, "--fork", "true", status=None).returncode != 0:
        return "this user cannot make namespaces"
    with Host() as host:
        def serve(policy):
            return host.start(*java(f"-Xgcpolicy:{policy}", *HEAP, f"-Xverbosegclog:{policy}.xml", "Mixture")).ready()

        jvms = {"gencon": serve("gencon")}
        tracer = host.start(GCTAP, "attach", "--all", "-t", "verbose", "-o", "out", "--format", "json")
        jvms["balanced"] = serve("balanced")
        counts = {}
        for policy, jvm in jvms.items():
            output = Path(f"out/verbose-{jvm.service_pid}.jsonl")
            until(output.exists, f"the attach to {policy}")
            unseen = len(log(f"{policy}.xml"))
            jvm.tell("go")
            assert jvm.finish() == 0
            theirs = [time for time, _ in oracle.logged_pauses(log(f"{policy}.xml")[unseen:])]
            until(lambda: [each["duration_ms"] for each in parse_records(output.read_text(), "pause")] == theirs,
                  f"the pauses of {policy}")
            counts[policy] = len(theirs)
        assert all(counts.values()) and "is not followed" not in tracer.stderr(), tracer.stderr()
    return counts


def with_other_offsets(description, chance, seed):
    """Moves some fields of each structure, as another build of the JVM would."""
    changed, draws, at = bytearray(description), random.Random(seed), 20
    for _ in range(struct.unpack_from("I", description, 16)[0]):
        fields, constants = struct.unpack_from("II", description, at + 12)
        for place in range(at + 28, at + 20 + 12 * fields, 12):
            if draws.random() < chance:
                offset = struct.unpack_from("I", description, place)[0]
                struct.pack_into("I", changed, place, max(offset + draws.choice([-16, -8, 8, 16, 64]), 0))
        at += 20 + 12 * (fields + constants)
    return changed


def with_a_wrong_description():
    """The JVM runs on and its pauses are exact, whatever j9ddr.dat holds."""
    global home
    real, home = home, Path("jdk").absolute()
    try:
        is_native = re.compile(r"/bin/java$|\.so$").search
        shutil.copytree(real, home, ignore=shutil.ignore_patterns("*.debuginfo", "legal", "man", "modules"),
                        copy_function=lambda old, new: (shutil.copy if is_native(old) else os.symlink)(old, new))
        for modules in real / "modules", real / "lib/modules":
            (home / modules.relative_to(real)).symlink_to(modules) if modules.exists() else None
        file = the(list(home.glob("lib/**/j9ddr.dat")))
        good, refused = file.read_bytes(), 0
        wrong = [None, good[:len(good) // 2],
                 *(with_other_offsets(good, 0.03 if seed else 1, seed) for seed in range(10))]
        for number, description in enumerate(wrong):
            file.unlink(missing_ok=True)
            shutil.rmtree("out", ignore_errors=True)
            if description:
                file.write_bytes(description)
            traced(mixture(("balanced", "gencon")[number % 2], "-Dmb=20"))
            oracle.check_pauses(log())
            reasons = [each["reason"] for each in records("numa", "unavailable")]
            assert all("j9ddr.dat" in reason for reason in reasons) and (reasons or number > 2)
            refused += bool(reasons)
        return f"numa gave its reason for {refused} of {len(wrong)}"
    finally:
        home = real


def heaviest_site():
    site = max((each for each in records("sites") if "stack" in each), key=lambda each: each.get("bytes", 0))
    assert site["stack"][0]["function"] == "Mixture.work" and 270 << 20 <= site["bytes"] <= 330 << 20, site
    return site["bytes"]


def samples_take_the_option_that_gctap_names():
    flags = "-t", "sites", "-o", "out", "--format", "json"
    traced(java(*HEAP, "-Dmb=2", "Mixture"), flags)
    option = records("sites", "unavailable")[0]["reason"].split()[-1]
    shutil.rmtree("out")
    traced(java(*HEAP, option, "Mixture"), flags)
    return heaviest_site()


def samples_by_attach():
    with started(*java(*HEAP, SAMPLER, "Mixture")) as jvm:
        with attached(jvm.ready(), "-t", "sites", "-o", "out", "--format", "json") as tracer:
            jvm.tell("go")
            assert jvm.finish() == 0 and tracer.finish() == 0
    return heaviest_site()


def runs_out_of_memory(policy):
    traced(java(f"-Xgcpolicy:{policy}", "-Xmx16m", "ServiceIlls", "out-of-memory"),
           ("-t", "doctor", "-o", "out", "--format", "json"))
    found = records("doctor", "finding")
    assert (found[0]["finding"], found[0]["thread"], found[0]["severity"]) == ("out-of-memory", "culprit", "fatal")
    return [each["finding"] for each in found]


def tune_finds_a_remedy():
    done = gctap("tune", "--format", "json", "--runs", 3, "--", *java("-Xms128m", "-Xmx128m", "Ills", "explicit-gc"))
    best = the(parse_records(done.stdout, "best"))
    assert best["flags"] == ["-Xdisableexplicitgc"], done.stdout


def tune_finds_a_smaller_heap():
    """Its cache holds 10 MB. The goal is one that even a busy machine meets."""
    done = gctap("tune", "--smallest", "--max-stopped", 40, "--format", "json", "--",
                 *java("-Xms512m", "-Xmx512m", "Ills", "heap-growth", "control"))
    best = the(parse_records(done.stdout, "best"))
    assert best["confirmed"] and 10 << 20 < best["heap_bytes"] <= 128 << 20 and 0 < best["stopped_percent"] <= 40, best
    return best["flags"]


def checks():
    for policy in POLICIES:
        for check in by_run, behind_a_script, by_attach, runs_out_of_memory:
            yield check, policy
    yield from [(by_run, "balanced", *TWO_NODES), (by_attach, "balanced", *TWO_NODES), (with_the_jvms_card_tracer,)]
    for option in "-verbose:gc", "-verbosegc", "-Xoptionsfile=options", "-Dverbose=true":
        yield beside_a_log, [option]
    for variable in "JDK_JAVA_OPTIONS", "OPENJ9_JAVA_OPTIONS", "IBM_JAVA_OPTIONS":
        yield beside_a_log, [], {variable: "-verbose:gc"}
    yield from [(settings_are_the_jvms, "-Xmx200m"), (settings_are_the_jvms, "-Xmx200m", "-Xmn20m")]
    for check in (with_its_log_switched_off, attach_does_not_switch_a_log_on_again, the_program_sees_its_own_options,
                  in_the_deprecated_format, attach_again_and_top, attach_in_other_namespaces, attach_to_all,
                  with_a_wrong_description, samples_take_the_option_that_gctap_names, samples_by_attach,
                  after_an_agent_that_collects, tune_finds_a_remedy, tune_finds_a_smaller_heap):
        yield check,


def passes(name, check, arguments):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        try:
            print("ok  ", name, check(*arguments) or "", flush=True)
            return True
        except Exception:
            kept = shutil.copytree(folder, tempfile.mkdtemp(prefix="gctap-openj9-"), symlinks=True, dirs_exist_ok=True)
            print(f"FAIL {name}; its files are in {kept}\n{traceback.format_exc(-2)[-1500:]}", flush=True)
            return False


def ill_cases():
    for problem in ILLS:
        for sampler in ([], [SAMPLER]) if problem.finding in SAMPLED else ([],):
            command = [home / "bin/java", *sampler, "-Dcom.ibm.tools.attach.enable=no", "-cp", BUILD / "workloads",
                       "-Xdump:none", *problem.flags.split(), problem.program, problem.finding]
            line = problem.line() if sampler or problem.finding not in SAMPLED else None
            known = {"thread": problem.thread, "lines": line and [line]}
            yield {"name": f"ill {problem}{' sampled' if sampler else ''}", "finding": problem.finding,
                   "command": command, "control": [*command, "control"],
                   **{key: value for key, value in known.items() if value}}


def main():
    global home
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home", type=Path, help="of the JVM")
    parser.add_argument("only", nargs="*", help="just the checks whose names hold one of these words")
    parser.add_argument("--runs", type=int, default=3, help="of each problem that the doctor must name")
    parser.add_argument("--controls", type=int, default=2, help="runs of each control")
    parser.add_argument("--remedies", type=int, default=3, help="runs with and without each remedy")
    options = parser.parse_intermixed_args()
    home = options.home.resolve()
    if not (home / "lib/j9vm").is_dir():
        parser.error(f"{options.home} is not the home of an OpenJ9")

    def is_chosen(name):
        return any(word in name for word in options.only or [""])

    named = ((" ".join([check.__name__, *map(str, arguments)]), check, arguments) for check, *arguments in checks())
    results = [passes(*each) for each in named if is_chosen(each[0])]
    return all(results + [doctor.try_case(case, options) for case in ill_cases() if is_chosen(case["name"])])


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
