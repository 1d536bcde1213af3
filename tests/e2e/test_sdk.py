"""What the author of a plugin or of a collector does, outside the checkout."""
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness import BUILD, FIVE, ROOT, gctap, java, records, run, summary, tool, trace

MARKSWEEP = BUILD / "authors/marksweep"
WARNINGS = "-Wall -Wextra -Werror"
COUNTER = r"""
#include <gctap/plugin.h>
#include <stdio.h>
static const gctap_option options[] = {{.name = "a", .help = "A", .type = GCTAP_OPTION_INT, .value = {1}},
                                       {.name = "b", .help = "B", .type = GCTAP_OPTION_INT, .value = {2}}};
static void on_regions(void* instance, const gctap_event* event) {
    const gctap_host* host = instance;
    const gctap_heap_regions* heap = (const gctap_heap_regions*)event;
    long bytes = 0;
    for (unsigned i = 0; i < heap->regions.count; i++) bytes += GCTAP_AT(gctap_region, heap->regions, i)->size_bytes;
    char line[99];
    host->write(host, line, sprintf(line, "%ld bytes, b=%d\n", bytes, (int)host->option(host, "b")->number));
}
static const gctap_subscription hooks[] = {{"heap_regions", on_regions}};
GCTAP_MANIFEST(.name = "old", .options = GCTAP_ARRAY(options), .subscriptions = GCTAP_ARRAY(hooks));
"""


