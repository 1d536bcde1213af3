"""What an install holds and where it works. The packages themselves are tried in tests/packages, which takes long."""
import json
import os
import platform
import re
import shlex
import shutil
import signal
import textwrap
from pathlib import Path

import pytest

from harness import (BUILD, FIVE, GCTAP, ROOT, RUNTIMES, SYSTEM_JDK, children, gctap, java, missing,
                     other_version, records, run, summary, the, tool, trace, until)

PACKAGING = ROOT / "packaging"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An install that has since been moved."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def probe(name):
    return the(list(BUILD.glob(f"lib*/**/gctap/probes/{name}")))


def test_a_moved_install_traces_with_its_own_parts(prefix):
    run(prefix / "bin/gctap", "run", "--", *java("Service"), input="allocate 100\ngc\n")
    assert {file.name.split("-")[0] for file in Path("logs").iterdir() if file.stat().st_size} >= set(FIVE.split(","))
    assert f" {prefix}/" in run(prefix / "bin/gctap", "plugins", "show", "mmu").stdout
    assert f"{prefix}/" in run(prefix / "bin/gctap", "run", "--", "printenv", "LD_PRELOAD").stdout
    assert [link for link in prefix.rglob("*") if prefix not in link.resolve(strict=True).parents] == []


def test_every_package_has_the_version_of_the_command():
    version = gctap("--version").stdout.split()[1]
    assert (PACKAGING / "debian/changelog").read_text().startswith(f"gctap ({version}-")
    assert re.search(r"^Version: +(.*)", (PACKAGING / "rpm/gctap.spec").read_text(), re.M)[1] == version


def commands(*words):
    """Each command as (words, its flags, its subcommands), from --help."""
    text = gctap(*words, "--help").stdout
    flags = set(re.findall(r"^ {1,10}(?:-\w, *)?(--[a-z-]+)", text, re.M))
    section = re.search(r"^subcommands:\n((?:.+\n)*)", text, re.M | re.I)
    below = re.findall(r"^  ([a-z]+)", section[1], re.M) if section else []
    yield words, flags, set(below)
    for word in below:
        yield from commands(*words, word)


def man_page(prefix, name):
    tool("scdoc")
    return re.sub(r"\\f[BIR]|\\&|\\(?=-)", "", the(list(prefix.glob(f"share/man/*/{name}"))).read_text())


def test_the_man_page_has_the_commands_and_flags_of_help(prefix):
    page = man_page(prefix, "gctap.1")
    known = list(commands())
    assert set(re.findall(r"--[a-z][a-z-]+", page)) == set().union(*(flags for _, flags, _ in known))
    described = re.findall(r"^gctap ([a-z]+(?: [a-z]+)?)", page[page.index(".SH COMMANDS"):page.index(".SH OPT")], re.M)
    assert set(described) == {" ".join(words) for words, _, below in known if not below}


def example(name):
    text = (PACKAGING / f"man/{name}.scd").read_text()
    return textwrap.dedent(text[text.index("# EXAMPLE"):].split("```")[1])


def test_the_examples_in_the_man_pages_work(prefix):
    Path("example.yaml").write_text(example("gctap.yaml.5"))
    assert "turns on summary, mmu\n" in gctap("config", "check", "example.yaml").stdout
    run(tool("gcc"), "-shared", "-fPIC", "-I", prefix / "include", "-o", "strict.so", "-x", "c", "-",
        input=example("gctap-plugin.3"))
    assert "pause_end" in gctap("plugins", "show", "./strict.so").stdout


def complete_in_bash(prefix, line):
    words = line.split(" ")
    script = f"""source {prefix}/share/bash-completion/completions/gctap
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _gctap gctap "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}" """
    return set(run("bash", "-c", script).stdout.split())


def complete_in_zsh(prefix, line):
    """Types the line and a tab into a real shell, whose compadd also notes each match."""
    Path(".zshrc").write_text(f"""
        fpath=({prefix}/share/zsh/site-functions $fpath); autoload compinit; compinit -u
        compadd() {{
            local -a found
            [[ ${{@[1,(i)(-|--)]}} == *-[OAD]\\ * ]] || builtin compadd -O found "$@"
            print -rl -- $found >>matches
            builtin compadd "$@"
        }}
        finish() {{ print FINISHED }}; comppostfuncs=(finish); PS1=READY""")
    Path("matches").write_text("")
    run(tool("zsh"), "-fc", """zmodload zsh/zpty; zpty shell zsh -di; zpty -r shell seen '*READY*'
        zpty -wn shell "$1"$'\\t'; zpty -r shell seen '*FINISHED*'; zpty -d shell""", "zsh", line,
        env={**os.environ, "ZDOTDIR": os.getcwd(), "TERM": "vt100"}, timeout=60)
    return set(Path("matches").read_text().split())


@pytest.mark.parametrize("complete", [complete_in_bash, complete_in_zsh])
def test_completion_agrees_with_help_and_knows_the_installed_plugins(prefix, complete, monkeypatch):
    monkeypatch.setenv("PATH", f"{prefix}/bin:{os.environ['PATH']}")
    for words, flags, below in commands():
        assert complete(prefix, " ".join(["gctap", *words, "--"])) == flags
        if below:
            assert complete(prefix, " ".join(["gctap", *words, ""])) == below
    assert complete(prefix, "gctap plugins show ") == {file.stem for file in prefix.glob("lib*/**/plugins/*.so")}
    assert complete(prefix, "gctap run -t summary,card") in ({"summary,cardcleaning"}, {"cardcleaning"})
    assert complete(prefix, "gctap run -s mmu.int") in ({"mmu.interval="}, {"interval"})
    assert complete(prefix, "gctap replay --format ") == {"text", "json"}
    runtimes = re.search(r"--only \S*{(.*)}", gctap("run", "--help").stdout)[1]
    assert complete(prefix, "gctap run --only ") == set(runtimes.split(","))
    assert "printenv" in complete(prefix, "gctap run -- printen")


