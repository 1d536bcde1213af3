"""OpenJ9's adapter and reader, on what a real JVM sent and wrote. `./dev campaign openj9` traces one live."""
import lzma
import re
import sys
from pathlib import Path

import pytest

import openj9_oracle as oracle
from harness import ROOT, gctap, parse_records, records, summary, the, trace
from openj9_records import as_ring, records_in
from replays import details, replay

CAPTURES = ROOT / "tests/recordings/openj9"
ABANDONED = 2


def text_of(name):
    return lzma.open(CAPTURES / f"{name}.xz").read().decode("utf-8", "replace")


def play(name, tracers=oracle.TRACERS, *flags, folder=CAPTURES):
    player = sys.executable, Path(__file__).with_name("openj9_records.py"), folder / f"{name}.ring.xz"
    return trace(tracers, player, "--only", "openj9", *flags)


def findings(name):
    return parse_records(replay(CAPTURES / f"{name}.xml.xz", tracers="doctor").stdout, "finding")


@pytest.mark.parametrize("policy", ["gencon", "optthruput", "optavgpause", "balanced", "metronome"])
def test_the_five_tracers_equal_the_jvms_own_log_and_tracers(policy):
    assert play(policy, oracle.TRACERS, *oracle.OPTIONS).stderr == ""
    compared = oracle.check_run(text_of(f"{policy}.xml"), text_of(f"{policy}.tgc"))
    assert all(compared.values()), compared
    assert (summary()["runtime"], summary()["collector"], summary()["title"]) == ("OpenJ9", policy, "Mixture")
    if policy == "metronome":
        assert "only a part" in records("allocctx", "unavailable")[0]["reason"]
        return
    allocated = {}
    for each in records("allocctx", "allocator"):
        allocated[each["thread"]] = allocated.get(each["thread"], 0) + each["allocated_bytes"]
    # Each name is that of two threads, which make 20 MB of small arrays and two of 800,000 bytes.
    for number in range(3):
        assert allocated[f'mixer <{number}> "&" \u00e9'] == pytest.approx(2 * ((20 << 20) + 1_600_000), rel=0.04)


def test_a_live_jvm_and_its_file_give_the_same_pauses():
    play("balanced", "verbose", "-s", "verbose.extended=true")
    keys = "cycle", "kind", "cause", "duration_ms", "heap_before_bytes", "heap_after_bytes", "spaces", "phases"
    live, filed = ([[pause.get(key) for key in keys] for pause in pauses]
                   for pauses in (records("verbose", "pause"), details("pause", CAPTURES / "balanced.xml.xz")))
    assert live == filed


def test_a_pause_that_the_probe_hears_of_late_does_not_reach_into_the_next():
    late, end_time = [], b""
    for kind, body in reversed(list(records_in(lzma.open(CAPTURES / "gencon.ring.xz").read()))):
        end_time = body[:8] if b"<exclusive-end" in body else end_time
        late.append((kind, end_time + body[8:] if b"<exclusive-start" in body else body))
    Path("late.ring.xz").write_bytes(lzma.compress(as_ring(reversed(late))))
    play("late", "verbose", folder=Path())
    oracle.check_pauses(text_of("gencon.xml"))
    pauses = records("verbose", "pause")
    assert all(one["t_ms"] <= later["t_ms"] - later["duration_ms"] + 0.002 for one, later in zip(pauses, pauses[1:]))


def test_pauses_go_on_when_the_program_switches_its_log_off():
    assert play("switched-off", "verbose").stderr.count("switched verbose GC off") == 1
    logged, ours = oracle.logged_pauses(text_of("switched-off.xml")), records("verbose", "pause")
    assert [pause["duration_ms"] for pause in ours if pause["kind"] != "collection"] == [time for time, _ in logged]
    later = ours[len(logged):]
    assert len(later) > 4 and all(0 < pause["heap_after_bytes"] < 32 << 20 for pause in later)
    assert len({pause["cycle"] for pause in later} | {pause["cycle"] for pause in ours[:len(logged)]}) == len(
        later) + len({pause["cycle"] for pause in ours[:len(logged)]})


