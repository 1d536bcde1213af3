"""Tries dist/ as users would, in fresh Debian roots. `./dev package-check` runs this, as root; CI does not."""
import filecmp
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import FIVE, ROOT, parse_records, run, the

DIST = ROOT / "dist"
RECIPES = ROOT / "packaging/recipes"
LONG = 3600


def enter(root, *command, user="0:0", prepare="true", environment=(), **options):
    """Runs a command as process 1 of a root. Its mounts end with it."""
    script = f'mount --bind "$0" "$0" && mount -t proc proc "$0/proc" && {prepare} && exec "$@"'
    return run("unshare", "--mount", "--pid", "--fork", "sh", "-c", script, root, "env", "-i", "LC_ALL=C",
               "PATH=/usr/sbin:/usr/bin:/sbin:/bin", *environment, "chroot", f"--userspec={user}", root, *command,
               timeout=LONG, **options)


class Debian:
    def __init__(self, root):
        self.root = root

    def as_root(self, script, **options):
        return enter(self.root, "sh", "-ec", script, environment=["DEBIAN_FRONTEND=noninteractive"], **options)

    def as_user(self, script):
        return enter(self.root, "sh", "-ec", f"cd; {script}", user="user:user", environment=["HOME=/home/user"])

    def install(self, packages):
        self.as_root(f"apt-get install -y --no-install-recommends {packages}")

    def run_test(self, name):
        """One of the package's autopkgtests."""
        shutil.copy(ROOT / "packaging/debian/tests" / name, self.root / "home/user")
        return self.as_user(f"AUTOPKGTEST_TMP=$(mktemp -d -p .) ./{name}")

    def our_files(self):
        return {path for path in self.root.rglob("*gctap*") if path.relative_to(self.root).parts[0] != "dist"}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """Debian 12 with a JRE and an ordinary user, from this machine's apt sources if it is Debian 12 too."""
    root = tmp_path_factory.mktemp("base") / "root"
    sources = [file for file in Path("/etc/apt").rglob("debian.sources") if "bookworm" in file.read_text()]
    run("mmdebstrap", "--variant=minbase", "--include=default-jre-headless", "--skip=cleanup/apt/lists", "bookworm",
        root, *sources, timeout=LONG)
    Debian(root).as_root("useradd --create-home user")
    yield root
    shutil.rmtree(root)


@pytest.fixture
def debian(base, tmp_path):
    root = tmp_path / "root"
    run("cp", "-a", base, root)
    (root / "dist").mkdir()
    for package in DIST.glob("*.deb"):
        shutil.copy(package, root / "dist")
    yield Debian(root)
    shutil.rmtree(root)


def test_lintian_finds_nothing():
    run("lintian", "--fail-on", "error,warning", the(list(DIST.glob("debian/*.changes"))), timeout=LONG)


def test_the_rpms_are_split_as_the_debs_are():
    def parts(listing):
        return set(re.findall(r"\S*/([^/\s]+\.(?:so|h|hpp|yaml|json|cmake|service))\b", listing))

    for deb, rpm in ("gctap", "gctap"), ("gctap-plugins", "gctap-plugins"), ("gctap-dev", "gctap-devel"):
        in_rpm = run("rpm", "-qlp", the([file for file in DIST.glob(f"{rpm}-[0-9]*.rpm") if ".src." not in file.name]))
        in_deb = run("dpkg-deb", "-c", the(list(DIST.glob(f"{deb}_*.deb"))))
        assert parts(in_rpm.stdout) == parts(in_deb.stdout) != set()


