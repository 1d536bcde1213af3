"""Holds what gctap says of an OpenJ9 to the JVM's own verbose log and -Xtgc tracers, from the same run."""
import re
from collections import Counter
from dataclasses import dataclass

from harness import records

TRACERS = "summary,numa,cardcleaning,allocctx,mmu,verbose"
OPTIONS = "-s", "allocctx.cycles=all"


@dataclass
class Collection:
    """From a <gc-start>: a stretch at whose start OpenJ9's tracers print."""
    cycle: int
    type: str


def logged_pauses(log):
    """The duration and the time to stop of each, in ms."""
    stops = re.findall(r'<response-info timems="([\d.]+)"', log)
    return [(float(duration), float(stop))
            for duration, stop in zip(re.findall(r'<exclusive-end .*? durationms="([\d.]+)"', log), stops)]


def logged_quanta(log):
    """Of Metronome: each cycle's number of quanta, and their total in ms."""
    counts, totals = Counter(), Counter()
    for cycle, count, mean in re.findall(
            r'"heartbeat" contextid="(\d+)".*\n.*quantumCount="(\d+)".*meanTimeMs="([\d.]+)"', log):
        counts[int(cycle)] += int(count)
        totals[int(cycle)] += int(count) * float(mean)
    return counts, totals


def with_own_cycles(log):
    """Gives a collection that takes over from a concurrent mark the id of its <gc-start> as its context."""
    takeover = (r'<(?:sys-start|cycle-continue) (?:(?!<cycle-start|<exclusive-end).)*?'
                r'<gc-start id="(\d+)" type="global[^"]*" contextid="(\d+)".*?<exclusive-end')
    return re.sub(takeover, lambda it: it[0].replace(f'contextid="{it[2]}"', f'contextid="{it[1]}"'), log, flags=re.S)


def collections(log):
    return [Collection(int(cycle), kind)
            for kind, cycle in re.findall(r'<gc-start .*?type="(.*?)" contextid="(\d+)"', with_own_cycles(log))]


