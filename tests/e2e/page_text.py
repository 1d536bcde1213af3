"""Finds what a command's text says and its page does not."""
import re

BLOCKS = "h1, h2, h3, p, li, tr, summary, .stack div, .caption, dl"
# Headings of columns, and the legend of bars that are drawn in letters.
NO_FACT = re.compile(r"^ +before +after +change|Other holders$|# stopped, - concurrent work$")
LOST_TIME = re.compile(r" *(?:(\d+) ms  (?P<cause>.*)|(?P<title>.* for) (\d+) ms:)")


def plain(text):
    """Without what only a terminal needs: backticks, the escape of a control character, and the sign of a growth."""
    return " ".join(re.sub(r"`|\B\+(?=\d)", "", text).replace("\\x1b", "\x1b").lower().split())


def blocks_of(browser):
    """The text of each paragraph and row, with all that is folded opened, and each of the longest stops chosen."""
    return [plain(text) for text in browser.evaluate(f"""(() => {{
        document.querySelectorAll("details").forEach(each => each.open = true);
        const read = within => [...within.querySelectorAll("{BLOCKS}")].map(each => each.innerText);
        return [...read(document), ...[...document.querySelectorAll("#longest a")].flatMap(link => {{
            link.click();
            return read(document.getElementById("chosen"));
        }})];
    }})()""")]


def durations_in(block):
    units = {"ms": 1, "s": 1000, "min": 60_000, "h": 3_600_000}
    return [float(number) * units[unit] for number, unit in re.findall(r"([\d.]+) (ms|s|min|h)\b", block)]


def has_lost_time(found, blocks):
    """The page gives three digits, and the text whole milliseconds. The page lists what the text calls the rest."""
    ms, words = float(found[1] or found[4]), plain(found["cause"] or found["title"])
    return words == "the rest" or any(abs(shown - ms) <= 0.5 + 0.005 * ms
                                      for block in blocks if words in block for shown in durations_in(block))


def has_cells(line, blocks):
    """One paragraph or row must hold every cell of the line, and no figure counts as part of a longer one."""
    line = re.sub(r"^ *\d+\. |(?<=  )[#-]+(?=  |$)|(, of which the longest|:)$", "", line)
    cells = [re.compile(rf"(?<![\d.]){re.escape(plain(cell))}(?!\.?\d)") for cell in re.split(r"  +", line) if cell]
    return any(all(cell.search(block) for cell in cells) for block in blocks)


def missing_from_page(text, browser):
    blocks = blocks_of(browser)
    lines = [line for line in text.splitlines() if line.strip() and not NO_FACT.search(line)]
    assert lines
    return [line for line in lines if not has_cells(line, blocks)
            and not ((found := LOST_TIME.fullmatch(line)) and has_lost_time(found, blocks))]
