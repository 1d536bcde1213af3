"""What the author of a plugin or of a collector does, outside the checkout."""
import os
import re
import shlex
import shutil
import tarfile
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


def changed_sdk(*changes, release=None):
    """A copy of today's headers or a release's, with each (file, pattern, replacement) made once."""
    if release:
        with tarfile.open(ROOT / "tests/frozen" / release / "kept.tar.gz") as kept:
            kept.extractall(members=[member for member in kept if member.name.startswith("include")])
    else:
        shutil.copytree(ROOT / "sdk/include", "include")
    for name, pattern, replacement in changes:
        header = Path("include/gctap", name)
        text, count = re.subn(pattern, replacement, header.read_text(), count=1)
        assert count == 1, pattern
        header.write_text(text)
    return "include"


def appended(macro, entries):
    """The change that appends to a list of events.h."""
    return "events.h", rf"(define GCTAP_{macro}\((.*\\\n)*.*)", rf"\1 {entries}"


def minor(number):
    return "base.h", r"(define GCTAP_ABI_MINOR) \d+", rf"\1 {number}"


ADDITIONS = {
    "gctap_output_close.newer": appended("FIELDS_output_close", "F(S, INT, newer, )"),
    "gctap_region.newer": appended("FIELDS_region", "F(S, TEXT, newer, )"),
    "GCTAP_LOSS_NEWER": appended("VALUES_Loss", "V(GCTAP_LOSS_NEWER, newer, 60)"),
    "GCTAP_HOOK_NEWER": appended("HOOKS", r"H(newer_hook, NewerHook, NEWER, 60)\n"
                                          "#define GCTAP_FIELDS_newer_hook(F, S) F(S, INT, one, )"),
    "GCTAP_DETAIL_NEWER": appended("DETAILS", "D(newer_detail, NEWER, 60)"),
    "gctap_host.newer": ("plugin.h", r"\} gctap_host;", r"void (*newer)(void); \g<0>"),
    "gctap_manifest.newer": ("plugin.h", r"\} gctap_manifest;", r"const char* newer; \g<0>"),
}


def newer_sdk():
    """Headers of a later minor version, in which everything that can grow has grown."""
    fields = ("F(S, ID, new_id, ) F(S, SPAN, new_span, ) F(S, INT, new_int, ) F(S, FLAG, new_flag, ) "
              "F(S, ENUM, new_enum, Scope) F(S, TEXT, new_text, ) F(S, LIST, new_list, Capability)")
    return changed_sdk(minor(99), *ADDITIONS.values(),
                       *(appended(f"FIELDS_{name}", fields) for name in ("process_start", "pause_end", "space")))


def build_source(include, *changes):
    """The source of tests/frozen, with each (text, replacement) made. Its pauses take 1, 2 and 3 ms."""
    text = (ROOT / "tests/frozen/1.0/source.c").read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    Path("source.c").write_text(text)
    run("cc", *WARNINGS.split(), "-I", include, "source.c", "-o", "source")
    return "./source"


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
    release = re.search(r"\d+\.\d+", gctap("--version").stdout)[0]
    assert f"Depends: gctap (>= {release})," in Path("my_own/debian/control").read_text()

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
                        ("plugin.h", r"    void\* \(\*create\).*\n.*destroy.*\n", ""), release="1.0")
    Path("c.yaml").write_text(f"plugins: [{{path: {build_counter(older)}, isolate: {isolate}, options: {{b: 5}}}}]")
    done = gctap("run", "-c", "c.yaml", "--", MARKSWEEP, 100)
    assert done.stderr.splitlines() == [f"{16 * 1024 * 16} bytes, b=5"] * 2 * int(done.stdout.split()[1])


