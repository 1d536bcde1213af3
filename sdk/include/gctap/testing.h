/* A stand-in host for the unit tests of a plugin in C: make one, set options, feed events of one process, and
 * finish. A plugin that gives up ends the test with its reason and status 1. testing.hpp has more, for C++. */
#ifndef GCTAP_TESTING_H
#define GCTAP_TESTING_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plugin.h"
#include "schema.h"

typedef struct gctap_test {
    gctap_host host;
    gctap_process_start process; /* a test may change it before the first event */
    int failed_run;
    /* The rest is the kit's own. */
    const gctap_manifest* plugin;
    gctap_option* options;
    void* instance;
    uint64_t ignored;
    int64_t now_ns;
    char* output;
    size_t output_size;
} gctap_test;

static inline void gctap_test_give_up(const gctap_host* host, const char* reason) {
    fprintf(stderr, "%s failed: %s\n", host->plugin, reason);
    exit(1);
}

static inline gctap_option* gctap_test_find(const gctap_test* test, const char* name) {
    for (uint32_t index = 0; index < test->plugin->options.count; index++) {
        if (strcmp(test->options[index].name, name) == 0) return &test->options[index];
    }
    return NULL;
}

static inline const gctap_value* gctap_test_value(const gctap_host* host, const char* name) {
    const gctap_option* option = gctap_test_find((const gctap_test*)host, name);
    return option != NULL && (option->flags & GCTAP_OPTION_NO_DEFAULT) == 0 ? &option->value : NULL;
}

static inline void gctap_test_write(const gctap_host* host, const char* data, size_t size) {
    gctap_test* test = (gctap_test*)host;
    char* grown = (char*)realloc(test->output, test->output_size + size + 1);
    if (grown == NULL) abort();
    memcpy(grown + test->output_size, data, size);
    test->output = grown;
    test->output_size += size;
    grown[test->output_size] = '\0';
}

/* Counts through the plugin's subscriptions and then its optional ones. Returns null after the last. */
static inline const gctap_subscription* gctap_test_subscription(const gctap_manifest* plugin, uint32_t index) {
    if (index < plugin->subscriptions.count) return GCTAP_AT(gctap_subscription, plugin->subscriptions, index);
    index -= plugin->subscriptions.count;
    if (index >= plugin->optional_subscriptions.count) return NULL;
    return GCTAP_AT(gctap_subscription, plugin->optional_subscriptions, index);
}

static inline void gctap_test_ignore(const gctap_host* host, const char* hook) {
    gctap_test* test = (gctap_test*)host;
    for (uint32_t index = 0; index < 64 && gctap_test_subscription(test->plugin, index) != NULL; index++) {
        const char* subscribed = gctap_test_subscription(test->plugin, index)->hook;
        if (strcmp(subscribed, hook) == 0) test->ignored |= UINT64_C(1) << index;
    }
}

static inline void gctap_test_log(const gctap_host* host, const char* message) {
    fprintf(stderr, "%s: %s\n", host->plugin, message);
}

static inline void gctap_test_fail_run(const gctap_host* host, const char* reason) {
    gctap_test_log(host, reason);
    ((gctap_test*)host)->failed_run = 1;
}

/* A test feeds its own processes, details and ticks, so it can have any, and asking for them does nothing. */
static inline int gctap_test_knows(const gctap_host* host, const char* name) { return (void)host, name != NULL; }
static inline void gctap_test_require_tracing(const gctap_host* host) { (void)host; }
static inline void gctap_test_want(const gctap_host* host, const char* detail) { (void)host, (void)detail; }
static inline void gctap_test_tick_every(const gctap_host* host, int64_t period_ns) { (void)host, (void)period_ns; }

/* NOLINTNEXTLINE(misc-no-recursion): lists nest twice at most. */
static inline void gctap_test_blank_absent_text(const gctap_schema* schema, const void* record) {
    for (const gctap_field* field = schema->fields; field < schema->fields + schema->count; field++) {
        void* value = (char*)record + schema->present_offset + 8 * field->slot;
        if (field->kind == GCTAP_KIND_TEXT && *(const char**)value == NULL) *(const char**)value = "";
        for (uint32_t index = 0; field->kind == GCTAP_KIND_LIST && index < ((gctap_list*)value)->count; index++) {
            gctap_test_blank_absent_text(field->element(), gctap_list_at((gctap_list*)value, index));
        }
    }
}

