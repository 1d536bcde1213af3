"""The preloaded library is in every program under gctap run, and must leave those with no collector as they were."""
import os
import platform
import shutil
from pathlib import Path

import pytest

from harness import GCTAP, missing, records, run, the, tool, trace
from runtimes import BOEHM, program

REPORT = """
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
int main(void) {
    const int error = errno;
    printf("errno %d, dlerror %d, descriptor %d\\n", error, dlerror() != 0, open("/", O_RDONLY));
    return 3;
}
"""


def compiled(compiler, *flags, source=REPORT, name="program"):
    run(tool(compiler), "-x", "c", "-", "-o", name, *flags, input=source)
    return Path(name).resolve()


def same_as_bare(*command, **options):
    bare = run(*command, status=None, **options)
    traced = trace("summary", command, status=bare.returncode, **options)
    assert traced.stdout == bare.stdout != ""
    assert "found no runtime" in traced.stderr
    assert [line for line in traced.stderr.splitlines() if not line.startswith("gctap: ")] == bare.stderr.splitlines()


@pytest.mark.parametrize("build", ["gcc", "gcc -static", "gcc -fsanitize=address", "musl-gcc"])
def test_a_program_without_a_collector_behaves_as_before(build):
    same_as_bare(compiled(*build.split()))


def test_a_sanitized_program_may_set_its_own_options():
    same_as_bare("env", "ASAN_OPTIONS=detect_leaks=0", compiled("gcc", "-fsanitize=address"))
    own = REPORT + 'const char* __asan_default_options(void) { return "detect_leaks=0"; }'
    same_as_bare(compiled("gcc", "-fsanitize=address", source=own))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has a library for 32-bit programs")
def test_the_loader_of_a_32_bit_program_is_silent():
    library = Path("/usr/lib32/libc.so.6")
    if not library.exists():
        missing(library)
    if run("sh", "-c", library, status=None).returncode != 0:
        pytest.skip("this kernel does not run 32-bit programs")
    same_as_bare(library)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_setuid_program_behaves_as_before():
    path = compiled("gcc")
    shutil.chown(path, "nobody")
    path.chmod(0o4755)
    same_as_bare(path)


def test_the_users_own_preload_comes_first_and_works():
    library = compiled("gcc", "-shared", "-fPIC", source="int getuid(void) { return 4242; }", name="own.so")
    command = [program("system", "python3"), "-c", "import os; print(os.getuid(), os.environ['LD_PRELOAD'])"]
    done = trace("summary", command, env={**os.environ, "LD_PRELOAD": str(library)})
    assert done.stdout.startswith(f"4242 {library}:")
    assert the(records("summary", "summary"))["runtime"] == "CPython"


def all_three():
    return ["sh", "-c", f"{program('system', 'node')} -e 0; {program('system', 'python3')} -c 0; {BOEHM}; env"]


def traced_runtimes(folder="out"):
    return sorted(record["runtime"].lower() for record in records("summary", "summary", folder))


@pytest.mark.parametrize("runtime", ["node", "cpython", "boehm"])
def test_only_traces_one_runtime(runtime):
    trace("summary", all_three(), "--only", runtime)
    assert traced_runtimes() == [runtime]


def test_a_run_inside_another_takes_its_programs_over():
    inner = [GCTAP, "run", "-t", "summary", "-o", "inner", "--format", "json", "--", *all_three()]
    done = trace("summary", inner, "--only", "node")
    assert (traced_runtimes(), traced_runtimes("inner")) == ([], ["boehm", "cpython", "node"])
    assert done.stdout.count("/probes/preload") == 1