def test_running_out_of_memory_is_named_first_with_its_line():
    play("out-of-memory", "doctor")
    found = records("doctor", "finding")[0]
    assert (found["finding"], found["severity"], found["thread"]) == ("out-of-memory", "fatal", "culprit")
    assert found["evidence"].startswith('The heap ran out ("Java heap space")')
    assert "ServiceIlls.outOfMemory" in [each["function"] for each in found["stack"]]


def test_running_out_of_direct_memory_is_named_with_its_line():
    play("direct-memory", "doctor")
    found = records("doctor", "finding")[0]
    assert (found["finding"], found["severity"], found["figures"]["memory"]) == ("out-of-memory", "fatal", "direct")
    assert "Troubles.exhaust" in [each["function"] for each in found["stack"]]


def test_without_its_sampler_the_jvm_is_told_which_option_gives_it():
    play("out-of-memory", "sites")
    assert re.search(r"; give it -agentpath:\S+/openj9.so$", records("sites", "unavailable")[0]["reason"])


@pytest.mark.parametrize("name", ["card-storm", "evacuation-failure", "slow-references", "metaspace-growth"])
def test_a_planted_problem_is_named_first(name):
    assert findings(name)[0]["finding"] == name


def test_a_copy_counts_as_scanning_cards_only_if_that_was_most_of_its_work():
    def roles(name):
        return [phase["role"] for pause in details("pause", CAPTURES / f"{name}.xml.xz") for phase in pause["phases"]
                if phase["name"] == "copy forward"]

    # The program first builds its table of 40 MB, and from then on copies next to nothing.
    assert roles("card-storm")[0] == "copying" and set(roles("card-storm")[-20:]) == {"cards"}
    assert set(roles("evacuation-failure")) == {"copying"}
    assert "card-storm" not in [each["finding"] for each in findings("card-storm-control")]


def test_a_concurrent_mark_that_is_to_unload_classes_is_put_down_to_them():
    ledger = the(parse_records(replay(CAPTURES / "concurrent-unloading.xml.xz", tracers="doctor").stdout,
                               "verdict"))["ledger"]
    causes = [line["cause"] for line in ledger]
    assert "metadata" in causes and "percolate" not in text_of("concurrent-unloading.xml")


def test_a_log_says_that_it_does_not_know_when_its_program_ended():
    assert "does not tell how long its program ran after the last pause" in replay(CAPTURES / "gencon.xml.xz").stderr


@pytest.mark.parametrize("name", ["verbose-gencon-oom", "verbose-metronome-oom"])
def test_a_log_shows_that_memory_ran_out(name):
    assert findings(name)[0]["finding"] == "out-of-memory"


def test_metronomes_log_gives_its_cycles_and_no_pauses(tap):
    log = text_of("metronome.xml")
    found = the(parse_records(replay(CAPTURES / "metronome.xml.xz").stdout, "summary"))
    assert "pauses" not in found and found["duration_ms"] > 100
    ends = parse_records(gctap("replay", "-t", tap("cycle_end"), CAPTURES / "metronome.xml.xz").stdout, "cycle_end")
    assert [end["cycle"] for end in ends] == list(map(int, re.findall(r'<cycle-end .*contextid="(\d+)"', log)))


def test_a_concurrent_scavenge_promotes_between_its_pauses_too():
    pauses = details("pause", CAPTURES / "verbose-gencon-concurrentScavenge.xml.xz")
    assert sum(pause.get("promoted_bytes", 0) for pause in pauses) == 36_387_336


def test_a_scavenge_that_is_backed_out_promotes_nothing():
    scavenges = re.findall(r'<gc-op [^>]*type="scavenge".*?</gc-op>', text_of("verbose-gencon-oom.xml"), re.S)
    copied = {False: 0, True: 0}
    for each in scavenges:
        copied["aborted" in each] += sum(map(int, re.findall(r'-copied type="tenure" \S+ bytes="(\d+)"', each)))
    pauses = details("pause", CAPTURES / "verbose-gencon-oom.xml.xz")
    assert sum(pause.get("promoted_bytes", 0) for pause in pauses) == copied[False] and copied[True] > 0


