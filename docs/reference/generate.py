#!/usr/bin/env python3
"""Writes the pages that the code knows: options.md, metrics.md and findings.md. See `./dev docs`.

usage: generate.py GCTAP FOLDER
"""
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

PLUGINS = Path(__file__).resolve().parents[2] / "plugins"


def page(title: str, introduction: str, source: str, parts: Iterable[str]) -> str:
    return "\n\n".join([f"# {title}", introduction, f"`./dev docs` writes this page from {source}.", *parts]) + "\n"


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in [heads, *rows]]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def options_of(gctap: str, plugin: str) -> str:
    shown = subprocess.check_output([gctap, "plugins", "show", plugin], text=True)
    rows = [(f"`{name}`", quoted(kind.split("|")) if "|" in kind else kind, default and f"`{default}`", meaning)
            for name, kind, default, meaning
            in re.findall(r"^  (\w+) \((.*); (?:no default|default (.*))\)\n +(.*)$", shown, re.M)]
    description = shown.splitlines()[0].split(": ", 1)[1]
    options = table(["Option", "Takes", "Default", "Meaning"], rows) if rows else "It has no options."
    return f"## {plugin}\n\n{description}.\n\n{options}"


def options_page(gctap: str) -> str:
    listed = subprocess.check_output([gctap, "plugins", "list"], text=True)
    return page("Plugins and their options",
                "Set an option in a [config](config.md), or as in `-s mmu.interval=500ms`.", "`gctap plugins show`",
                (options_of(gctap, line.split()[0]) for line in listed.splitlines()))


def metrics_page() -> str:
    code = "".join(file.read_text() for file in sorted((PLUGINS / "prometheus").glob("*_metrics.hpp")))
    calls = re.findall(r'\.(counter|gauge|histogram)\(\s*"(gctap_\w+)",\s*"([^"]*)",([^;]*);', code)
    if unread := set(re.findall(r'"(gctap_\w+)"', code)) - {name for _, name, _, _ in calls}:
        sys.exit(f"Give the name and the help of {quoted(sorted(unread))} as one string each, in the metric's call.")
    rows = [(f"`{name}`", kind, quoted(re.findall(r'\{"(\w+)",', labels)), meaning)
            for kind, name, meaning, labels in calls]
    return page("Metrics", "[The `prometheus` plugin](tracers.md#prometheus) exports these.", "that plugin's code",
                [table(["Metric", "Type", "Split by", "Meaning"], sorted(rows))])


def amount(kind: str, code: str) -> str:
    """A constant of rules.hpp, or what one of its functions returns, as a reader would write it."""
    if harm := re.fullmatch(r"([\d.]+), (\w+)", code):
        return f"{amount('Ns', harm[2])} and {amount('double', harm[1])}"
    if time := re.fullmatch(r"(\d+)(ms|s|min)", code):
        return f"{time[1]} {time[2]}"
    if size := re.fullmatch(r"(\d+) \* megabyte", code):
        return f"{size[1]} MB"
    if part := re.fullmatch(r"return (\w+) / (\d+)(?: \* (\d+))?;", code):
        return f"{part[3] or 1}/{part[2]} × {part[1]}"
    number = float(code.replace("'", ""))
    return f"{number * 100:g}%" if kind == "double" and number < 1 else f"{number:,.0f}"


def thresholds(block: str) -> list[str]:
    lines = []
    for reason, declaration in re.findall(r"((?:^///.*\n)*)^inline constexpr (.*)", block, re.M):
        declared = re.fullmatch(r"(\S+) (\w+)(?:\(.*?\) )?(?: = (.*?);|\{ ?(.*?) ?\};?)(?: +//( .*))?", declaration)
        if not declared:
            sys.exit(f"generate.py cannot read this threshold of rules.hpp: {declaration}")
        kind, name, value, braced, unit = declared.groups("")
        line = f"- {name.replace('_', ' ').capitalize()}: {amount(kind, value or braced)}{unit}."
        lines.append(" ".join([line, *reason.replace("///", "").split()]))
    return lines


def findings_page() -> str:
    rules = (PLUGINS / "diagnosis/rules.hpp").read_text()
    blocks = dict(re.findall(r"^namespace (\w+) \{\n(Decide.*?|(?:///|inline).*?)^\}  //", rules, re.M | re.S))
    sections = []
    for name, namespace in sorted(re.findall(r'\{"([\w-]+)", (\w+)::decide', rules)):
        pattern = (PLUGINS / f"diagnosis/findings/{namespace}.cpp").read_text().splitlines()[0].removeprefix("// ")
        sections.append(f"## {name}\n\n{pattern}\n\n" + "\n".join(thresholds(blocks[namespace])))
    return page("Findings",
                "A finding of [the doctor](doctor.md) needs a pattern and harm. *Harm* is a total and a share of the\n"
                "time watched, and both must be reached. A *long* wait, pause or stop harms though it happens once.",
                "`plugins/diagnosis`", (section.rstrip() for section in sections))


def main(gctap: str, folder: str) -> None:
    pages = {"options.md": options_page(gctap), "metrics.md": metrics_page(), "findings.md": findings_page()}
    for name, text in pages.items():
        (Path(folder) / name).write_text(text)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
