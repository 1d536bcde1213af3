#!/usr/bin/env python3
"""Fails if an include runs against the layers of docs/architecture.md.

usage: layers.py [CHECKOUT]
"""
import re
import sys
from pathlib import Path

# A folder of core/ may include itself and the rows above its own.
CORE = ["system", "events", "bus ring samplers output loader", "config", "tracers", "isolation recording",
        "live replay", "compare viewers heap", "runtimes", "host", "cli"]
JVM = ["", "probe", "log", "live", "reader", "legacy", "jfr", "attach", "counters", "dump"]


def row_of(folder, rows):
    return next((index for index, row in enumerate(rows) if folder in (row.split() or [""])), None)


def comes_before(used, user, rows):
    rows = row_of(used, rows), row_of(user, rows)
    return None not in rows and (used == user or rows[0] < rows[1])


def may_include(user, used):
    """Both are folders, as their parts from the top of the checkout."""
    if used[0] == "sdk":
        return True
    if user[0] != used[0] or user[0] != "core":
        return user[0] == used[0]
    if user[1] != "runtimes" or used[1] != "runtimes":
        return comes_before(used[1], user[1], CORE)
    if user[2] != used[2]:
        return used[2] == "shared"
    return user[2] not in ("hotspot", "openj9") or comes_before("".join(used[3:4]), "".join(user[3:4]), JVM)


def wrong_includes(top):
    for file in sorted(file for folder in ("core", "plugins", "sdk") for file in (top / folder).rglob("*.[ch]*")):
        if file.suffix not in (".c", ".cpp", ".h", ".hpp"):
            continue
        for number, line in enumerate(file.read_text().splitlines(), 1):
            include = re.match(r'\s*#\s*include\s*["<](.+?)[">]', line)
            places = [folder / include[1] for folder in (file.parent, top / "core", top / "plugins")] if include else []
            used = next((place.resolve() for place in places if place.is_file()), None)
            # A runtime's descriptor gathers all the layers of that runtime.
            if used and file.name == "descriptor.h" and used.is_relative_to(file.parent):
                continue
            if used and not may_include(file.parent.relative_to(top).parts, used.parent.relative_to(top).parts):
                yield f"{file.relative_to(top)}:{number}: this folder may not include {used.relative_to(top)}"


if __name__ == "__main__":
    sys.exit("\n".join(wrong_includes(Path(*sys.argv[1:]).resolve())) or None)