ASKER = r"""
#include <gctap/plugin.h>
static void* create(const gctap_host* host) {
    if (!GCTAP_HOST_HAS(host, knows) || gctap_knows(host, "no_hook") || gctap_want(host, "no_detail")) return 0;
    EXTRA;
    return gctap_want(host, "last_thread") ? (void*)host : 0;
}
static void on_event(void* instance, const gctap_event* event) {
    const gctap_host* host = instance;
    host->log(host, ((const gctap_pause_end*)event)->last_thread);
}
static const gctap_subscription hooks[] = {{"HOOK", on_event}};
GCTAP_MANIFEST(.name = "asker", .abi_minor = 1, .create = create, .LIST = GCTAP_ARRAY(hooks));
"""


def run_asker(listed="subscriptions", hook="pause_end", extra="", isolate="true", compiler="cc", **options):
    include = ROOT / "sdk/include"
    Path("asker.c").write_text(ASKER.replace("LIST", listed).replace("HOOK", hook).replace("EXTRA", extra))
    run(tool(compiler), *WARNINGS.split(), "-shared", "-fPIC", "-I", include, "asker.c", "-o", "asker.so")
    Path("c.yaml").write_text(f"plugins: [{{path: ./asker.so, isolate: {isolate}}}]")
    return gctap("run", "-c", "c.yaml", "--", build_source(include), **options).stderr


@pytest.mark.parametrize("isolate, compiler", [("true", "gcc"), ("false", "clang")])
def test_a_c_plugin_that_tests_for_what_its_host_has_builds_without_a_warning_and_runs(isolate, compiler):
    said = run_asker("optional_subscriptions", isolate=isolate, compiler=compiler)
    assert said.splitlines() == ["gctap: asker: main"] * 3


def test_wanting_an_unknown_detail_is_reported_and_not_fatal():
    said = run_asker(extra='host->want(host, "no_detail")')
    assert said.count('no detail named "no_detail"') == 1 and said.count("asker: main") == 3


@pytest.mark.parametrize("listed", ["subscriptions", "optional_subscriptions"])
def test_a_plugin_that_takes_an_unknown_hook_is_refused(listed):
    assert 'no hook named "no_hook"' in run_asker(listed, "no_hook", status=125)


def test_a_source_of_a_newer_sdk_runs():
    publish = "gctap_publish(&tap, &pause.event);"
    trace("summary", [build_source(newer_sdk(), (publish, """
        GCTAP_SET(&spaces[0], new_text, "unknown to the host");
        GCTAP_SET(&pause, time_to_resume_ns, 5);
        GCTAP_SET(&pause, new_text, "unknown to the host");
        gctap_newer_hook newer;
        GCTAP_BEGIN(&newer, GCTAP_HOOK_NEWER, gctap_now());
        if (gctap_publish(&tap, &newer.event) || gctap_wants_detail(&tap, GCTAP_DETAIL_NEWER)) abort();
        """ + publish))])
    assert (summary()["pauses"]["count"], summary()["pauses"]["total_ms"], summary()["events_lost"]) == (3, 6, 0)


@pytest.mark.parametrize("struct", ["output_close", "capability"])
@pytest.mark.parametrize("language", ["c", "c++"])
def test_a_struct_of_more_than_63_slots_does_not_compile(struct, language):
    def compile_with(slots, **options):
        shutil.rmtree("include", ignore_errors=True)
        fields = "F(S, LIST, two_slots, Item)" + "".join(f" F(S, INT, n{slot}, )" for slot in range(slots - 2))
        include = changed_sdk(("events.h", rf"(define GCTAP_FIELDS_{struct}\(F, S\))(.*\\\n)*.*", rf"\1 {fields}"))
        return run("cc", "-fsyntax-only", "-I", include, "-x", language, "-", input="#include <gctap/events.h>",
                   **options)
    compile_with(63)
    assert f"{struct} has more than 63 slots" in compile_with(64, status=1).stderr


@pytest.mark.parametrize("part, reason", [("MINOR", "needs a newer SDK, 1.99"), ("MAJOR", "another major version")])
def test_a_plugin_of_another_sdk_is_refused(part, reason):
    include = changed_sdk(("base.h", rf"(define GCTAP_ABI_{part}) \d+", r"\1 99"))
    plugin = build_counter(include)
    assert reason in gctap("run", "-t", plugin, "--", "true", status=125).stderr
    assert reason in gctap("plugins", "check", plugin, status=1).stderr