def test_a_user_traces_a_jvm_and_an_upgrade_keeps_the_config_and_purging_leaves_nothing(debian, tmp_path):
    debian.install("/dist/*.deb")
    debian.as_root("if command -v cc || command -v javac; then exit 1; fi")
    debian.run_test("trace-jvm")

    config = debian.root / "etc/gctap/gctap.yaml"
    config.write_text("plugins: [mmu]\n")
    (debian.root / "dist/next").mkdir()
    for package in DIST.glob("*.deb"):
        run("dpkg-deb", "--raw-extract", package, tmp_path / package.name)
        control = tmp_path / package.name / "DEBIAN/control"
        version = run("dpkg-deb", "--field", package, "Version").stdout.strip()
        control.write_text(control.read_text().replace(version, version + "+next"))
        run("dpkg-deb", "--build", tmp_path / package.name, debian.root / "dist/next")
    debian.install("/dist/next/*.deb")
    assert debian.as_root("dpkg-query -W gctap").stdout.endswith("+next\n")
    assert debian.as_user("gctap config check").stdout.endswith("turns on mmu\n")

    debian.as_root("apt-get purge -y gctap gctap-plugins gctap-dev")
    assert debian.our_files() == set()


HOARDER = """public class App {
    static final java.util.List<byte[]> kept = new java.util.ArrayList<>();
    static Object last;
    public static void main(String[] words) throws Exception {
        for (int i = 0; i < 30000; i++) kept.add(new byte[1000]);
        for (int i = 0; i < 2000000; i++) last = new byte[200];
        System.out.println("ready");
        while (words.length > 0) { System.gc(); Thread.sleep(500); }
    }
}"""


def test_the_answers_on_memory_come_from_the_packages_alone(debian):
    """Root follows a user's JVM, and that user asks who holds its heap, and how small a heap will do."""
    debian.install("/dist/*.deb")
    (debian.root / "home/user/App.java").write_text(HOARDER)
    done = debian.as_root("""cd /home/user
        as_user() { HOME=/home/user setpriv --reuid user --regid user --clear-groups "$@"; }
        await() { for _ in $(seq 240); do grep -qs "$1" "$2" && return; sleep 1; done; return 1; }
        as_user java -XX:+UseSerialGC App.java stay >said &
        await ready said
        gctap attach --all -s prometheus.listen=none -s prometheus.textfile=/run/host.prom 2>agent &
        await '^gctap_pause_seconds_count.* [1-9]' /run/host.prom
        as_user gctap heap "$(sed -n 's/.*attached to process \\([0-9]*\\).*/\\1/p' agent)" """)
    assert done.stdout.startswith("App.kept, an ArrayList of 30,000 byte[] objects, retains 29.")
    best = the(parse_records(debian.as_user("gctap tune --smallest --max-stopped 50 --format json -- "
                                            "java -XX:+UseSerialGC -Xmx1g App.java").stdout, "best"))
    assert 30 << 20 < best["heap_bytes"] < best["memory_limit_bytes"] < 1 << 30
    assert debian.as_user(f"gctap run -- java -XX:+UseSerialGC {' '.join(best['flags'])} App.java").stdout == "ready\n"


def test_the_template_plugin_is_packaged_and_runs_by_config_alone(debian):
    debian.install("/dist/*.deb build-essential cmake debhelper")
    debian.run_test("build-plugin")
    debian.as_user("gctap plugins new mine; cd mine; dpkg-buildpackage -us -uc -b")
    assert "mine" not in debian.as_user("gctap config check").stdout
    debian.install("/home/user/gctap-plugin-mine_*.deb")
    assert re.search(r"^mine: pause of .* ms", debian.run_test("trace-jvm").stderr, re.M)


def test_systemd_accepts_the_service(debian):
    debian.install("/dist/*.deb systemd")
    assert debian.as_root("systemd-analyze verify /usr/share/doc/gctap/recipes/app.service").stderr == ""
    assert debian.as_root("systemd-analyze verify --man=no gctap.service").stderr == ""
    assert debian.as_root("systemctl is-enabled gctap.service", status=1).stdout == "disabled\n"


