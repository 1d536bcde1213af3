#!/usr/bin/env python3
"""Prints the JSON Schema of a config, with the options that the plugins of a build declare. See `./dev schema`."""
import json
import re
import subprocess
import sys
from typing import Any

Schema = dict[str, Any]
NUMBER = r"^[0-9.]+ *"


def kind(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def closed(properties: Schema, **more: Any) -> Schema:
    return {"type": "object", "additionalProperties": False, "properties": properties, **more}


def options_of(gctap: str, plugin: str) -> Schema:
    shown = subprocess.check_output([gctap, "plugins", "show", plugin], text=True)
    options: Schema = {}
    for name, of, default, help_text in re.findall(r"^  (\w+) \((.*); (.*)\)\n +(.*)$", shown, re.M):
        option: Schema = {"enum": of.split("|")} if "|" in of else kind(of)
        options[name] = {**option, "description": f"{help_text} ({default})"}
    return {"if": {"properties": {"name": {"const": plugin}}, "required": ["name"]},
            "then": {"properties": {"options": closed(options)}}}


def schema(gctap: str) -> Schema:
    plugins = [line.split()[0] for line in subprocess.check_output([gctap, "plugins", "list"], text=True).splitlines()]
    entry = closed({
        "name": {**kind("text"), "examples": plugins},
        "path": {**kind("text"), "description": "A plugin's .so, relative to this file"},
        "enabled": kind("boolean"),
        "output": {**kind("text"), "description": "stdout, stderr, or a path with %p, %n, %e and %L"},
        "format": {"enum": ["text", "json"]},
        "rotate": kind("rotate"),
        "isolate": {**kind("boolean"), "description": "Run it in a process of its own"},
        "options": {"type": "object"},
    }, anyOf=[{"required": ["name"]}, {"required": ["path"]}], allOf=[options_of(gctap, name) for name in plugins])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "gctap config",
        **closed({
            "plugin_path": {"anyOf": [kind("text"), {"type": "array", "items": kind("text")}]},
            "plugins": {"type": "array", "items": {"anyOf": [{**kind("text"), "examples": plugins}, kind("entry")]}},
            "processes": closed({"include": kind("rules"), "exclude": kind("rules"),
                                 "max": {"type": "integer", "minimum": 1, "maximum": 10000}},
                                description="Which processes `gctap attach --all` follows"),
            "record": {"anyOf": [kind("text"),
                                 closed({"output": kind("text"), "rotate": kind("rotate")}, required=["output"])]},
            "retain": closed({"size": kind("size"), "files": {"type": "integer", "minimum": 1, "maximum": 100000}},
                             required=["size"], description="The most that a folder keeps of this file's outputs"),
        }),
        "$defs": {
            "text": {"type": "string"},
            "boolean": {"type": "boolean"},
            "integer": {"type": "integer"},
            "number": {"type": "number"},
            "duration": {"anyOf": [{"const": 0}, {"type": "string", "pattern": NUMBER + "(ns|us|µs|ms|s|m|min|h|d)$"}]},
            "durations": {"anyOf": [kind("duration"), {"type": "array", "items": kind("duration")}]},
            "size": {"type": ["integer", "string"], "pattern": NUMBER + "([kKmMgG]i?)?[bB]?$"},
            "rotate": closed({"size": kind("size"), "keep": {"type": "integer", "minimum": 0, "maximum": 1000}},
                             required=["size"]),
            "entry": entry,
            "rule": closed({"title": kind("text"), "user": {"type": ["string", "integer"]},
                            "cgroup": {"type": "string", "pattern": "^[/*]"}}, minProperties=1),
            "rules": {"anyOf": [kind("rule"), {"type": "array", "items": kind("rule")}]},
        },
    }


if __name__ == "__main__":
    print(json.dumps(schema(sys.argv[1]), indent=2, ensure_ascii=False))