def test_a_plugin_whose_library_is_missing_is_refused():
    run("cc", "-shared", "-x", "c", "/dev/null", "-o", "libgone.so")
    plugin = build_counter(BUILD / "include", "-Wl,--no-as-needed", "-L.", "-lgone")
    Path("libgone.so").unlink()
    assert "libgone.so: cannot open" in gctap("run", "-t", plugin, "--", "true", status=125).stderr
    assert "libgone.so: cannot open" in gctap("plugins", "check", plugin, status=1).stderr


GATE = ROOT / "sdk/abi/gate.py"
APPEND = appended("FIELDS_pause_end", "F(S, INT, newer, )")


def abi_gate(*changes, release=None, **options):
    tool("abidiff")
    return run(GATE, "check", changed_sdk(*changes, release=release), **options)


def copy_of_the_gate():
    """The gate beside the copied headers, knowing release 1.0 alone, so that it may write."""
    tool("abidiff")
    shutil.copytree(GATE.parent, "sdk/abi", ignore=lambda _, names: [name for name in names
                                                                     if name.endswith(".abi") and name != "1.0.abi"])
    Path("docs").mkdir()
    return "sdk/abi/gate.py"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_abi_gate_lets_appending_pass_with_a_new_minor(compiler):
    abi_gate(*ADDITIONS.values(), minor(99), env={**os.environ, "CC": tool(compiler)})


@pytest.mark.parametrize("name", ADDITIONS)
def test_the_abi_gate_demands_a_new_minor_for_each_kind_of_addition(name):
    gate = copy_of_the_gate()
    said = run(gate, "check", changed_sdk(ADDITIONS[name], release="1.0"), status=1).stdout
    assert name in said and "Raise GCTAP_ABI_MINOR in base.h to 1." in said
    run(gate, "check", changed_sdk(ADDITIONS[name], minor(1), release="1.0"))


def test_no_verb_of_the_abi_gate_gets_an_addition_into_a_released_minor():
    gate = copy_of_the_gate()
    run(gate, "release", changed_sdk(minor(1), ADDITIONS["gctap_host.newer"], release="1.0"))
    baselines = {path.name: path.read_text() for path in Path("sdk/abi/released").iterdir()}
    assert sorted(baselines) == ["1.0.abi", "1.1.abi"]
    include = changed_sdk(minor(1), ADDITIONS["gctap_host.newer"], APPEND, release="1.0")
    for verb in "refresh", "release", "check":
        assert "Raise GCTAP_ABI_MINOR in base.h to 2." in run(gate, verb, include, status=1).stdout
    assert baselines == {path.name: path.read_text() for path in Path("sdk/abi/released").iterdir()}


def test_the_field_reference_is_current():
    assert (ROOT / "docs/events.md").read_text() == run(GATE, "reference").stdout, "run ./dev abi"


def test_the_field_reference_has_each_entry_with_its_comment_and_version():
    include = changed_sdk(minor(99), *ADDITIONS.values(), appended("FIELDS_tick", "F(S, NS, late, ) /* a (b) | c */"))
    page = run(GATE, "reference", include).stdout
    for line in ("| `late` | NS | 1.99 | a (b) \\| c |", "| `newer_detail` | 1.99 |",
                 "| `newer` | `GCTAP_LOSS_NEWER` | 1.99 |", "`gctap::NewerHook` in C++, since 1.99.",
                 "| `time_to_stop` | NS | 1.0 |", "| `spaces` | LIST of [space](#space) | 1.0 |"):
        assert line in page
    code = run("cc", "-E", "-P", "-I", include, "-", input="#include <gctap/events.h>").stdout
    slots = code.count("__attribute__((aligned(8)))")
    fields = len(re.findall(r"^\| `\w+` \| [A-Z]+ ", page, re.M))
    # Besides the fields, each struct's presence word is a slot, and so is gctap_event.process.
    assert slots == fields + code.count("uint64_t present __attribute__") + 1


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
