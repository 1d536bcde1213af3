/* What the process is: its script, the collector's settings, and what it can give. */
#include "libruby.h"

#include <stdio.h>

static char title[256];

static struct {
    size_t count;
    gctap_gc_setting all[24];
    char texts[24][96]; /* the name and the value of each, as Ruby may reuse the environment's memory for its title */
} settings;

/* Whether the next argument is the value of this option. Sets `is_code` for -e, with which there is no script. */
static int takes_next(const char* option, int* is_code) {
    static const char* const long_ones[] = {
        "--enable",          "--disable", "--encoding",    "--external-encoding", "--internal-encoding",
        "--backtrace-limit", "--dump",    "--crash-report"};
    for (size_t i = 0; i < PROBE_COUNT(long_ones); i++) {
        if (strcmp(option, long_ones[i]) == 0) return 1;
    }
    /* Letters without a value can stand together before one that has one. */
    const char* letter = option + 1 + strspn(option + 1, "acdlnpsSvwyU");
    *is_code = *letter == 'e';
    return *letter != '\0' && strchr("CEIXr", *letter) != NULL && letter[1] == '\0';
}

void ruby_note_title(int count, char** arguments) {
    int at = 1;
    for (int is_code = 0; at < count && arguments[at][0] == '-'; at++) {
        if (arguments[at][1] == '\0') return;
        at += takes_next(arguments[at], &is_code);
        if (is_code) return;
    }
    /* A program that embeds Ruby has arguments of its own. */
    if (at < count && strstr(probe_file_name(arguments[0]), "ruby") != NULL)
        snprintf(title, sizeof title, "%s", probe_file_name(arguments[at]));
}

/* A whole number, which may end in k, m or g. Returns 0 for any other text. */
static int64_t size_in(const char* text) {
    const size_t digits = strspn(text, "0123456789");
    if (digits > 12 || text[0] == '0') return 0;
    if (text[digits] == '\0') return probe_number(text);
    static const char units[] = "kKmMgG";
    const char* unit = text[digits + 1] == '\0' && digits <= 9 ? strchr(units, text[digits]) : NULL;
    return unit != NULL ? probe_number(text) << 10 * (1 + (unit - units) / 2) : 0;
}

void ruby_note_settings(void) {
    for (char** each = environ; *each != NULL && settings.count < PROBE_COUNT(settings.all); each++) {
        if (strncmp(*each, "RUBY_GC_", strlen("RUBY_GC_")) != 0 || strlen(*each) >= sizeof settings.texts[0]) continue;
        char* name = memcpy(settings.texts[settings.count], *each, strlen(*each) + 1);
        char* value = strchr(name, '=');
        if (value == NULL) continue;
        *value++ = '\0';
        gctap_gc_setting* setting = &settings.all[settings.count++];
        GCTAP_SET(setting, name, name);
        GCTAP_SET(setting, chosen_by, GCTAP_CHOOSER_USER);
        if (size_in(value) > 0) {
            GCTAP_SET(setting, number, size_in(value));
        } else {
            GCTAP_SET(setting, text, value);
        }
    }
}

void ruby_announce(int64_t earlier_cycles) {
    static const char no_cards[] = "Ruby has no cards, and does not tell how many objects it remembers";
    static const char no_samples[] = "Ruby has no sampler of allocations";
    static const probe_capability capabilities[] = {
        {"stop"},
        {"stall"},
        {"heap_regions"},
        {"residency"},
        {"alloc_contexts"},
        {"stacks"},
        {"phases"},
        {"threads", "Ruby does not count what each thread allocates"},
        {"card_cleaning", no_cards},
        {"card_refinement", no_cards},
        {"remembered_set", no_cards},
        {"last_thread", "the thread that collects holds the GVL, so there is none to wait for"},
        {"buffers", "Ruby has no thread-local allocation buffers"},
        {"sampling", no_samples},
        {"allocation_sample", no_samples},
        {"survivors", no_samples},
        {"memory_use", "Ruby does not count the memory that objects hold outside the heap"},
        {"pause_waits", "gctap measures what pauses wait for only in a JVM"},
    };
    gctap_process_start start;
    GCTAP_BEGIN(&start, GCTAP_HOOK_PROCESS_START, gctap_now());
    GCTAP_SET(&start, runtime, "Ruby");
    GCTAP_SET(&start, version, rb.version_text);
    GCTAP_SET(&start, collector, "generational mark and sweep");
    if (title[0] != '\0') GCTAP_SET(&start, title, title);
    GCTAP_SET_LIST(&start, settings, settings.all, settings.count);
    GCTAP_SET(&start, unobserved_cycles, earlier_cycles);
    probe_announce(&start, capabilities, PROBE_COUNT(capabilities));
}