def test_a_gap_in_a_log_is_not_watched_time():
    stanzas = re.split(r"(?=<exclusive-start )", text_of("card-storm.xml"))
    Path("gap.xml").write_text("".join(stanzas[:6] + stanzas[26:]))
    done = replay("gap.xml")
    assert [each["pauses"]["count"] for each in parse_records(done.stdout, "summary")] == [5, len(stanzas) - 26]
    assert "has a gap" in done.stderr


def test_an_allocation_that_fails_after_its_taxation_is_a_failure():
    pauses = details("pause", CAPTURES / "evacuation-failure.xml.xz")
    logged = ["<af-start" in each for each in text_of("evacuation-failure.xml").split("<exclusive-start ")[1:]]
    assert [pause["cause"] == "allocation failure" for pause in pauses] == logged and any(logged)


def test_the_empty_survivor_space_is_not_in_use():
    first = details("pause", CAPTURES / "gencon.xml.xz")[0]
    after = re.search(r"<gc-end.*?</gc-end>", text_of("gencon.xml"), re.S)[0]
    used = {name: int(total) - int(free)
            for name, free, total in re.findall(r'type="(\w+)" free="(\d+)" total="(\d+)"', after)}
    assert first["heap_after_bytes"] == used["allocate"] + used["tenure"] and used["survivor"] > 0


def test_each_second_collection_of_a_call_is_told_apart():
    causes = [pause["cause"] for pause in details("pause", CAPTURES / "optthruput.xml.xz")]
    assert causes[-4:] == ["explicit", "explicit, second pass"] * 2


@pytest.mark.parametrize("name", ["calls-in-a-mark", "balanced"])
def test_a_call_that_ends_a_concurrent_mark_is_a_full_collection_of_its_own(tap, name):
    log = text_of(f"{name}.xml")
    marks = re.findall(r'<sys-start .*\n<(?:concurrent-end|cycle-continue) .*contextid="(\d+)"', log)
    ends = parse_records(gctap("replay", "-t", tap("cycle_end"), CAPTURES / f"{name}.xml.xz").stdout, "cycle_end")
    assert marks and [end["cycle"] for end in ends if end["outcome"] == ABANDONED] == list(map(int, marks))
    asked = [end for end in ends if end["cause"].startswith("explicit")]
    logged = re.findall(r'<sys-start .*?<exclusive-end [^>]*durationms="([\d.]+)"', log, re.S)
    assert [(round(end["duration"] / 1e6, 3), "concurrent" in end) for end in asked] == [
        (float(duration), False) for duration in logged]


def test_a_wait_for_a_critical_section_is_named_with_its_thread():
    found = findings("verbose-gencon-jnicritical")
    assert [(each["finding"], each["thread"]) for each in found] == [("gc-locker", "zip-writer")]


def test_a_logs_largest_consumers_and_the_rest_add_up():
    log = text_of("optthruput.xml")
    found = parse_records(replay(CAPTURES / "optthruput.xml.xz", tracers="allocctx").stdout, "allocator")
    assert sum(each["allocated_bytes"] for each in found) == sum(map(int, re.findall(r'totalBytes="(\d+)"', log)))
    assert sum(each["allocated_bytes"] for each in found if each.get("thread")) == sum(
        min(int(total), int(most))
        for total, most in re.findall(r'totalBytes="(\d+)".*\n.*\n.*consumer.* bytes="(\d+)"', log))


def test_a_thread_name_that_is_cut_through_a_character_costs_no_pause():
    log = lzma.open(CAPTURES / "optthruput.xml.xz").read().replace("\u00e9".encode(), b"\xc3")
    Path("gc.xml").write_bytes(log)
    done = gctap("replay", "-t", "verbose", "--format", "json", "gc.xml")
    assert "does not tell how long its program ran" in the(done.stderr.splitlines())
    assert any(pause["last_thread"].startswith("mixer <") for pause in parse_records(done.stdout))
