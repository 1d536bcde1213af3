"""A host of one's own for `gctap attach --all`, which there sees no process, socket or /tmp of anybody else's."""
import ctypes
import re
import shutil
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import BUILD, GCTAP, ROOT, Running, children, java, the, tool
from runtimes import WORKLOADS, program

NAMESPACES = "--pid", "--mount", "--net"
CLONE_NEWNET = 0x40000000
NOBODY = 65534
TRACED = GCTAP, "run", "-c", ROOT / "config/production.yaml", "--"

# The arguments are the folders that stay visible, should they be in /tmp.
INIT = """
set -e
mkdir new-tmp && mount -t tmpfs none new-tmp
for kept; do
  case $kept in /tmp/*) mkdir -p "new-tmp${kept#/tmp}" && mount --bind "$kept" "new-tmp${kept#/tmp}";; esac
done
mount --rbind new-tmp /tmp && cd "$PWD"
ip link set lo up
echo ready 1
exec cat
"""
# $0 becomes /mnt, which is the working folder. The container has its own /tmp, and does not see gctap's probes.
CONTAINER = f"""
set -e
mount --bind "$0" /mnt && cd /mnt && mount -t tmpfs none {BUILD}/lib && mount -t tmpfs none /tmp
exec setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups "$@"
"""


class Host:
    def __init__(self):
        tool("ip")
        self.init = Running([tool("unshare"), *NAMESPACES, "--fork", "--mount-proc", "--kill-child", "sh", "-c", INIT,
                             "-", Path.cwd(), ROOT, BUILD]).ready()
        self.pid = the(children(self.init.pid))
        self.enter = tool("nsenter"), f"--target={self.pid}", *NAMESPACES, "--wd"
        self.started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for running in self.started:
            running.kill_all()
        self.init.finish()

    def start(self, *command, **options):
        self.started.append(Running([*self.enter, *command], **options))
        return self.started[-1]

    def path(self, inside):
        return Path(f"/proc/{self.pid}/root{inside}")

    def fetch(self, url, beside=None):
        """From this host's loopback, or from that of the process `beside`."""
        def from_inside():
            with open(f"/proc/{beside or self.pid}/ns/net") as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as response:
                return response.read().decode()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(from_inside).result()


def outer_pid(running):
    """As we know the process that a host's start() began. A container's first process is one step further."""
    pid = the(children(running.pid))
    return the(children(pid)) if Path(f"/proc/{pid}/comm").read_text() == "unshare\n" else pid


def pid_on_host(outer):
    """As the host of our own knows a process."""
    depth = len(re.search(r"NSpid:(.*)", Path("/proc/self/status").read_text())[1].split())
    return int(re.search(r"NSpid:(.*)", Path(f"/proc/{outer}/status").read_text())[1].split()[depth])


def contained(folder):
    """What stands before a command that is to run as another user in a container. It has `folder` as /mnt, with the
    workloads in `classes`."""
    shutil.copytree(BUILD / "workloads", Path(folder, "classes"))
    Path(folder).chmod(0o777)
    return "unshare", *NAMESPACES, "--fork", "--mount-proc", "sh", "-c", CONTAINER, Path(folder).resolve()


def quiet_jvm(log, *flags, version=None, collector="Serial"):
    """A Service that costs little while it waits."""
    return java("-XX:TieredStopAtLevel=1", "-Xmn4m", f"-Xlog:gc:file={log}::filecount=0", *flags, "Service",
                version=version, collector=collector, heap="32m")


def node_service(log, *flags):
    return ("sh", "-c", 'exec "$@" 3>&1 >"$0"', log, program("system", "node"), "--trace-gc", "--max-semi-space-size=1",
            *flags, WORKLOADS / "service.js")


def python_service(log):
    return "sh", "-c", 'exec "$@" 2>"$0"', log, program("system", "python3"), "-S", WORKLOADS / "service.py"


def logged_pauses(log):
    """In the log of a JVM, of V8 or of CPython."""
    return len(re.findall(r"\) Pause .*ms$|^\[\d+:0x\w+\] +\d+ ms: |^gc: done", Path(log).read_text(), re.MULTILINE))
