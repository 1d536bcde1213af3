"""Configs as users write them, good and bad."""
import json
import re
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml

from harness import BUILD, ROOT, gctap

PLUGINS = BUILD / "lib/gctap/plugins"
SCHEMA = json.loads((ROOT / "config/gctap.schema.json").read_text())
GOOD = """\
plugin_path: [tracers]
plugins:
  - summary
  - name: mmu
    output: logs/mmu-%p.log
    format: json
    rotate: {size: 20MB, keep: 5}
    options: {interval: 500ms, windows: [10ms, 1s]}
  - name: numa
    enabled: false
  - name: verbose
    isolate: true
    options:
      extended: true
      dialect: modern
"""

# The text, where the fault is, and what the message must offer.
BAD = {
    "option": ("plugins:\n  - name: mmu\n    options: {intervall: 1s}\n", "3:15", 'did you mean "interval"?'),
    "key": ("plugins:\n  - name: mmu\n    ouput: x\n", "3:5", 'did you mean "output"?'),
    "top key": ("plugin: [mmu]\n", "1:1", 'did you mean "plugins"?'),
    "plugin": ("plugins:\n  - summary\n  - mnu\n", "3:5", 'did you mean "mmu"?'),
    "duration": ("plugins:\n  - name: mmu\n    options: {interval: 5}\n", "3:25", "a number and a unit"),
    "in a list": ("plugins:\n  - name: mmu\n    options: {windows: [1ms, soon]}\n", "3:30", "a number and a unit"),
    "boolean": ("plugins:\n  - {name: mmu, enabled: maybe}\n", "2:26", "neither true nor false"),
    "choice": ("plugins:\n  - {name: verbose, options: {dialect: moddern}}\n", "2:40", 'did you mean "modern"?'),
    "range": ("plugins:\n  - {name: allocctx, options: {top: -1}}\n", "2:37", "from 0 to"),
    "not a list": ("plugins: mmu\n", "1:10", "must be a list"),
    "no value": ("plugins:\n  - name: mmu\n    output:\n  - numa\n", "3:5", "must be a single value"),
    "name as key": ("plugins:\n  - mmu:\n      interval: 1s\n", "2:5", 'write "name: mmu"'),
    "duplicate key": ("plugins:\n  - name: mmu\n    format: text\n    format: json\n", "4:5", "given twice"),
    "duplicate plugin": ("plugins: [mmu, MMU]\n", "1:16", "listed twice"),
    "tab": ("plugins:\n\t- mmu\n", "2:1", "indent with spaces"),
    "no-break space": ("plugins:\n  - name:\u00a0mmu\n", "2:10", "no-break space"),
    "no-break indent": ("plugins:\n\u00a0 - mmu\n", "2:1", "no-break space"),
    "title": ("My config\nplugins: [mmu]\n", "2:8", "title"),
    "two documents": ("plugins: [mmu]\n---\nplugins: [numa]\n", "3:1", "second YAML document"),
    "open quote": ('plugins:\n  - name: mmu\n    output: "a.log\n  - numa\n', "3:13", "never closed"),
    "merge": ("plugins:\n  - &a {name: mmu}\n  - {<<: *a}\n", "3:6", "write the keys out"),
    "empty": ("", "1:1", "add one"),
    "lone comma": (",", "1:1", "plugins"),
    "unwritable": ("plugins:\n  - {name: mmu, output: /proc/none/x.log}\n", "2:25", "cannot write in /proc"),
    "folder": ("plugins:\n  - {name: mmu, output: .}\n", "2:25", "is a folder"),
    "percent": ("plugins:\n  - {name: mmu, output: 'a%q'}\n", "2:25", "use %p"),
    "missing file": ("plugins:\n  - path: ./none.so\n", "2:11", "No such file"),
    "not ELF": ("plugins:\n  - path: ./gctap.yaml\n", "2:11", "not a shared object"),
    "foreign": (f"plugins:\n  - path: {BUILD}/lib/gctap/probes/hotspot.so\n", "2:11", "not a gctap plugin"),
    "too deep": ("plugins: " + "[" * 5000, None, "nested"),
    "too long": ("#" * (1 << 20) + "\nplugins: []", "1:1", "at most 1 MB"),
    "recursive": ("plugins: &a [*a]\n", "1:14", "inside what it names"),
    "exploding": ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), None,
                  "aliases"),
}
# Those that the schema alone can see.
BAD_SHAPES = "option", "key", "top key", "duration", "in a list", "boolean", "choice", "not a list", "name as key"


