"""gctap in a container of its own, beside the one that it attaches to."""
import os

import pytest

from cgroups import cpu_quota
from dumped import dump_plugin, events
from harness import GCTAP, java, run, the, tool

# Gives a command a cgroup namespace, and mounts that show only its own cgroup, as a container has.
CONTAINED = """
findmnt -rno FSTYPE,TARGET,FS-OPTIONS -t cgroup,cgroup2 | while read -r type folder options; do
  case "$type,$options," in cgroup2,*|*,cpu,*) umount "$folder" && mount -t "$type" -o "$options" none "$folder";; esac
done
exec "$@"
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount cgroups")
def test_attach_reports_the_quota_of_the_jvm_and_not_its_own(start):
    contained = tool("unshare"), "--cgroup", "--mount", "sh", "-c", CONTAINED, "sh"
    if run(*contained, "true", status=None).returncode != 0:
        pytest.skip("no cgroup namespace can be made here")
    with cpu_quota(0.9) as application, cpu_quota(0.4) as sidecar:
        service = start(*application, *contained, *java("Service")).ready()
        try:
            run(*sidecar, *contained, GCTAP, "attach", service.service_pid, "--duration", "200ms", "-o", "events",
                "-t", dump_plugin())
        finally:
            service.finish()
    assert the(events("process_start"))["processors"] == 0.9
