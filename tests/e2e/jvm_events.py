"""A plugin that writes the events of the hooks that a test names, with every field, as JSON."""
import itertools
from pathlib import Path

import pytest

from harness import ROOT, parse_records, run

SOURCE = r"""
#include <gctap/plugin.h>
#include <gctap/schema.h>
#include <stdio.h>
#include <stdlib.h>
static void write_fields(FILE* out, const gctap_schema* schema, const char* record) {
    const uint64_t* present = (const uint64_t*)(record + schema->present_offset);
    for (const gctap_field* field = schema->fields; field < schema->fields + schema->count; field++) {
        const void* value = present + field->slot;
        if (!(*present >> field->slot & 1)) continue;
        fprintf(out, ",\"%s\":", field->name);
        if (field->kind == GCTAP_KIND_TEXT) {
            fputc('"', out);
            for (const unsigned char* at = *(const unsigned char**)value; *at; at++)
                fprintf(out, *at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
            fputc('"', out);
        } else if (field->kind == GCTAP_KIND_LIST) {
            fputc('[', out);
            for (size_t i = 0; i < ((const gctap_list*)value)->count; i++) {
                fputs(i ? ",{\"\":0" : "{\"\":0", out);
                write_fields(out, field->element(), (const char*)gctap_list_at(value, i));
                fputc('}', out);
            }
            fputc(']', out);
        } else if (field->kind == GCTAP_KIND_REAL) {
            fprintf(out, "%f", *(const double*)value);
        } else {
            fprintf(out, "%lld", *(const long long*)value);
        }
    }
}
static void tell(void* instance, const gctap_event* event) {
    const gctap_host* host = instance;
    char* text;
    size_t size;
    FILE* out = open_memstream(&text, &size);
    fprintf(out, "{\"type\":\"%s\",\"time\":%lld", gctap_schema_of(event->hook)->name, (long long)event->time_ns);
    write_fields(out, gctap_schema_of(event->hook), (const char*)event);
    fputs("}\n", out);
    fclose(out);
    host->write(host, text, size);
    free(text);
}
static void* create(const gctap_host* host) { DETAILS return (void*)host; }
static const gctap_subscription hooks[] = {HOOKS};
GCTAP_MANIFEST(.name = "tap", .subscriptions = GCTAP_ARRAY(hooks), .create = create);
"""


@pytest.fixture(scope="session")
def tap(tmp_path_factory):
    """tap("hook hook", "detail detail") gives the plugin's file. It also takes process_start and what reports gaps."""
    built = {}

    def build(hooks="", details=""):
        if (hooks, details) not in built:
            names = "process_start", "unavailable", "lost", *hooks.split()
            source = SOURCE.replace("HOOKS", ", ".join(f'{{"{name}", tell}}' for name in names))
            source = source.replace("DETAILS", "".join(f'host->want(host, "{name}");' for name in details.split()))
            built[hooks, details] = tmp_path_factory.mktemp("tap") / "tap.so"
            run("cc", "-shared", "-fPIC", "-I", ROOT / "sdk/include", "-x", "c", "-", "-o", built[hooks, details],
                input=source)
        return built[hooks, details]

    return build


def events(hook, folder="out"):
    """Times are in nanoseconds, and enums are numbers."""
    return list(itertools.chain(*(parse_records(file.read_text("utf-8"), hook) for file in Path(folder).glob("tap-*"))))


def functions(stack):
    return [frame["function"] for frame in stack]


def own_frame(stack):
    """The innermost frame of the program's own code, as (function, line)."""
    return next(((frame["function"], frame.get("line")) for frame in stack if not frame.get("builtin")), None)


def line_of(workload, mark):
    """The number of the line that ends with this comment."""
    lines = (ROOT / f"tests/workloads/{workload}.java").read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}")]
    return number
