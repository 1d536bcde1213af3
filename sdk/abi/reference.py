"""Makes the field reference, docs/events.md, from the lists in events.h and their comments."""
import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from releases import baselines, names_in, text_of, version_of

INTRODUCTION = """\
# Events

These are the hooks that a [plugin](writing-a-plugin.md) can subscribe to and a [source](writing-a-source.md) can
publish. `./dev abi` writes this page from `gctap/events.h`, so edit that file and not this one.

A process's events come once each, in time order, between its `process_start` and `process_end`. Each has a time, in
nanoseconds since the process began, and a pointer to that `process_start`. "Since" is the version of the SDK that
added an entry. An older recording or source never gives that hook or field.

| Kind | In C | In C++ | When absent, in C++ |
|---|---|---|---|
| ID | `int64_t name` | `int64_t` | Always given |
| INT | `int64_t name` | `std::optional<int64_t>` | Empty |
| REAL | `double name` | `std::optional<double>` | Empty |
| SPAN | `int64_t name_ns` | `std::chrono::nanoseconds` | Always given |
| NS | `int64_t name_ns` | `std::optional<std::chrono::nanoseconds>` | Empty |
| FLAG | `int64_t name` | `bool` | `false` |
| ENUM | `int64_t name` | The enum | `unknown` |
| TEXT | `const char* name` | `std::string_view` | `""` |
| LIST | `gctap_list name` | `gctap::List` | Empty |

In C, ask whether a field is present with `GCTAP_HAS`."""
COMMENT = r"/\*((?:(?!\*/).)*)\*/"


@dataclass
class Entry:
    """One line of a list: `F(S, INT, tid, ) /* comment */` has the arguments S, INT, tid and an empty one."""
    arguments: list[str]
    comment: str


def prose(comment: str) -> str:
    return " ".join(re.sub(r"\n *\* ", " ", comment).split())


def table(heads: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in [heads, *rows]]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


class Reference:
    def __init__(self, include: Path) -> None:
        text = (include / "gctap/events.h").read_text().replace("\\\n", " ")
        macros = re.findall(rf"(?:^{COMMENT}\n)?^#define (GCTAP_\w+)\([^)]*\)([^\n]*)", text, re.M | re.S)
        self.comments = {name: prose(comment) for comment, name, _ in macros}
        self.bodies = {name: body for _, name, body in macros}
        self.version = version_of(include)
        self.released = {version: names_in(ElementTree.parse(path).getroot()) for version, path in baselines().items()}

    def entries(self, macro: str) -> list[Entry]:
        found = []
        for name, arguments, comment in re.findall(rf"(\w+)\(([^)]*)\)\s*(?:{COMMENT})?", self.bodies[macro]):
            if name in self.bodies:
                found += self.entries(name)
            else:
                found.append(Entry([argument.strip() for argument in arguments.split(",")], prose(comment)))
        return found

    def since(self, name: str) -> str:
        return text_of(min((version for version, names in self.released.items() if name in names),
                           default=self.version))

    def struct(self, name: str, cpp_name: str) -> list[str]:
        records = {entry.arguments[1]: entry.arguments[0] for entry in self.entries("GCTAP_RECORDS")}
        rows = []
        for entry in self.entries(f"GCTAP_FIELDS_{name}"):
            _, kind, field, of = entry.arguments
            member = f"{field}_ns" if kind in ("SPAN", "NS") else field
            target = records.get(of, of)
            link = f" of [{target}](#{target.lower()})" if of else ""
            rows.append([f"`{field}`", kind + link, self.since(f"gctap_{name}.{member}"), entry.comment])
        return [f"### {name}", f"`gctap_{name}` in C and `gctap::{cpp_name}` in C++, since "
                f"{self.since(f'gctap_{name}')}.", self.comments[f"GCTAP_FIELDS_{name}"],
                table(["Field", "Kind", "Since", "Meaning"], rows)]

    def details(self) -> list[str]:
        rows = [[f"`{entry.arguments[0]}`", self.since(f"GCTAP_DETAIL_{entry.arguments[1]}"), entry.comment]
                for entry in self.entries("GCTAP_DETAILS")]
        return ["## Details", self.comments["GCTAP_DETAILS"], table(["Detail", "Since", "Gives"], rows)]

    def enum(self, name: str) -> list[str]:
        rows = [[f"`{entry.arguments[1]}`", f"`{entry.arguments[0]}`", self.since(entry.arguments[0]), entry.comment]
                for entry in self.entries(f"GCTAP_VALUES_{name}")]
        return [f"### {name}", self.comments[f"GCTAP_VALUES_{name}"],
                table(["Value", "In C", "Since", "Meaning"], rows)]

    def page(self) -> str:
        parts = [INTRODUCTION]
        for title, macro in ("Hooks", "GCTAP_HOOKS"), ("Elements of lists", "GCTAP_RECORDS"):
            parts.append(f"## {title}")
            for entry in self.entries(macro):
                parts += self.struct(entry.arguments[0], entry.arguments[1])
        parts += [*self.details(), "## Enums", "Expect values that are not listed here, from a newer gctap."]
        for entry in self.entries("GCTAP_ENUMS"):
            parts += self.enum(entry.arguments[0])
        return "\n\n".join(part for part in parts if part) + "\n"
