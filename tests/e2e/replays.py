"""What the tests of replay share."""
from harness import gctap, parse_records


def replay(*files, tracers="summary", flags=(), **options):
    return gctap("replay", "-t", tracers, "--format", "json", *flags, *files, **options)


def summaries(*files, **options):
    return parse_records(replay(*files, **options).stdout, "summary")


def of_text(text, kind="summary", tracers="summary", flags=()):
    return parse_records(replay("-", input=text, tracers=tracers, flags=flags).stdout, kind)


def details(kind, *files, **options):
    """The records of the verbose plugin, with all that it can show."""
    done = replay(*files, tracers="verbose", flags=["-s", "verbose.extended=true"], **options)
    return parse_records(done.stdout, kind)


def counts(found):
    return [summary["pauses"]["count"] for summary in found]


def young(first, last, decorate="[{:.3f}s][info][gc] ".format):
    """Pauses of 2 ms, one each second, as a JVM's log from its start if the first is number 0."""
    lines = [decorate(0.01) + "Using G1"] if first == 0 else []
    lines += [f"{decorate(n + 1)}GC({n}) Pause Young (Normal) (G1 Evacuation Pause) 9M->3M(16M) 2.000ms"
              for n in range(first, last)]
    return "\n".join(lines) + "\n"