def write(text, name="gctap.yaml"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def turned_on(*arguments):
    return gctap("config", "check", *arguments).stdout.split("turns on ")[1].strip().split(", ")


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_config_names_the_place_and_the_fix_and_starts_nothing(fault):
    text, place, advice = BAD[fault]
    done = gctap("run", "-c", write(text), "--", "touch", "started", status=125)
    assert re.fullmatch(rf"gctap: gctap.yaml:{place or '[0-9:]+'}: .*{re.escape(advice)}.*\n", done.stderr)
    assert not Path("started").exists()
    assert gctap("config", "check", "gctap.yaml", status=1).stderr == done.stderr


@pytest.mark.parametrize("saved", [
    GOOD.replace("\n", "\r\n"), "\ufeff" + GOOD, GOOD.encode("utf-16"), GOOD.replace("\n", "\r\n").encode("utf-16"),
    GOOD.rstrip(), "# Title\n---\n\n" + GOOD + "\n\n...\n", GOOD.replace("\n", " \n\t\n"),
    GOOD.title().replace("%P", "%p"), GOOD.replace("\n", "\r"), "# Note:\u00a0mine\n" + GOOD,
], ids=["CRLF", "BOM", "UTF-16", "Notepad", "no last line end", "comment", "blank lines", "capitals", "CR",
        "no-break space in a comment"])
def test_a_config_as_editors_save_it(saved):
    assert turned_on(write(saved)) == ["summary", "mmu", "verbose"]


def test_flags_are_checked_as_the_file_is():
    assert 'did you mean "interval"?' in gctap("run", "-t", "mmu", "-s", "mmu.intervall=1s", "--", "true",
                                               status=125).stderr
    assert "NAME.OPTION=VALUE" in gctap("run", "-t", "mmu", "-s", "interval=1.5s", "--", "true", status=125).stderr
    assert "not among" in gctap("run", "-t", "mmu", "-s", "numa.residency=true", "--", "true", status=125).stderr


def test_what_any_user_can_write_is_refused():
    Path(write(GOOD)).chmod(0o666)
    assert "chmod o-w" in gctap("config", "check", "gctap.yaml", status=1).stderr
    Path(shutil.copy(PLUGINS / "mmu.so", ".")).chmod(0o777)
    assert "chmod o-w" in gctap("plugins", "show", "./mmu.so", status=1).stderr


def test_a_recordings_output_takes_the_same_patterns():
    gctap("run", "-c", write("plugins: []\nrecord: '%L/%n.%e'"), "--", "/usr/bin/python3", "-c", "0")
    assert Path("logs/recording.gctap").stat().st_size > 0


def test_a_config_in_the_working_folder_is_not_read_unasked():
    write("plugins: [numa]")
    assert "summary" in turned_on()


def test_fragments_merge_by_name_in_order_and_a_bad_one_is_a_warning():
    write("plugins: [summary, numa, mmu]", "etc/gctap.yaml")
    write("plugins: [{name: numa, enabled: false}, {name: mmu, enabled: false}]", "etc/conf.d/10-off.yaml")
    write("plugins: [allocctx, {path: gone.so}]", "etc/conf.d/20-stale.yaml")
    write("plugins: [mmu, verbose]", "etc/conf.d/30-on.yaml")
    write("plugins: [cardcleaning]", "etc/conf.d/30-on.yaml.dpkg-old")
    assert turned_on() == ["summary", "mmu", "verbose"]
    assert re.match(r"gctap: warning: .*20-stale.yaml:1:28: ", gctap("config", "check").stderr)
    assert turned_on("etc/gctap.yaml") == ["summary", "numa", "mmu"]


def test_plugin_path_is_relative_to_the_file_and_comes_first():
    config = write(GOOD, "conf/gctap.yaml")
    write((PLUGINS / "mmu.so").read_bytes(), "conf/tracers/mmu.so")
    assert str(Path("conf/tracers/mmu.so").resolve()) in gctap("plugins", "show", "-c", config, "mmu").stdout


def shipped_options():
    """{plugin: {option: (type, default)}}, as the plugins themselves declare them."""
    names = [line.split()[0] for line in gctap("plugins", "list").stdout.splitlines()]
    assert names == sorted(file.stem for file in PLUGINS.glob("*.so"))
    pattern = r"^  (\w+) \((.*); (?:no default|default (.*))\)$"
    return {name: {option: (kind, default) for option, kind, default in
                   re.findall(pattern, gctap("plugins", "show", name).stdout, re.M)} for name in names}


def test_the_schema_has_each_shipped_option_with_its_type():
    described = {rule["if"]["properties"]["name"]["const"]: rule["then"]["properties"]["options"]["properties"]
                 for rule in SCHEMA["$defs"]["entry"]["allOf"]}
    in_schema = {plugin: {name: "|".join(option["enum"]) if "enum" in option else option["$ref"].split("/")[-1]
                          for name, option in options.items()} for plugin, options in described.items()}
    assert in_schema == {plugin: {name: kind for name, (kind, _) in options.items()}
                         for plugin, options in shipped_options().items()}


def test_the_schema_and_gctap_agree_on_what_is_valid():
    validator = jsonschema.Draft202012Validator(SCHEMA)
    examples = [block for page in ROOT.glob("docs/**/*.md")
                for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)
                if re.search("^plugins:", block, re.M) and "path:" not in block.replace("plugin_path:", "")]
    shipped = [file.read_text() for file in ROOT.glob("config/*.yaml")]
    for text in [GOOD, *shipped, *examples]:
        validator.validate(yaml.safe_load(text))
    for text in shipped:
        assert turned_on(write(text))
    for fault in BAD_SHAPES:
        assert not validator.is_valid(yaml.safe_load(BAD[fault][0])), fault
