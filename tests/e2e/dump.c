/* A plugin that writes each event as a line of JSON, for tests of fields that no shipped plugin prints as they are.
 * It asks for stacks and for sampling. Durations are in nanoseconds, and enums are numbers. */
#include <gctap/plugin.h>
#include <gctap/schema.h>
#include <stdio.h>
#include <stdlib.h>

static void write_text(FILE* out, const char* text) {
    fputc('"', out);
    for (const unsigned char* at = (const unsigned char*)text; *at != '\0'; at++) {
        fprintf(out, *at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
    }
    fputc('"', out);
}

/* NOLINTNEXTLINE(misc-no-recursion): lists hold records. */
static void write_record(FILE* out, const gctap_schema* schema, const void* record) {
    const uint64_t* slots = (const uint64_t*)((const char*)record + schema->present_offset);
    fprintf(out, "{\"type\":\"%s\"", schema->name);
    for (const gctap_field* field = schema->fields; field < schema->fields + schema->count; field++) {
        const void* value = slots + field->slot;
        if (!gctap_has(slots, value)) continue;
        fprintf(out, ",\"%s\":", field->name);
        if (field->kind == GCTAP_KIND_TEXT) {
            write_text(out, *(const char* const*)value);
        } else if (field->kind == GCTAP_KIND_REAL) {
            fprintf(out, "%g", *(const double*)value);
        } else if (field->kind == GCTAP_KIND_LIST) {
            fputc('[', out);
            for (uint32_t index = 0; index < ((const gctap_list*)value)->count; index++) {
                if (index > 0) fputc(',', out);
                write_record(out, field->element(), gctap_list_at(value, index));
            }
            fputc(']', out);
        } else {
            fprintf(out, "%lld", (long long)*(const int64_t*)value);
        }
    }
    fputc('}', out);
}

static void write_event(void* instance, const gctap_event* event) {
    const gctap_host* host = instance;
    char* line = NULL;
    size_t length = 0;
    FILE* out = open_memstream(&line, &length);
    write_record(out, gctap_schema_of(event->hook), event);
    fseek(out, -1, SEEK_CUR);
    fprintf(out, ",\"time\":%lld}\n", (long long)event->time_ns);
    fclose(out);
    host->write(host, line, length);
    free(line);
}

static void* create(const gctap_host* host) {
    host->want(host, "stacks");
    host->want(host, "sampling");
    return (void*)host;
}

static const gctap_subscription hooks[] = {
    {"process_start", write_event}, {"unavailable", write_event},       {"cycle_end", write_event},
    {"pause_end", write_event},     {"allocation_sample", write_event}, {"survivors", write_event},
    {"out_of_memory", write_event}, {"cycle_start", write_event},       {"stall", write_event},
    {"lost", write_event},
};
GCTAP_MANIFEST(.name = "dump", .subscriptions = GCTAP_ARRAY(hooks), .create = create);