@pytest.mark.parametrize("name", ["hotspot.so", "openj9.so", "preload.so", "preload-musl.so", "node.so", "dotnet.so"])
def test_the_probes_need_only_an_old_libc(name):
    headers = run(tool("objdump"), "-p", probe(name)).stdout
    assert re.findall(r"NEEDED +(\S+)", headers) == ["libc.so.6"]
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", headers)) <= 17


def old_root():
    if platform.machine() != "x86_64":
        pytest.skip("the old glibc is for x86-64")
    return next(RUNTIMES.glob("glibc217/*/sysroot"), None) or missing("glibc 2.17")


def on_old_glibc(program):
    """A copy of a program that runs with glibc 2.17, and finds its own files in ../lib."""
    if not program.exists():
        missing(program)
    Path("bin").mkdir()
    Path("lib").symlink_to(program.parents[1] / "lib")
    copy = shutil.copy(program, "bin")
    libraries = old_root() / "lib64"
    run(tool("patchelf"), "--set-interpreter", libraries / "ld-2.17.so", copy)
    run("patchelf", "--force-rpath", "--set-rpath", f"{libraries}:{program.parents[1]}/lib", copy)
    return copy


@other_version
def test_a_program_without_libdl_runs_on_glibc_2_17():
    assert trace("summary", [on_old_glibc(old_root() / "usr/bin/getconf"), "GNU_LIBC_VERSION"]).stdout == "glibc 2.17\n"


@other_version
def test_a_jvm_is_traced_on_glibc_2_17():
    # The distribution's own JDK needs the distribution's glibc.
    program, *arguments = java("-Xlog:gc:gc.log", "Service", version=17 if SYSTEM_JDK == 21 else 21)
    trace("summary", [on_old_glibc(program), *arguments], input="allocate 100\ngc\n")
    assert summary()["pauses"]["count"] == Path("gc.log").read_text().count(" Pause ") > 1


@other_version
def test_cpython_is_traced_on_glibc_2_17():
    python = on_old_glibc(RUNTIMES / "python313/bin/python3.13")
    script = "import gc, os; [gc.collect() for _ in range(9)]; print(os.confstr('CS_GNU_LIBC_VERSION'))"
    assert trace("summary", [python, "-c", script]).stdout == "glibc 2.17\n"
    assert summary()["pauses"]["count"] >= 9


def test_musl_loads_the_jvms_probe():
    source = """#include <dlfcn.h>
        #include <stdio.h>
        int main(int count, char** words) {
            void* probe = dlopen(words[1], RTLD_NOW);
            if (probe == NULL) return puts(dlerror()), 1;
            return dlsym(probe, "Agent_OnAttach") == NULL;
        }"""
    run(tool("musl-gcc"), "-x", "c", "-", "-o", "loads", input=source)
    run("./loads", probe("hotspot.so"))


def test_the_container_recipe_works_as_process_1_without_rights_or_a_writable_root(start):
    isolate = ["unshare", "--map-root-user", "--mount-proc", "--pid", "--fork"]
    if run(*isolate, "true", status=None).returncode != 0:
        pytest.skip("this kernel gives us no namespaces")
    entry = json.loads(re.search(r"^ENTRYPOINT (.*)", (PACKAGING / "recipes/Containerfile").read_text(), re.M)[1])
    confine = """for place in / /tmp "$(stat -c %m .)"; do
            ! mountpoint -q "$place" || mount -o remount,bind,ro "$place" || exit
        done
        exec unshare --map-user=65532 --map-group=65532 "$@" """
    leave_an_orphan = '! touch written || exit; (sleep 600 &); exec "$@"'
    running = start(*isolate, "sh", "-c", confine, "sh", GCTAP, *entry[1:], "sh", "-c", leave_an_orphan, "sh",
                    *java("Service")).ready()
    first = the(children(running.pid))
    assert re.search(r"^NSpid:.*\t1$", Path(f"/proc/{first}/status").read_text(), re.M)

    orphan = until(lambda: run("pgrep", "-P", first, "-x", "sleep", status=None).stdout.strip(), "the orphan")
    os.kill(int(orphan), signal.SIGKILL)
    until(lambda: not Path(f"/proc/{orphan}").exists(), "the orphan to be reaped")

    running.tell("gc")
    os.kill(first, signal.SIGTERM)
    assert running.process.wait(60) == 128 + signal.SIGTERM
    assert "System.gc()" in running.stderr()


def test_the_service_recipe_finishes_its_reports_when_it_is_stopped(prefix, start):
    line = re.search(r"^ExecStart=(.*) -- ", (PACKAGING / "recipes/app.service").read_text(), re.M)[1]
    running = start(*line.replace("/usr/", f"{prefix}/").split(), "--format", "json", "--", *java("Service")).ready()
    running.tell("gc")
    running.process.terminate()
    assert running.process.wait(60) == 128 + signal.SIGTERM
    assert records("mmu", "mmu", "logs")