def test_the_tree_runs_the_pod_recipe_in_a_root_with_only_a_jvm(base, tmp_path):
    root = tmp_path / "root"
    home = the(list(base.glob("usr/lib/jvm/java-17-*"))).relative_to(base)
    needed = Debian(base).as_root(f"ldd /{home}/bin/java /{home}/lib/server/libjvm.so").stdout
    for library in re.findall(r"\s(/\S+) \(", needed):
        if not library.startswith(f"/{home}"):
            (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
            Debian(base).as_root(f"install {library} /tmp/library")
            shutil.copy(base / "tmp/library", root / library[1:])
    shutil.copytree(base / home, root / home, symlinks=True)
    shutil.copytree(base / "etc/java-17-openjdk", root / "etc/java-17-openjdk")
    for folder in "proc", "dev", "reports", "gctap":
        (root / folder).mkdir()
    run("cp", "-a", base / "dev/null", root / "dev")
    os.chown(root / "reports", 65532, 65532)
    run("tar", "-C", tmp_path, "-xf", the(list(DIST.glob("gctap-*.tar.gz"))))
    run("cp", "-R", f"{tmp_path}/gctap/.", root / "gctap")
    (root / "App.java").write_text("""public class App { public static void main(String[] words) {
        System.gc(); System.getenv().keySet().forEach(System.out::println); } }""")

    app = the(yaml.safe_load((RECIPES / "pod.yaml").read_text())["spec"]["containers"])
    confined = dict(user="65532:65532", environment=[f"{each['name']}={each['value']}" for each in app["env"]],
                    prepare='mount --bind "$0/reports" "$0/reports" && mount -o remount,bind,ro "$0"')
    program = [f"/{home}/bin/java", "-XX:+UseG1GC", "/App.java"]
    done = enter(root, *app["command"], *program, **confined)
    assert "MMU: " in the(list(root.glob("reports/mmu-*"))).read_text()
    added = {name for name in done.stdout.split() if not name.startswith("GCTAP_")}
    assert added - {"LC_ALL", "PATH", "LOGS_DIRECTORY"} == {
        "LD_PRELOAD", "ASAN_OPTIONS", "CORECLR_NOTIFICATION_PROFILERS", "CORECLR_ENABLE_NOTIFICATION_PROFILERS"}

    # Each plugin in a process of its own, and then the readers of files, which need the most libraries.
    names = [*FIVE.split(","), "summary", "report"]
    (root / "all.yaml").write_text(yaml.safe_dump({"plugins": [{"name": name, "isolate": True} for name in names]}))
    gctap = app["command"][0]
    enter(root, gctap, "run", "-c", "/all.yaml", "-o", "/reports/all", "--record", "/reports/run", "--", *program,
          **confined)
    assert {file.name.split("-")[0] for file in root.glob("reports/all/*") if file.stat().st_size} == set(names)
    assert "System.gc()" in enter(root, gctap, "replay", "-t", "summary", "/reports/run", **confined).stdout

    # With no libc at all but its own.
    for folder in "lib", "lib64", "usr":
        shutil.rmtree(root / folder, ignore_errors=True)
    for plugin in root.glob("gctap/lib/**/plugins/*.so"):
        (root / "one.yaml").write_text(f"plugins: [{plugin.stem}]")
        enter(root, gctap, "config", "check", "/one.yaml", **confined)


def test_a_clone_builds_and_installs_with_plain_cmake_and_no_test_library(tmp_path):
    clone = tmp_path / "clone"
    run("git", "clone", ROOT.as_uri(), clone)
    run("cmake", "-S", clone, "-B", clone / "build", "-DBUILD_TESTING=OFF", "-DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON")
    run("cmake", "--build", clone / "build", "-j", os.cpu_count(), timeout=LONG)
    run("cmake", "--install", clone / "build", "--prefix", tmp_path / "prefix")
    shutil.rmtree(clone)
    run(ROOT / "packaging/debian/tests/trace-jvm",
        env={"PATH": f"{tmp_path}/prefix/bin:{os.environ['PATH']}", "AUTOPKGTEST_TMP": str(tmp_path)})


def test_a_second_build_gives_the_same_debs(tmp_path):
    """dist/ must be of the last commit."""
    subprocess.run([ROOT / "packaging/build.sh", "deb"], env={**os.environ, "GCTAP_DIST": str(tmp_path)}, check=True)
    names = [file.name for file in DIST.glob("*.deb")]
    assert len(names) == 3 and filecmp.cmpfiles(DIST, tmp_path, names, shallow=False)[0] == names