static inline void gctap_test_deliver(gctap_test* test, gctap_event* event) {
    const gctap_schema* schema = gctap_schema_of(event->hook);
    if (schema == NULL) gctap_test_give_up(&test->host, "the test's event has no GCTAP_HOOK_ value");
    gctap_test_blank_absent_text(schema, event);
    event->size = schema->size;
    event->process = &test->process;
    test->now_ns = event->time_ns;
    const char* custom = event->hook == GCTAP_HOOK_CUSTOM ? ((const gctap_custom*)event)->name : "";
    for (uint32_t index = 0; gctap_test_subscription(test->plugin, index) != NULL; index++) {
        const gctap_subscription* hook = gctap_test_subscription(test->plugin, index);
        if (index < 64 && (test->ignored >> index & 1U)) continue;
        if (strcmp(hook->hook, schema->name) == 0 || strcmp(hook->hook, custom) == 0) hook->call(test->instance, event);
    }
}

static inline void gctap_test_start(gctap_test* test) {
    if (test->instance != NULL) return;
    test->instance = test->plugin->create != NULL ? test->plugin->create(&test->host) : &test->host;
    if (test->instance == NULL) gctap_test_give_up(&test->host, "its create() returned null");
    gctap_test_blank_absent_text(gctap_schema_of(GCTAP_HOOK_PROCESS_START), &test->process);
    gctap_output_open opening = {.event = {.hook = GCTAP_HOOK_OUTPUT_OPEN}};
    GCTAP_SET(&opening, part, 0);
    gctap_test_deliver(test, &opening.event);
    gctap_test_deliver(test, &test->process.event);
}

/* What tests call follows. `format` is a GCTAP_FORMAT_ value. */
static inline gctap_test* gctap_test_new(const gctap_manifest* plugin, uint32_t format) {
    gctap_test* test = (gctap_test*)calloc(1, sizeof(gctap_test));
    if (test == NULL) abort();
    test->host = (gctap_host){sizeof(gctap_host),
                              GCTAP_ABI_MAJOR,
                              GCTAP_ABI_MINOR,
                              plugin->name,
                              format,
                              0,
                              gctap_test_value,
                              gctap_test_want,
                              gctap_test_ignore,
                              gctap_test_tick_every,
                              gctap_test_write,
                              gctap_test_log,
                              gctap_test_fail_run,
                              gctap_test_give_up,
                              gctap_test_knows,
                              gctap_test_require_tracing};
    test->plugin = plugin;
    test->options = (gctap_option*)calloc(plugin->options.count + 1, sizeof(gctap_option));
    if (test->options == NULL) abort();
    for (uint32_t index = 0; index < plugin->options.count; index++) {
        test->options[index] = *GCTAP_AT(gctap_option, plugin->options, index);
        if (test->options[index].value.text == NULL) test->options[index].value.text = "";
    }
    test->process.event.hook = GCTAP_HOOK_PROCESS_START;
    GCTAP_SET(&test->process, id, 1);
    GCTAP_SET(&test->process, pid, 4242);
    GCTAP_SET(&test->process, runtime, "test");
    gctap_test_write(&test->host, "", 0);
    return test;
}

/* An option's value, to set before the first event. */
static inline gctap_value* gctap_test_option(gctap_test* test, const char* name) {
    gctap_option* option = gctap_test_find(test, name);
    if (option == NULL) gctap_test_give_up(&test->host, "the test sets an option that the plugin lacks");
    option->flags &= ~(uint32_t)GCTAP_OPTION_NO_DEFAULT;
    return &option->value;
}

/* Delivers an event, after process_start if it is the first. Set its hook and time, and its fields with GCTAP_SET;
 * the rest must be zero. The kit writes to it and to its lists. */
static inline void gctap_test_feed(gctap_test* test, gctap_event* event) {
    gctap_test_start(test);
    gctap_test_deliver(test, event);
}

/* Ends the process, closes the output and destroys the instance. Returns the output, which lives as the test does. */
static inline const char* gctap_test_finish(gctap_test* test) {
    gctap_process_end end = {.event = {.hook = GCTAP_HOOK_PROCESS_END, .time_ns = test->now_ns}};
    gctap_output_close closing = {.event = {.hook = GCTAP_HOOK_OUTPUT_CLOSE, .time_ns = test->now_ns}};
    GCTAP_SET(&end, ending, GCTAP_ENDING_EXITED);
    GCTAP_SET(&closing, last, 1);
    gctap_test_feed(test, &end.event);
    gctap_test_feed(test, &closing.event);
    if (test->plugin->destroy != NULL) test->plugin->destroy(test->instance);
    return test->output;
}

static inline void gctap_test_free(gctap_test* test) {
    free(test->options);
    free(test->output);
    free(test);
}

#endif
