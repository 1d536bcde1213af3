"""JVMs that gctap has not been tested with. None can be installed, so each is a JDK whose libjvm has been edited."""
import os
import shutil
import struct
from pathlib import Path

from harness import BUILD, gctap, jdk, needs_jdk, parse_records, records, summary, the, trace
from jvm_log import assert_jvmtis_pauses_match, assert_pauses_match, logging

JDK_26_LOG = """[0.003s][info][gc] Using G1
[0.004s][info][gc,init] Version: 26+35 (release)
[0.100s][debug][gc,refine,stats] Refinement: sweep: 1.50ms, yield: 0.00ms refined: 700, dirtied: 900
[0.100s][debug][gc,refine,stats] Generate dirty cards rate: 9.00 cards/ms dirtying time 100.00 \
(start 0.00 end 100.00 yield 0.00) dirtied 900 (pending 900 during_gc 0)
[0.200s][debug][gc,refine,stats] Refinement: sweep: 0.75ms, yield: 0.00ms refined: 50, dirtied: 60
[0.300s][debug][gc,refine,stats] GC(0) Generate dirty cards rate: 1.00 cards/ms dirtying time 100.00 \
(start 200.00 end 300.00 yield 0.00) dirtied 100 (pending 100 during_gc 0)
[0.300s][info][gc] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 24M->3M(64M) 2.000ms
"""


def edited_java(version, *edits):
    """The launcher of a copy of a JDK in which each (old, new) has been replaced; the rest of the copy is links."""
    home = Path("jdk").resolve()
    shutil.copytree(jdk(version), home, copy_function=os.symlink, ignore_dangling_symlinks=True,
                    ignore=shutil.ignore_patterns("*.jsa", "legal", "man"))
    for name in "bin/java", "lib/libjli.so", "lib/server/libjvm.so":
        (home / name).unlink()
        shutil.copy(jdk(version) / name, home / name)
    code = (home / "lib/server/libjvm.so").read_bytes()
    for old, new in edits:
        assert old in code
        code = code.replace(old, new.ljust(len(old), b"\0"))
    (home / "lib/server/libjvm.so").write_bytes(code)
    return [home / "bin/java", "-XX:+UseG1GC", "-Xmx64m", "-Xmn8m", "-cp", BUILD / "workloads", logging()]


def test_another_jvm_is_not_called_hotspot(start):
    command = edited_java(None, (b"OpenJDK 64-Bit Server VM\0", b"Zing 64-Bit Tiered VM"))
    trace("summary,mmu,verbose", [*command, "-Dmb=50", "-Dlive=1", "TimedChurn"])
    assert summary()["runtime"] == "Zing"
    assert_jvmtis_pauses_match()
    assert all("not HotSpot" in record["reason"] for record in records("mmu", "unavailable"))
    assert "cpu_sample" in {record["name"] for record in records("mmu", "unavailable")}

    service = start(*command, "Service").ready()
    assert the(parse_records(gctap("top", "--once", "--format", "json", service.pid).stdout))["runtime"] == "Zing"


@needs_jdk(25)
def test_a_newer_jdk_is_announced_and_its_missing_lines_are_not_read_as_none():
    jni_24, jni_26 = (b"\xb8" + struct.pack("<I", number << 16) + b"\xc3" for number in (24, 26))
    command = edited_java(25, (jni_24, jni_26), (b"%s refinement: %.2fms", b"%s refinishes: %.2fms"))
    done = trace("summary,cardcleaning", [*command, "-Dmb=50", "-Dlive=1", "Churn"])
    assert done.stderr.count("JDK 26 is newer than any") == len(done.stderr.splitlines()) == 1
    assert_pauses_match()
    missing = the(records("cardcleaning", "unavailable"))
    assert missing["name"] == "card_refinement" and "have not come" in missing["reason"]


def test_a_log_of_jdk_26_gives_its_sweeps(tap):
    Path("gc.log").write_text(JDK_26_LOG)
    done = gctap("replay", "-t", tap("card_refinement"), "gc.log")
    assert done.stderr.count("JDK 26 is newer than any") == 1
    refinement = the(parse_records(done.stdout, "card_refinement"))
    assert (refinement["cards"], refinement["duration"], refinement["dirtied_cards"]) == (750, 2_250_000, 1000)


def test_shenandoah_without_pacing_is_not_said_to_have_no_stalls(tap):
    Path("gc.log").write_text("[0.003s][info][gc] Using Shenandoah\n[0.004s][info][gc,init] Version: 26+35 (release)\n"
                              "[0.300s][info][gc] GC(0) Pause Init Mark (unload classes) 0.020ms\n")
    lacking = parse_records(gctap("replay", "-t", tap("stall"), "gc.log").stdout, "unavailable")
    assert "no pacing" in the(lacking)["reason"]
