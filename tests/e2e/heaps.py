"""What the tests of `gctap heap` share."""
import re

from harness import gctap, jdk, parse_records, run, the

SECRET = "hunter2"
BASIC_TYPES = dict(zip("ZCFDBSIJ", "boolean char float double byte short int long".split()))


class Heap:
    """What `gctap heap` says, as data."""

    def __init__(self, *arguments, **options):
        done = gctap("heap", "--format", "json", *arguments, **options)
        assert SECRET not in done.stdout
        self.stderr = done.stderr
        self.totals = the(parse_records(done.stdout, "heap"))
        self.holders = parse_records(done.stdout, "holder")
        self.loaders = parse_records(done.stdout, "loader")
        self.classes = {each["class"]: each for each in parse_records(done.stdout, "class")}

    def top(self, count):
        """The name, the class and the elements of each of the first holders."""
        return [tuple(each.get(key) for key in ("name", "class", "elements", "element_class"))
                for each in self.holders[:count]]


def source_name(name):
    element = name.lstrip("[")
    depth = len(name) - len(element)
    return (BASIC_TYPES.get(element, element[1:-1]) if depth else element) + "[]" * depth


def plain_name(name):
    """A dump calls the collector's fillers int[], and before JDK 15 leaves out the number after a lambda's name."""
    return "int[]" if name == "jdk.internal.vm.FillerElement[]" else name.split("/")[0]


def by_name(rows):
    classes = {}
    for name, objects, size in rows:
        before = classes.get(plain_name(name), (0, 0))
        classes[plain_name(name)] = before[0] + int(objects), before[1] + int(size)
    return classes


def histogram(pid, version=None):
    """The JVM's own count of the objects and the bytes of each class."""
    text = run(jdk(version) / "bin/jcmd", "-J-XX:TieredStopAtLevel=1", pid, "GC.class_histogram").stdout
    rows = re.findall(r"^ *\d+: +(\d+) +(\d+) +(\S+)", text, re.MULTILINE)
    return by_name((source_name(name), objects, size) for objects, size, name in rows)
