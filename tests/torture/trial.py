"""One run of a target, bare or traced, with faults struck while it follows its script."""
import contextlib
import os
import resource
import signal
import subprocess
import threading
import time
from pathlib import Path

from harness import GCTAP, until

PATIENCE_S = 120
RING_HEADER_BYTES = 4096
DETAILS_OFFSET, WRITTEN_OFFSET = 16, 128
SAMPLING = 1 << 7
SITES = ", {name: sites, output: sites.txt}]"


class Victim:
    """A process, held so that a signal can never reach another that has taken its pid."""

    def __init__(self, pid):
        self.pid = pid
        self.handle = os.pidfd_open(pid)

    def __del__(self):
        os.close(self.handle)

    def send(self, number):
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(self.handle, number)


class Trial:
    """A fault is a method. The caller must be a subreaper, to learn how a target ends once gctap is dead."""

    def __init__(self, command, folder, random):
        self.random = random
        self.folder = Path(folder)
        self.viewers = []
        self.process = subprocess.Popen([str(word) for word in command], cwd=folder, bufsize=0, stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)
        self.watchdog = threading.Timer(PATIENCE_S, os.killpg, (self.process.pid, signal.SIGKILL))
        self.watchdog.start()
        self.parent = self.target = Victim(self.process.pid)
        self.tracer = None
        self.helpers = []
        self.stdout = b""

    def await_command(self):
        children = Path(f"/proc/{self.parent.pid}/task/{self.parent.pid}/children")
        until(lambda: len(children.read_text().split()) == 2, "gctap to start the command")
        self.tracer, self.target = (Victim(int(pid)) for pid in children.read_text().split())

    def say(self, line):
        # A target that has died is found out by its output and status, which also say why.
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(line.encode() + b"\n")

    def await_line(self, start):
        while line := self.process.stdout.readline():
            self.stdout += line.replace(b"ready %d" % self.target.pid, b"ready")
            if line.startswith(start.encode()):
                break

    def ring_address(self):
        lines = Path(f"/proc/{self.target.pid}/maps").read_text().splitlines()
        return next((int(line.split("-")[0], 16) for line in lines if "gctap-ring" in line), None)

    def finish(self):
        """Returns the target's stdout and status, and the stderr that it shares with gctap."""
        for helper in self.helpers:
            helper.join()
        orphaned = self.process.returncode is not None
        if orphaned:
            self.tracer.send(signal.SIGCONT)
        rest, stderr = self.process.communicate()
        status = self.process.returncode
        if orphaned:
            status = os.waitstatus_to_exitcode(os.waitpid(self.target.pid, 0)[1])
            with contextlib.suppress(ChildProcessError):
                os.waitpid(self.tracer.pid, 0)
        assert self.watchdog.is_alive(), "it hung"
        return (self.stdout + rest).decode(), stderr.decode(errors="replace"), status

    def close(self):
        self.watchdog.cancel()
        for victim in filter(None, (self.target, self.tracer, self.parent)):
            victim.send(signal.SIGKILL)
        for viewer in self.viewers:
            viewer.kill()
            viewer.wait()

    def hold(self, victim, seconds, times=1):
        def work():
            for _ in range(times):
                victim.send(signal.SIGSTOP)
                time.sleep(seconds)
                victim.send(signal.SIGCONT)
                time.sleep(0.0002)

        self.helpers.append(threading.Thread(target=work))
        self.helpers[-1].start()

    def limit(self, kind, value):
        with contextlib.suppress(ProcessLookupError):
            resource.prlimit(self.tracer.pid, kind, (value, resource.prlimit(self.tracer.pid, kind)[1]))

    def write_over_ring(self, offset, content):
        with open(f"/proc/{self.target.pid}/mem", "r+b", buffering=0) as memory:
            # A probe that is let go unmaps its ring at any moment.
            if address := self.ring_address():
                with contextlib.suppress(OSError):
                    os.pwrite(memory.fileno(), content, address + offset)

    def kill_child(self):
        self.tracer.send(signal.SIGKILL)

    def kill_parent(self):
        self.parent.send(signal.SIGKILL)
        self.process.wait()

    def kill_both(self):
        self.kill_parent()
        self.kill_child()

    def pause_child(self):
        self.hold(self.tracer, self.random.uniform(0, 0.3))

    def pause_parent(self):
        self.hold(self.parent, self.random.uniform(0, 0.3))

    def stop_child(self):
        self.tracer.send(signal.SIGSTOP)

    def starve_of_cpu(self):
        self.hold(self.tracer, 0.02, times=15)

    def starve_of_descriptors(self):
        self.limit(resource.RLIMIT_NOFILE, 3)

    def starve_of_memory(self):
        self.limit(resource.RLIMIT_AS, 1 << 20)

    def fill_disk(self):
        self.limit(resource.RLIMIT_FSIZE, self.random.randrange(100, 3000))

    def break_ring(self):
        self.write_over_ring(WRITTEN_OFFSET, (self.random.getrandbits(64) | 1).to_bytes(8, "little"))

    def scribble(self):
        for _ in range(self.random.randrange(1, 40)):
            in_header = self.random.random() < 0.05
            offset = self.random.randrange(256) if in_header else RING_HEADER_BYTES + self.random.randrange(20_000)
            self.write_over_ring(offset, self.random.randbytes(self.random.choice((1, 8, 200))))

    def is_sampling(self):
        with contextlib.suppress(OSError), open(f"/proc/{self.target.pid}/mem", "rb", buffering=0) as memory:
            if address := self.ring_address():
                return bool(os.pread(memory.fileno(), 1, address + DETAILS_OFFSET)[0] & SAMPLING)
        return None

    def edit_config(self, old, new, sampling):
        """Waits for the edit to reach the probe, but not for long, as another fault may keep it from doing so."""
        config = self.folder / "config"
        config.write_text(config.read_text().removesuffix(old) + new)
        deadline = time.monotonic() + 3
        while self.is_sampling() is not sampling and time.monotonic() < deadline:
            time.sleep(0.02)
        # A JVM's probe looks at the demand ten times a second.
        time.sleep(self.random.uniform(0, 0.3))

    def start_sampling(self):
        self.edit_config("]", SITES, True)

    def stop_sampling(self):
        self.edit_config(SITES, "]", False)

    def stall_viewer(self):
        """A second gctap joins the first, and then stops reading or dies."""
        viewer = subprocess.Popen([GCTAP, "attach", str(self.target.pid), "-t", "verbose", "-o", "viewer"],
                                  cwd=self.folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                  stderr=subprocess.DEVNULL)
        self.viewers.append(viewer)
        time.sleep(self.random.uniform(0.05, 0.4))
        viewer.send_signal(self.random.choice((signal.SIGSTOP, signal.SIGKILL)))

    def remove_probes(self):
        (self.folder / "lib/gctap/probes").unlink()
