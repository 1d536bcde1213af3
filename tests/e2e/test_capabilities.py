"""The table in docs/reference/runtimes.md is what each runtime says of itself."""
import re

import pytest

from dotnet import managed
from harness import BUILD, JDKS, ROOT, gctap, java, needs_jdk, other_version, run
from jvm_log import GENERATIONAL_SHENANDOAH
from runtimes import program

COLUMNS = {
    "Serial": lambda: java("-version", collector="Serial"),
    "Parallel": lambda: java("-version", collector="Parallel"),
    "G1": lambda: java("-version", collector="G1"),
    "ZGC": lambda: java("-version", collector="Z", version=JDKS[0]),
    "Generational ZGC": lambda: java("-version", collector="Z", version=25),
    "Shenandoah": lambda: java("-version", collector="Shenandoah"),
    "Generational Shenandoah": lambda: java("-version", collector=GENERATIONAL_SHENANDOAH, version=25),
    "Node": lambda: [program("system", "node"), "-e", "0"],
    "CPython": lambda: ["/usr/bin/python3", "-c", "0"],
    "Ruby": lambda: [program("system", "ruby"), "-e", "0"],
    "Boehm": lambda: [BUILD / "workloads/boehm", "churn", 1000],
    ".NET": lambda: managed("work", 1),
}
# From JDK 23 on, ZGC is generational.
MARKS = {"ZGC": needs_jdk(JDKS[0] if JDKS[0] < 23 else 17), "Generational ZGC": needs_jdk(25),
         "Generational Shenandoah": needs_jdk(25), ".NET": other_version}
HOOKS = ["cycle_start", "cycle_end", "pause_start", "pause_end", "stop", "stall", "threads", "heap_regions",
         "card_cleaning", "card_refinement", "alloc_contexts", "cpu_sample", "numa_placement",
         "allocation_sample", "survivors", "memory_use", "out_of_memory", "resident_memory", "native_sites",
         "thread_sites"]
DETAILS = ["last_thread", "requester", "remembered_set", "buffers", "stacks", "sampling", "phases", "pause_waits",
           "memory_parts", "native"]
ASKER = """
#include <gctap/plugin.h>
#include <string.h>
static void* create(const gctap_host* host) { %s return (void*)host; }
static void ignore(void* host, const gctap_event* event) {}
static void tell(void* instance, const gctap_event* event) {
    const gctap_host* host = instance;
    const char* name = ((const gctap_unavailable*)event)->name;
    host->write(host, name, strlen(name));
    host->write(host, "\\n", 1);
}
static const gctap_subscription hooks[] = {{"unavailable", tell}, %s};
GCTAP_MANIFEST(.name = "asker", .subscriptions = GCTAP_ARRAY(hooks), .create = create);
""" % (" ".join(f'host->want(host, "{name}");' for name in DETAILS),
       ", ".join(f'{{"{name}", ignore}}' for name in HOOKS))


@pytest.fixture(scope="module")
def asker(tmp_path_factory):
    plugin = tmp_path_factory.mktemp("asker") / "asker.so"
    run("cc", "-shared", "-fPIC", "-I", ROOT / "sdk/include", "-x", "c", "-", "-o", plugin, input=ASKER)
    return plugin


@pytest.mark.parametrize("column", [pytest.param(column, marks=MARKS.get(column, ())) for column in COLUMNS])
def test_the_table_says_no_to_exactly_what_is_unavailable(asker, column, tmp_path):
    gctap("run", "-t", asker, "-o", "out", "--", *COLUMNS[column]())
    [output] = (tmp_path / "out").iterdir()
    page = (ROOT / "docs/reference/runtimes.md").read_text()
    table = re.search(r"^\| Hook or detail .*?\n\n", page, re.M | re.S)[0]
    header, _, *rows = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in table.strip().splitlines()]
    assert [row[0] for row in rows] == HOOKS + DETAILS
    assert set(output.read_text().split()) == {row[0] for row in rows if row[header.index(column)] == "no"}
