"""The SDK's versions: the one that some headers declare, and those that were released."""
import re
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parent / "include"
RELEASED = HERE / "released"

Version = tuple[int, ...]


def text_of(version: Version) -> str:
    return ".".join(map(str, version))


def version_of(include: Path) -> Version:
    base = (include / "gctap/base.h").read_text()
    return tuple(int(re.findall(rf"#define GCTAP_ABI_{part} (\d+)", base)[0]) for part in ("MAJOR", "MINOR"))


def baselines() -> dict[Version, Path]:
    """The ABI of each release as abidw described it, oldest first."""
    return dict(sorted((tuple(map(int, path.stem.split("."))), path) for path in RELEASED.glob("*.abi")))


def names_in(description: ElementTree.Element) -> set[str]:
    """Every constant, struct and member, such as GCTAP_HOOK_TICK, gctap_host and gctap_host.want."""
    names = {value.attrib["name"].removesuffix("_") for value in description.iter("enumerator")}
    for struct in description.iter("class-decl"):
        name = struct.attrib["name"]
        names |= {name, *(f"{name}.{member.attrib['name']}" for member in struct.iter("var-decl"))}
    return {name for name in names if name.lower().startswith("gctap_")}