def check_pauses(log, unseen=""):
    """`unseen` is the start of the log, from before the trace. Returns how many pauses there were."""
    ours = records("verbose", "pause")
    if "-Xgcpolicy:metronome" not in log:
        expected = logged_pauses(log[len(unseen):])
        assert [(each["duration_ms"], each["time_to_stop_ms"]) for each in ours] == expected
    else:
        whole = re.findall(r'type="syncgc" timems="([\d.]+)" contextid="(\d+)"', log[len(unseen):])
        assert [(each["duration_ms"], each["cycle"]) for each in ours if each["kind"] != "quantum"] == [
            (float(time), int(cycle)) for time, cycle in whole]
        counts, totals = logged_quanta(log[len(unseen):])
        quanta = [each for each in ours if each["kind"] == "quantum"]
        assert Counter(each["cycle"] for each in quanta) == counts
        # The probe reads its clock just before the JVM starts its own, and just after that has stopped.
        for cycle, total in totals.items():
            measured = sum(each["duration_ms"] for each in quanta if each["cycle"] == cycle)
            assert measured >= total - 0.002 * counts[cycle], (cycle, measured, total, counts[cycle])
        totals.update({int(cycle): float(time) for time, cycle in whole})
        ratios = sorted(sum(each["duration_ms"] for each in ours if each["cycle"] == cycle) / totals[cycle]
                        for cycle in totals)
        assert ratios[len(ratios) // 2] < 1.05
    assert ours
    return len(ours)


def by_moment(found, key):
    moments = {}
    for record in found:
        if record["at"] != "exit":
            moments.setdefault((record["cycle"], record["at"]), []).append(key(record))
    return moments


def compare(ours, theirs):
    """Each cycle that gctap saw has both of its moments. Returns how many moments the JVM's tracer printed too."""
    cycles = {pause["cycle"] for pause in records("verbose", "pause")}
    expected = {moment: lines for moment, lines in theirs.items() if moment[0] in cycles}
    unfinished = {cycle for cycle, _ in expected} - {cycle for cycle, at in ours if at == "end"}
    assert len(unfinished) <= 1 and expected
    expected = {moment: lines for moment, lines in expected.items() if moment[0] not in unfinished}
    assert {moment: ours.get(moment) for moment in expected} == expected
    return len(expected)


def blocks(lines, begins):
    found = []
    for line in lines:
        if begins(line):
            found.append([])
        found[-1].append(line)
    return found


def linux_node(number):
    """OpenJ9 counts nodes from 1, and its 0 stands for none."""
    return number - 1 if number > 0 else None


def check_nodes(log, tgc):
    """-Xtgc:numa prints at the start of each collection, and at the end of a scavenge."""
    pattern = r"NUMA node (\d+) has (\d+) regions \((\d+) committed, (\d+) free\) (\d+) threads \((\d+) GC threads\)"
    lines = [(linux_node(int(line[0])), *map(int, line[1:])) for line in re.findall(pattern, tgc)]
    printed, theirs = iter(blocks(lines, lambda line: line[0] is None)), {}
    for each in collections(log):
        theirs.setdefault((each.cycle, "start"), set(next(printed)))
        if each.type == "scavenge":
            theirs[each.cycle, "end"] = set(next(printed))
    assert next(printed, None) is None
    ours = by_moment(records("numa", "node"), lambda node: tuple(
        node.get(key) for key in ("node", "regions", "committed", "free", "threads", "gc_threads")))
    return compare({moment: set(nodes) for moment, nodes in ours.items()}, theirs)


def check_contexts(log, tgc):
    """-Xtgc:allocationContext prints at the start and the end of each of Balanced's collections."""
    pattern = (r"AC +(\d+) GC\w+ +MPAOL regionCount +(\d+) \(AO +(\d+) AO_IDLE +(\d+) AO_MARKED +(\d+)\) "
               r"mutatorCount +(\d+) numaNode (\d+) \((\d+) local, (\d+) foreign\)")
    lines = [tuple(map(int, line)) for line in re.findall(pattern, tgc)]
    printed = ([(*line[1:6], linux_node(line[6]), *line[7:]) for line in block]
               for block in blocks(lines, lambda line: line[0] == 0))
    theirs = {}
    for each in collections(log):
        theirs.setdefault((each.cycle, "start"), next(printed))
        theirs[each.cycle, "end"] = next(printed)
    assert next(printed, None) is None
    return compare(by_moment(records("allocctx", "context"), lambda context: (
        context["regions"], *(context["states"][state] for state in ("AO", "AO_IDLE", "AO_MARKED")),
        context["mutators"], context.get("node"), context["local"], context["foreign"])), theirs)


def check_final_cards(log, tgc, unseen=""):
    """Those that gencon and optavgpause clean at the end of a concurrent mark. Returns how many cycles did."""
    pattern = r'"card-cleaning" timems="([\d.]+)" contextid="(\d+)".*\n *<card-cleaning cardsCleaned="(\d+)"'
    logged = [(int(cycle), int(cards), float(time))
              for time, cycle, cards in re.findall(pattern, with_own_cycles(log[len(unseen):]))]
    ours = [(each["cycle"], each["cards"], each["time_ms"]) for each in records("cardcleaning", "cards")]
    assert ours == logged
    # The tracer prints at the end of each concurrent mark, also where no pause cleaned cards for it.
    printed = Counter(map(int, re.findall(r'final cards cleaned:.*Total= "(\d+)"', tgc)))
    assert not Counter(cards for _, cards, _ in ours) - printed
    return len(ours)


def check_workers_cards(log, tgc):
    """Balanced's log counts the objects on the cards, and not the cards. Returns how many cycles cleaned some."""
    ours = {each["cycle"]: each for each in records("cardcleaning", "cards")}
    pattern = r'"copy forward" timems="([\d.]+)" contextid="(\d+)"(?:.*\n){2,4}? *<memory-cardclean objects="(\d+)"'
    logged = [(ours[int(cycle)], float(time), int(objects)) for time, cycle, objects in re.findall(pattern, log)
              if int(cycle) in ours]
    for cards, time, objects in logged:
        assert cards["cards"] == sum(worker["cards"] for worker in cards["workers"])
        # A card has 512 bytes, and an object at least 16.
        assert cards["cards"] * 32 >= objects and all(worker["time_ms"] <= time for worker in cards["workers"])
    assert any(objects for _, _, objects in logged)

    # The JVM's tracer prints as each cycle ends, with all cards since the last. A mark phase spans other cycles.
    ended = [int(cycle) for cycle in re.findall(r'<cycle-end .*?contextid="(\d+)"', log)]
    marks = [(start, int(end)) for start, end in (
        (int(cycle), end) for end, cycle in re.findall(r'<cycle-end id="(\d+)" type="global .*?contextid="(\d+)"', log))
        if f'<cycle-start id="{start}" type="global mark phase"' in log]
    last_mark = max(map(int, re.findall(r'<cycle-start id="(\d+)" type="global mark phase"', log)), default=None)
    for cycle, block in zip(ended, re.findall(r"<cardcleaning .*?</cardcleaning>", tgc, re.S)):
        in_mark = any(start <= cycle <= end for start, end in marks) or (
            last_mark is not None and last_mark not in ended and cycle > last_mark)
        if cycle in ours and not in_mark:
            theirs = re.findall(r'<thread id="(\d+)" cardcleaningtime="([\d.]+)" cardscleaned="(\d+)"', block)
            workers = {worker["id"]: worker for worker in ours[cycle]["workers"]}
            assert {int(number): int(cards) for number, _, cards in theirs} == {
                number: worker["cards"] for number, worker in workers.items()}
            assert all(abs(workers[int(number)]["time_ms"] - float(time)) < 0.002 for number, time, _ in theirs)
    return sum(each["cards"] > 0 for each in ours.values())


def check_run(log, tgc, unseen=""):
    """All of the above that fit the run's policy. Returns how much each has compared."""
    policy = re.search(r'value="-Xgcpolicy:(\w+)"', log)[1]
    compared = {"pauses": check_pauses(log, unseen)}
    if policy == "metronome":
        # -Xtgc:numa prints nothing under this policy.
        most = int(re.search(r'"regionCount" value="(\d+)"', log)[1])
        assert all(0 < node["committed"] <= node["regions"] <= most for node in records("numa", "node"))
        assert len(records("numa", "node")) >= 2 * log[len(unseen):].count("<cycle-end")
    else:
        compared["placements"] = check_nodes(log, tgc)
    if policy == "balanced":
        compared |= {"contexts": check_contexts(log, tgc), "cycles with cards": check_workers_cards(log, tgc)}
    elif policy in ("gencon", "optavgpause"):
        compared["cycles with cards"] = check_final_cards(log, tgc, unseen)
    else:
        assert "no card table" in records("cardcleaning", "unavailable")[0]["reason"]
    assert records("allocctx", "context")
    assert any(each["gcu_percent"] > 0 and each["mu_percent"] > 0 for each in records("mmu", "cycle"))
    return compared


def tracers_of(policy):
    """The option for those of OpenJ9's own that work under this policy."""
    more = {"balanced": ",allocationContext", "gencon": ",cardcleaning", "optavgpause": ",cardcleaning"}
    return "-Xtgc:numa" + more.get(policy, "")
