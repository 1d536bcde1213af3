#!/usr/bin/env python3
"""Holds the SDK's C headers to baseline.abi: they may append, and change nothing else.

usage: gate.py check [INCLUDE_FOLDER] | refresh
"""
import os
import re
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
BASELINE = HERE / "baseline.abi"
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


def main(verb: str = "", include: str = str(HERE.parent / "include")) -> int:
    if verb not in ("check", "refresh"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        description = describe(Path(include), folder)
        if verb == "refresh":
            save(description, BASELINE)
            return 0
        drop_appended(description, ElementTree.parse(BASELINE).getroot())
        save(description, folder / "new.abi")
        # Among what abidiff calls harmless is a new type for a parameter of a function pointer.
        if subprocess.run(["abidiff", "--no-added-syms", "--harmless", BASELINE, folder / "new.abi"]).returncode == 0:
            return 0
    print("This change would break plugins or sources that are built already. Append instead.")
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
