"""However a program starts a JVM, it is traced, and nothing of gctap's can keep it from starting."""
import os
import shutil
import zipfile
from pathlib import Path

import pytest

from harness import BUILD, GCTAP, JDKS, gctap, java, jdk, needs_jdk, records, run, summary, tool, trace
from jvm_events import events

EMBEDDER = """
#include <dlfcn.h>
#include <jni.h>
#include <stdio.h>
int embed(const char* library) {
#ifdef LINKED
    __typeof__(JNI_CreateJavaVM)* create = JNI_CreateJavaVM;
#else
    __typeof__(JNI_CreateJavaVM)* create = dlsym(dlopen(library, RTLD_NOW), "JNI_CreateJavaVM");
#endif
    JavaVM* vm;
    JNIEnv* jni;
    JavaVMInitArgs options = {JNI_VERSION_1_8};
    if (create(&vm, (void**)&jni, &options) != JNI_OK) return 1;
    jclass system = (*jni)->FindClass(jni, "java/lang/System");
    for (int i = 0; i < 3; i++)
        (*jni)->CallStaticVoidMethod(jni, system, (*jni)->GetStaticMethodID(jni, system, "gc", "()V"));
    return (*vm)->DestroyJavaVM(vm);
}
int main(int count, char** words) { return embed(words[1]); }
"""
MODULE_HOST = """
#include <dlfcn.h>
int main(int count, char** words) { return ((int (*)(char*))dlsym(dlopen(words[2], RTLD_NOW), "embed"))(words[1]); }
"""
# It answers the probe's first question with a refusal, and says that it was asked.
STAND_IN_JVM = """
#include <jni.h>
#include <stdio.h>
static jint get_env(JavaVM* vm, void** env, jint version) { puts("the probe called"); return JNI_EVERSION; }
static const struct JNIInvokeInterface_ functions = {.GetEnv = get_env};
static JavaVM the_vm = &functions;
jint JNI_CreateJavaVM(JavaVM** vm, void** jni, void* options) { *vm = &the_vm; return JNI_OK; }
"""
STAND_IN_LAUNCHER = """
#include <dlfcn.h>
int main(void) {
    void *vm, *jni, *library = dlopen("./libjvm.so", RTLD_NOW);
    return ((int (*)(void*, void*, void*))dlsym(library, "JNI_CreateJavaVM"))(&vm, &jni, 0);
}
"""
LOOKUPS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
int which(void) { return %d; }
void report(void) {
    int (*next)(void) = dlsym(RTLD_NEXT, "which");
    printf("next %%d, own scope %%d\\n", next ? next() : 0, dlsym(RTLD_DEFAULT, "report") != 0);
    void* create = dlsym(RTLD_DEFAULT, "JNI_CreateJavaVM");
    printf("jvm %%d, error %%d\\n", create != 0, dlerror() != 0);
    printf("jvm %%d\\n", dlsym(dlopen(0, RTLD_NOW), "JNI_CreateJavaVM") != 0);
}
"""
LOOKUPS_HOST = """
#include <dlfcn.h>
int main(void) { ((void (*)(void))dlsym(dlopen("./libfirst.so", RTLD_NOW | RTLD_LOCAL), "report"))(); }
"""


def compiled(compiler, name, source, *flags):
    include = jdk() / "include"
    run(tool(compiler), "-I", include, "-I", include / "linux", "-x", "c", "-", "-o", name, *flags, input=source)
    return Path(name).resolve()


def churn_jar(name="churn.jar"):
    with zipfile.ZipFile(name, "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Main-Class: Churn\n")
        for file in (BUILD / "workloads").glob("Churn*.class"):
            jar.write(file, file.name)
    return name


def writes_a_usable_archive(version, *flags):
    launcher = jdk(version) / "bin/java"
    done = trace("summary", [launcher, "-Xlog:disable", *flags, "-Dmb=20", "-jar", churn_jar()])
    assert (done.stdout, done.stderr) == ("done\n", "")
    assert summary()["pauses"]["count"] > 0
    run(launcher, "-Xshare:on", "-XX:SharedArchiveFile=a.jsa", "-Dmb=3", "-jar", "churn.jar")


@pytest.mark.parametrize("version", JDKS)
def test_a_jvm_archives_its_classes_at_exit(version):
    writes_a_usable_archive(version, "-XX:ArchiveClassesAtExit=a.jsa")


@needs_jdk(25)
def test_a_fresh_deployment_creates_its_archive():
    writes_a_usable_archive(25, "-XX:+AutoCreateSharedArchive", "-XX:SharedArchiveFile=a.jsa")


@pytest.mark.parametrize("version", JDKS)
def test_a_static_archive_is_dumped(version):
    Path("classes").write_text("java/lang/Object\n")
    command = jdk(version) / "bin/java", "-XX:SharedArchiveFile=a.jsa"
    trace("summary", [*command, "-Xshare:dump", "-XX:SharedClassListFile=classes"])
    run(*command, "-Xshare:on", "-version")


@needs_jdk(21)
def test_jlink_generates_its_archive():
    jlink = jdk(21) / "bin/jlink"
    trace("summary", [jlink, "--add-modules", "java.base", "--generate-cds-archive", "--output", "image"])
    assert Path("image/lib/server/classes.jsa").stat().st_size > 0


def test_a_jvm_that_a_script_starts_prints_nothing_more():
    done = trace("summary", ["sh", "-c", 'echo "${JAVA_TOOL_OPTIONS-unset}"; "$@"', "-", *java("-Dmb=20", "Churn")])
    assert (done.stdout, done.stderr) == ("unset\ndone\n", "")
    assert summary()["runtime"] == "HotSpot"


def test_a_launcher_that_executes_itself_again_is_traced():
    """It does so when LD_LIBRARY_PATH names another JVM."""
    other = Path("other/lib/server").resolve()
    other.mkdir(parents=True)
    (other / "libjvm.so").touch()
    environment = {**os.environ, "LD_LIBRARY_PATH": str(other), "_JAVA_LAUNCHER_DEBUG": "1"}
    assert "mustsetenv: TRUE" in trace("summary", java("-Dmb=20", "Churn"), env=environment).stdout
    assert summary()["runtime"] == "HotSpot"


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("in_module", [False, True])
def test_a_program_that_embeds_a_jvm_is_traced(linked, in_module):
    server = jdk() / "lib/server"
    flags = ["-DLINKED", f"-L{server}", f"-Wl,-rpath,{server}", "-ljvm"] if linked else []
    embedder = compiled("gcc", "embedder", EMBEDDER, *flags, *(["-shared", "-fPIC"] if in_module else []))
    program = compiled("gcc", "host", MODULE_HOST) if in_module else embedder
    assert trace("summary", [program, server / "libjvm.so", embedder]).stderr == ""
    assert summary()["pauses"]["count"] == 3


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_the_probe_loads_and_runs_under_either_libc(compiler):
    compiled(compiler, "libjvm.so", STAND_IN_JVM, "-shared", "-fPIC")
    assert trace("summary", [compiled(compiler, "launcher", STAND_IN_LAUNCHER)]).stdout == "the probe called\n"


@pytest.mark.parametrize("build", ["gcc", "musl-gcc", "gcc -fsanitize=address"])
def test_dlsym_keeps_its_callers_scope_and_invents_no_jvm(build):
    compiler, *flags = build.split()
    compiled(compiler, "libsecond.so", LOOKUPS % 2, "-shared", "-fPIC")
    compiled(compiler, "libfirst.so", LOOKUPS % 1, "-shared", "-fPIC", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-L.",
             "-lsecond")
    host = compiled(compiler, "host", LOOKUPS_HOST, *flags)
    bare = run(host).stdout
    assert "jvm 0, error 1\njvm 0\n" in bare
    assert compiler != "gcc" or bare.startswith("next 2, own scope 1\n")
    assert trace("summary", [host]).stdout == bare


@pytest.mark.parametrize("damage", [Path.unlink, lambda probe: probe.write_text("no library")])
def test_a_jvm_that_cannot_load_the_probe_runs_in_silence(damage):
    [probes] = BUILD.glob("lib*/**/gctap/probes")
    damage(shutil.copytree(probes, Path("probes").resolve(), symlinks=True) / "hotspot.so")
    done = trace("summary", ["env", f"LD_PRELOAD={Path('probes/preload.so').resolve()}", *java("-Dmb=20", "Churn")])
    assert done.stdout == "done\n"
    assert all(line.startswith("gctap: ") for line in done.stderr.splitlines())
    assert records("summary", "summary") == []


def test_only_and_an_inner_run_decide_who_traces_a_jvm():
    trace("summary", java("-version"), "--only", "node")
    trace("summary", [GCTAP, "run", "-t", "summary", "-o", "inner", "--format", "json", "--", *java("-version")])
    assert records("summary", "summary") == []
    assert summary("inner")["runtime"] == "HotSpot"


def test_the_title_names_the_program_and_no_argument(tap):
    Path("my apps").mkdir()
    Path("Script.java").write_text("class Script { public static void main(String[] words) { } }")
    launcher = jdk() / "bin/java"
    for index, (title, *command) in enumerate([
            ("Churn", *java("-Dmb=3", "Churn", "secret")),
            ("the shop.jar", launcher, "-Dmb=3", "-jar", churn_jar("my apps/the shop.jar"), "secret.jar"),
            ("jdk.jartool/sun.tools.jar.Main", launcher, "-m", "jdk.jartool/sun.tools.jar.Main", "--version"),
            ("Script.java", launcher, "./Script.java", "secret")]):
        gctap("run", "-t", tap(), "-o", f"out{index}", "--", *command)
        assert events("process_start", f"out{index}")[0]["title"] == title


def test_attach_gives_the_title(tap, start):
    service = start(*java("Service", "secret")).ready()
    gctap("attach", service.service_pid, "-t", tap(), "-o", "out", "--duration", "100ms")
    assert events("process_start")[0]["title"] == "Service"
