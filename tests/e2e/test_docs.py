"""The manual keeps up with the code, and its links lead somewhere. test_sdk.py checks the page of events."""
import re
import sys
from pathlib import Path

from harness import GCTAP, ROOT, run

REFERENCE = ROOT / "docs/reference"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def links(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def test_the_generated_pages_are_current():
    Path("pages").mkdir()
    run(sys.executable, REFERENCE / "generate.py", GCTAP, "pages")
    made = {page.name: page.read_text() for page in Path("pages").iterdir()}
    assert sorted(made) == ["findings.md", "metrics.md", "options.md"]
    assert [name for name, text in made.items() if (REFERENCE / name).read_text() != text] == [], "run ./dev docs"


def test_every_link_leads_to_a_file_and_a_heading():
    assert [f"{page.name} links to {target}#{anchor}" for page in PAGES for target, anchor in links(page)
            if not target.exists() or anchor and anchor not in anchors(target)] == []


def test_another_page_links_to_each_page():
    linked = {target for page in PAGES for target, _ in links(page) if target != page}
    assert set(PAGES) - linked <= {ROOT / "README.md"}
