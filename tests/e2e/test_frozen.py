"""What users wrote and stored with each release still works. Never change tests/frozen to make this pass."""
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from harness import ROOT, gctap, parse_records, run


def holds(now, then):
    """Records may gain keys. A figure that is corrected on purpose gets an exception here, with its reason."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items() if key not in PROSE)
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def metric_names(file):
    return set(re.findall(r"^# TYPE (\w+)", Path(file).read_text(), re.M))


PROSE = "advice", "evidence", "reason"


@pytest.mark.parametrize("release", sorted((ROOT / "tests/frozen").iterdir()), ids=lambda folder: folder.name)
@pytest.mark.parametrize("headers", ["then/include", ROOT / "sdk/include"], ids=["its headers", "today's headers"])
def test_a_releases_plugin_config_and_recording(release, headers):
    with tarfile.open(release / "kept.tar.gz") as kept:
        kept.extractall("then")
    run("c++", "-std=c++20", "-shared", "-fPIC", "-I", headers, release / "census.cpp", "-o", "census.so")
    shutil.copy(release / "gctap.yaml", ".")
    gctap("replay", "-c", "gctap.yaml", "then/run.gctap")

    outputs = sorted(Path("then/out").iterdir())
    assert len(outputs) == 9
    for then in outputs:
        expected = parse_records(then.read_text())
        kinds = {record["type"] for record in expected}
        now = [record for record in parse_records(Path("out", then.name).read_text()) if record["type"] in kinds]
        assert holds(now, expected), then.name
    assert metric_names("gctap.prom") >= metric_names("then/gctap.prom") != set()