def code_of(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def changed_sdk(*changes):
    """A copy of the headers, with each (file, pattern, replacement) made once."""
    shutil.copytree(ROOT / "sdk/include", "include")
    for name, pattern, replacement in changes:
        header = Path("include/gctap", name)
        text, count = re.subn(pattern, replacement, header.read_text(), count=1)
        assert count == 1, pattern
        header.write_text(text)
    return "include"


def build_counter(include, *flags):
    Path("old.c").write_text(COUNTER)
    run("cc", "-shared", "-fPIC", "-I", include, "old.c", "-o", "old.so", *flags)
    return "./old.so"


@pytest.mark.parametrize("language, compiler", [("c", "gcc"), ("c", "clang"), ("c++", "g++"), ("c++", "clang++")])
def test_a_new_plugin_builds_passes_its_test_and_prints_a_jvms_pauses(language, compiler, monkeypatch):
    # A C project must not need a C++ compiler.
    monkeypatch.setenv("CXX", "false")
    monkeypatch.setenv("CC" if language == "c" else "CXX", tool(compiler))
    monkeypatch.setenv("CFLAGS", WARNINGS)
    monkeypatch.setenv("CXXFLAGS", WARNINGS)
    gctap("plugins", "new", "test", "--lang", language)
    monkeypatch.chdir("test")
    run("cmake", "-S", ".", "-B", "build", "-DCMAKE_BUILD_TYPE=None")
    run("cmake", "--build", "build")
    assert "100% tests passed" in run("ctest", "--test-dir", "build").stdout
    assert "warning" not in gctap("plugins", "check", "build/test.so").stdout
    done = gctap("run", "-t", "./build/test.so", "--", *java("Service"), input="gc\n" * 3)
    assert len(re.findall(r"^test: pause of \d+\.\d{3} ms: System\.gc\(\)$", done.stderr, re.MULTILINE)) == 3


def test_a_moved_install_builds_a_plugin_that_runs_by_config_alone(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", "first")
    prefix = Path("first").rename(tmp_path / "moved here")
    run(prefix / "bin/gctap", "plugins", "new", "my_own", "--lang", "c")
    run("cmake", "-S", "my_own", "-B", "build")
    run("cmake", "--build", "build")
    run("cmake", "--install", "build", env={**os.environ, "DESTDIR": str(tmp_path / "stage")})
    shutil.copytree(f"stage/{prefix}", prefix, dirs_exist_ok=True)
    shutil.copytree("stage/etc/gctap", os.environ["GCTAP_CONFIG_DIR"])
    assert "my_own: pause of" in run(prefix / "bin/gctap", "run", "--", MARKSWEEP, 100).stderr
    assert "Source: gctap-plugin-my-own" in run("dpkg-parsechangelog", cwd="my_own").stdout
    assert os.access("my_own/debian/rules", os.X_OK)

    found = {**os.environ, "PKG_CONFIG_PATH": str(next(prefix.rglob("pkgconfig")))}
    folder = run("pkg-config", "--variable=plugindir", "gctap", env=found).stdout.strip().replace("\\ ", " ")
    assert Path(folder, "my_own.so").exists()
    flags = shlex.split(run("pkg-config", "--cflags", "gctap", env=found).stdout)
    run("cc", "-fsyntax-only", *flags, "my_own/my_own.c")


@pytest.mark.parametrize("name, reason", [("Mine", "lower-case"), ("../up", "lower-case"), ("mmu", "already"),
                                          ("taken", "exists already")])
def test_new_refuses_a_name_that_would_not_work(name, reason):
    Path("taken/work").mkdir(parents=True)
    assert reason in gctap("plugins", "new", name, status=1).stderr
    assert [str(path) for path in Path().rglob("*")] == ["taken", "taken/work"]


def test_the_guides_plugins_work():
    in_cpp, unit_test = code_of("writing-a-plugin.md", "cpp")
    in_c, = code_of("writing-a-plugin.md", "c")
    assert len(in_cpp.splitlines()) <= 25
    Path("longpauses.cpp").write_text(in_cpp + unit_test)
    Path("count.c").write_text(in_c)
    flags = *WARNINGS.split(), "-fPIC", "-I", BUILD / "include"
    run("c++", "-std=c++20", *flags, "-c", "longpauses.cpp")
    run("c++", "longpauses.o", "-o", "unit_test")
    run("./unit_test")
    run("c++", "-shared", "longpauses.o", "-o", "longpauses.so")
    run("cc", *flags, "-shared", "count.c", "-o", "count.so")
    done = gctap("run", "-t", "./longpauses.so,./count.so", "-s", "longpauses.threshold=0", "--", MARKSWEEP, 300)
    cycles = int(done.stdout.split()[1])
    assert done.stderr.count("long pause: ") == cycles and f'"pauses":{cycles}}}' in done.stderr


def test_the_guides_source_works():
    source, = code_of("writing-a-source.md", "c")
    Path("source.c").write_text(source)
    run("cc", *WARNINGS.split(), "-I", BUILD / "include", "source.c", "-o", "source")
    trace("summary", ["./source"])
    assert summary()["runtime"] == "mine" and summary()["pauses"]["count"] == 3


def test_the_example_collectors_own_counts_are_what_the_plugins_report():
    words = trace(f"summary,{FIVE}", [MARKSWEEP, 2000, 100]).stdout.split()
    own = dict(zip(words[::2], map(int, words[1::2])))
    assert own["cycles"] > 50 and run(MARKSWEEP, 2000).stdout.split()[:4] == words[:4]
    assert summary()["pauses"]["count"] == own["cycles"] and summary()["events_lost"] == 0
    assert summary()["pauses"]["total_ms"] == pytest.approx(own["paused_ns"] / 1e6, abs=0.001)
    assert len(records("verbose", "pause")) == len(records("mmu", "cycle")) == own["cycles"]
    assert sum(record["allocated_bytes"] for record in records("allocctx", "allocator")) == own["allocated_bytes"]
    assert sum(record["regions"] for record in records("numa", "node")) == 16 * 2 * own["cycles"]
    assert "no card table" in records("cardcleaning")[0]["reason"]


@pytest.mark.parametrize("plugin", sorted(path.name for path in BUILD.glob("lib*/**/gctap/plugins/*.so")))
def test_shipped_plugins_pass_the_check(plugin):
    # The exporter would take a fixed port, and the budget needs a limit.
    settings = {"prometheus.so": ["-s", "textfile=metrics.prom"], "budget.so": ["-s", "max_pause=1ms"]}.get(plugin, [])
    assert "warning" not in gctap("plugins", "check", Path(plugin).stem, *settings).stdout


@pytest.mark.parametrize("isolate", ["true", "false"])
def test_a_plugin_of_an_older_sdk_runs(isolate):
    older = changed_sdk(("events.h", r"(F\(S, ID, size_bytes, \)) \\\n(.*\\\n)*.*\n", r"\1\n"),
                        ("events.h", r"(V\(GCTAP_AT_START, start, 1\)).*\\\n(.*\\\n)*.*\n", r"\1\n"),
                        ("plugin.h", r"    const char\* choices;.*\n.*minimum;\n.*maximum;\n", ""),
                        ("plugin.h", r"    void \(\*give_up\).*\n", ""),
                        ("plugin.h", r"    void\* \(\*create\).*\n.*destroy.*\n", ""))
    Path("c.yaml").write_text(f"plugins: [{{path: {build_counter(older)}, isolate: {isolate}, options: {{b: 5}}}}]")
    done = gctap("run", "-c", "c.yaml", "--", MARKSWEEP, 100)
    assert done.stderr.splitlines() == [f"{16 * 1024 * 16} bytes, b=5"] * 2 * int(done.stdout.split()[1])


@pytest.mark.parametrize("part, reason", [("MINOR", "needs a newer SDK, 1.99"), ("MAJOR", "another major version")])
def test_a_plugin_of_another_sdk_is_refused(part, reason):
    plugin = build_counter(changed_sdk(("base.h", rf"(define GCTAP_ABI_{part}) \d+", r"\1 99")))
    assert reason in gctap("run", "-t", plugin, "--", "true", status=125).stderr
    assert reason in gctap("plugins", "check", plugin, status=1).stderr


def test_a_plugin_whose_library_is_missing_is_refused():
    run("cc", "-shared", "-x", "c", "/dev/null", "-o", "libgone.so")
    plugin = build_counter(BUILD / "include", "-Wl,--no-as-needed", "-L.", "-lgone")
    Path("libgone.so").unlink()
    assert "libgone.so: cannot open" in gctap("run", "-t", plugin, "--", "true", status=125).stderr
    assert "libgone.so: cannot open" in gctap("plugins", "check", plugin, status=1).stderr


APPEND = ("events.h", r"(F\(S, FLAG, evacuation_failed, \))", r"\1 F(S, INT, newer, )")


def abi_gate(*changes, **options):
    tool("abidiff")
    return run(ROOT / "sdk/abi/gate.py", "check", changed_sdk(*changes), **options)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_abi_gate_lets_appending_pass(compiler):
    abi_gate(("events.h", r"(define GCTAP_FIELDS_output_close(.*\\\n)*.*)", r"\1 F(S, INT, newer, )"),
             ("events.h", r"(define GCTAP_VALUES_Loss(.*\\\n)*.*)", r"\1 V(GCTAP_LOSS_NEWER, newer, 60)"),
             ("events.h", r"(define GCTAP_HOOKS(.*\\\n)*.*)",
              r"\1 H(newer, Newer, NEWER, 60)\n#define GCTAP_FIELDS_newer(F, S) F(S, INT, one, )"),
             ("plugin.h", r"\} gctap_host;", r"void (*newer)(void); \g<0>"),
             ("base.h", r"(define GCTAP_ABI_MINOR) \d+", r"\1 99"), env={**os.environ, "CC": tool(compiler)})


@pytest.mark.parametrize("change", [
    ("events.h", r"F\(S, ID, address, \)", r"F(S, INT, newer, ) \g<0>"),
    ("events.h", r"F\(S, INT, gc_threads, \)", ""),
    ("events.h", r"INT(, remembered_set, )", r"REAL\1"),
    ("events.h", "evacuation_failed", "renamed"),
    ("events.h", "killed, 2", "killed, 9"),
    ("plugin.h", "GCTAP_PER_RUN = 1", "GCTAP_PER_RUN = 5"),
    ("plugin.h", "int64_t period_ns", "double period_ns"),
    ("plugin.h", r"\} gctap_value;", r"int newer; \g<0>"),
    ("source.h", r"\} gctap_hello;", r"int newer; \g<0>"),
    ("ring.h", r"reserved_a\[4\]", "reserved_a[5]"),
    ("ring.h", "HEADER_BYTES 4096", "HEADER_BYTES 8192"),
], ids=lambda change: change[1])
def test_the_abi_gate_stops_any_other_change_even_beside_an_append(change):
    assert "Append instead" in abi_gate(APPEND, change, status=1).stdout
