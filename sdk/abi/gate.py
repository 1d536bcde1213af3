#!/usr/bin/env -S python3 -B
"""Holds the SDK's C headers to the ABI of every release. They may only append, and must then raise the minor version.

usage: gate.py VERB [INCLUDE_FOLDER]
  check      compare the headers with each baseline in released/
  refresh    check, then rewrite docs/events.md
  release    check, then add this version's baseline to released/; an existing one is never rewritten
  reference  print what docs/events.md should hold
"""
import copy
import os
import re
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path
from xml.etree import ElementTree

from reference import Reference
from releases import HERE, INCLUDE, RELEASED, Version, baselines, names_in, text_of, version_of

HEADERS = "#define _POSIX_C_SOURCE 200809L\n#include <gctap/plugin.h>\n#include <gctap/source.h>\n"
# These lie inside other structs, or are sent at a fixed size, so they cannot even grow.
FROZEN = {"gctap_event", "gctap_hello", "gctap_list", "gctap_record", "gctap_value"}


def output_of(*command: object, given: str = "") -> str:
    return subprocess.run([str(word) for word in command], input=given, stdout=subprocess.PIPE, text=True,
                          check=True).stdout


def describe(include: Path, folder: Path) -> ElementTree.Element:
    """abidw's view of a library that exports every struct and constant which the headers declare."""
    compiler = [os.environ.get("CC", "cc"), "-std=c11", "-I", include, "-x", "c", "-"]
    code = output_of(*compiler, "-E", "-P", "-dD", given=HEADERS)
    structs = sorted(set(re.findall(r"struct (gctap_\w+) *\{", code)))
    names = re.findall(r"[{,]\s*(GCTAP_\w+)\s*(?=[=,}])", re.sub(r"(?m)^#.*", "", code))
    names += re.findall(r"(?m)^#define (GCTAP_\w+) \(?\d", code)
    # abidiff overlooks a changed value that another constant has too, so each gets a prefix before its nine digits.
    constants = ", ".join(f"{name}_ = {zlib.crc32(name.encode())}000000000LL + {name}"
                          for name in sorted(set(names) - {"GCTAP_ABI_MINOR"}))
    surface = "".join(f"struct {name}* abi_{name};\n" for name in structs)
    surface += f"enum gctap_constants {{ {constants} }}* abi_constants;\n"
    output_of(*compiler, "-g", "-gdwarf-4", "-shared", "-fPIC", "-o", folder / "abi.so", given=HEADERS + surface)
    return ElementTree.fromstring(output_of(
        "abidw", "--no-architecture", "--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-elf-needed",
        folder / "abi.so"))


def members(struct: ElementTree.Element) -> list[tuple[str, int, ElementTree.Element]]:
    return [(member[0].attrib["name"], int(member.attrib["layout-offset-in-bits"]), member)
            for member in struct.findall("data-member")]


def drop_appended(new: ElementTree.Element, old: ElementTree.Element) -> None:
    """abidiff's own way to allow an appended member also hides other changes to that struct, so this is ours."""
    known = {struct.get("name"): struct for struct in old.iter("class-decl") if len(struct)}
    for struct in new.iter("class-decl"):
        before = known.get(struct.get("name"))
        if before is None or not len(struct):
            continue
        offsets = {name: offset for name, offset, _ in members(before)}
        grows = struct.get("name") not in FROZEN
        for name, offset, member in members(struct):
            # abidiff would let a new name for an old member pass; without the member, it sees a deletion.
            if name not in offsets and (offset in offsets.values() or (grows and offset > max(offsets.values()))):
                struct.remove(member)
                struct.set("size-in-bits", before.attrib["size-in-bits"])
    constants = {value.get("name") for value in old.iter("enumerator")}
    for enum in new.iter("enum-decl"):
        for value in enum.findall("enumerator"):
            if value.get("name") not in constants:
                enum.remove(value)


def save(description: ElementTree.Element, path: Path) -> None:
    text = ElementTree.tostring(description, encoding="unicode").replace('"', "'")
    text = re.sub(r" (visibility='default'|access='public')", "", text)
    text = re.sub(r"\s+(<var-decl[^>]*>)\s+(</data-member>)", r"\1\2", text)
    path.write_text(re.sub(r"(?m)^ +", "", text) + "\n")


def breach(description: ElementTree.Element, version: Version, folder: Path) -> str:
    """Says how these headers break the rules, or returns "" if they do not."""
    if not baselines():
        return f"There is no baseline in {RELEASED}."
    for released, baseline in baselines().items():
        old = ElementTree.parse(baseline).getroot()
        common = copy.deepcopy(description)
        drop_appended(common, old)
        save(common, folder / "new.abi")
        # Among what abidiff calls harmless is a new type for a parameter of a function pointer.
        if subprocess.run(["abidiff", "--no-added-syms", "--harmless", baseline, folder / "new.abi"]).returncode != 0:
            return f"This change would break plugins or sources built for SDK {text_of(released)}. Append instead."
        added = sorted(names_in(description) - names_in(old))
        if added and version <= released:
            return (f"SDK {text_of(released)} is released, and these headers add to it: {', '.join(added)}. "
                    f"Raise GCTAP_ABI_MINOR in base.h to {released[1] + 1}.")
        if version < released:
            return f"These headers say that they are SDK {text_of(version)}, but {text_of(released)} is released."
    return ""


def main(verb: str = "", include: str = str(INCLUDE)) -> int:
    if verb == "reference":
        print(Reference(Path(include)).page(), end="")
        return 0
    if verb not in ("check", "refresh", "release"):
        sys.exit(__doc__)
    version = version_of(Path(include))
    with tempfile.TemporaryDirectory() as scratch:
        description = describe(Path(include), Path(scratch))
        if reason := breach(description, version, Path(scratch)):
            print(reason)
            return 1
    if verb == "refresh":
        (HERE.parents[1] / "docs/events.md").write_text(Reference(Path(include)).page())
    if verb == "release" and version not in baselines():
        save(description, RELEASED / f"{text_of(version)}.abi")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
