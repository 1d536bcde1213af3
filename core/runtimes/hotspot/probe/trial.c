#include "trial.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char* text;
    void* extra;
} vm_option;

typedef struct {
    int32_t version;
    int32_t count;
    vm_option* options;
    unsigned char ignore_unrecognized;
} vm_arguments;

/* A trial that ran without its flags would give a wrong answer. What this allocates lives as long as the JVM. */
static void* allocate(size_t size) {
    void* memory = calloc(1, size);
    if (memory == NULL) _exit(125);
    return memory;
}

/* The index of the last option that begins with `prefix`, or -1. */
static int last_with(const vm_arguments* arguments, const char* prefix) {
    int at = arguments->count - 1;
    while (at >= 0 && strncmp(arguments->options[at].text, prefix, strlen(prefix)) != 0) at--;
    return at;
}

/* Of an option such as -Xmx64m. */
static double bytes_in(const char* option) {
    static const char units[] = "kKmMgGtT";
    double bytes = 0;
    for (option += strlen("-Xmx"); *option >= '0' && *option <= '9'; option++) bytes = 10 * bytes + (*option - '0');
    const char* unit = *option != '\0' ? strchr(units, *option) : NULL;
    for (long power = unit != NULL ? (unit - units) / 2 + 1 : 0; power > 0; power--) bytes *= 1024;
    return bytes;
}

/* A JVM refuses an -Xms above its -Xmx. If one is tried and the other is among the `own` first, that one gives way. */
static void reconcile_heap_sizes(vm_arguments* arguments, int own) {
    const int initial = last_with(arguments, "-Xms");
    const int most = last_with(arguments, "-Xmx");
    if (initial < 0 || most < 0 || (initial < own) == (most < own)) return;
    if (bytes_in(arguments->options[initial].text) <= bytes_in(arguments->options[most].text)) return;
    const char* tried = arguments->options[initial < own ? most : initial].text;
    char* other = allocate(strlen(tried) + 1);
    stpcpy(other, tried);
    other[3] = initial < own ? 's' : 'x';
    arguments->options[arguments->count++].text = other;
}

const char* hotspot_launcher_option(const char* option) {
    static const char* const prefixes[] = {"-Xss", "-XX:NativeMemoryTracking="};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (strncmp(option, prefixes[i], strlen(prefixes[i])) == 0) return prefixes[i];
    }
    return NULL;
}

/* The launcher passes on the options that it has acted on. A trial in which its last differs from the tried one would
 * give a wrong answer. */
static void check_launcher_options(const vm_arguments* own, const vm_arguments* all) {
    static const char message[] = "gctap: cannot give a tried flag to the JVM's launcher; put it on the command line\n";
    if (last_with(own, "-Dsun.java.launcher=SUN_STANDARD") < 0) return;
    for (int i = own->count; i < all->count; i++) {
        const char* prefix = hotspot_launcher_option(all->options[i].text);
        if (prefix == NULL) continue;
        const int taken = last_with(own, prefix);
        if (taken < 0 || strcmp(own->options[taken].text, all->options[last_with(all, prefix)].text) != 0)
            _exit(write(STDERR_FILENO, message, sizeof message - 1) < 0 ? 126 : 125);
    }
}

static int is_given(const vm_arguments* own, const char* option) {
    const char* variables[] = {getenv("JAVA_TOOL_OPTIONS"), getenv("_JAVA_OPTIONS")};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        if (variables[i] != NULL && strstr(variables[i], option) != NULL) return 1;
    }
    return last_with(own, option) >= 0;
}

/* A JVM reads _JAVA_OPTIONS after its arguments, so if that is set, the options after the `own` first go there. */
static int moved_to_variable(const vm_arguments* arguments, int own) {
    const char* given = getenv("_JAVA_OPTIONS");
    if (given == NULL) return 0;
    size_t size = strlen(given) + 1;
    for (int i = own; i < arguments->count; i++) size += strlen(arguments->options[i].text) + strlen(" ''");
    char* value = allocate(size);
    char* end = stpcpy(value, given);
    for (int i = own; i < arguments->count; i++) {
        const char* quote = strchr(arguments->options[i].text, '\'') != NULL ? "\"" : "'";
        end = stpcpy(stpcpy(stpcpy(stpcpy(end, " "), quote), arguments->options[i].text), quote);
    }
    if (setenv("_JAVA_OPTIONS", value, 1) != 0) _exit(125);
    free(value);
    return 1;
}

void* jvm_trial_arguments(void* given, int is_openj9) {
    static vm_arguments arguments;
    const char* tried = getenv(is_openj9 ? "GCTAP_TRIAL_OPENJ9" : "GCTAP_TRIAL_HOTSPOT");
    if (tried == NULL || given == NULL) return given;
    const vm_arguments* own = given;
    arguments = *own;
    arguments.options = allocate(((size_t)own->count + strlen(tried) + 1) * sizeof(vm_option));
    for (int i = 0; i < own->count; i++) arguments.options[i] = own->options[i];
    char* line = allocate(strlen(tried) + 1);
    stpcpy(line, tried);
    for (char* end = NULL; (end = strchr(line, '\n')) != NULL; line = end + 1) {
        *end = '\0';
        /* "!-XX:+Name" turns that flag off if it was given, and so is harmless on a JDK that lacks it. */
        if (line[0] == '!') {
            if (!is_given(own, ++line)) continue;
            line[strlen("-XX:")] = '-';
        }
        arguments.options[arguments.count++].text = line;
    }
    if (!is_openj9) check_launcher_options(own, &arguments);
    reconcile_heap_sizes(&arguments, own->count);
    return moved_to_variable(&arguments, own->count) ? given : &arguments;
}
