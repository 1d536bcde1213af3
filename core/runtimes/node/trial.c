/* In a trial of `gctap tune`, starts Node again with the tried flags on its command line, in place of any of the same
 * names. NODE_OPTIONS would lose to the command line, and takes only some of V8's flags. */
#include "runtimes/shared/probe.h"

#include <limits.h>

extern void napi_get_version(void) __attribute__((weak, visibility("default")));

/* The name of a flag such as "--no-a_b=1" begins at "a". */
static const char* name_in(const char* flag) {
    while (*flag == '-') flag++;
    return strncmp(flag, "no-", 3) == 0 || strncmp(flag, "no_", 3) == 0 ? flag + 3 : flag;
}

static int have_same_name(const char* a, const char* b) {
    a = name_in(a);
    b = name_in(b);
    for (; *a != '\0' && *a != '='; a++, b++) {
        if ((*a == '_' ? '-' : *a) != (*b == '_' ? '-' : *b)) return 0;
    }
    return *b == '\0' || *b == '=';
}

/* Node's options end at the script, which is the first word that is neither a flag nor the value of one of these. */
static int takes_next_word(const char* flag) {
    static const char* const names[] = {"r",
                                        "require",
                                        "e",
                                        "eval",
                                        "p",
                                        "pe",
                                        "print",
                                        "C",
                                        "conditions",
                                        "import",
                                        "loader",
                                        "experimental-loader",
                                        "input-type",
                                        "env-file",
                                        "title",
                                        "inspect-port",
                                        "stack-trace-limit",
                                        "unhandled-rejections",
                                        "disable-warning",
                                        "max-http-header-size",
                                        "v8-pool-size",
                                        "test-reporter",
                                        "test-reporter-destination",
                                        "test-name-pattern",
                                        "test-concurrency",
                                        "dns-result-order",
                                        "icu-data-dir"};
    for (size_t i = 0; i < PROBE_COUNT(names); i++) {
        if (have_same_name(flag, names[i])) return strchr(flag, '=') == NULL;
    }
    return 0;
}

/* `words` holds the program's name and the tried flags, `used` in all. Appends the other arguments. */
static void add_own_arguments(char** words, int used, int count, char** arguments) {
    const int tried_end = used;
    int at = 1;
    while (at < count && arguments[at][0] == '-' && *name_in(arguments[at]) != '\0') {
        int replaced = 0;
        for (int i = 1; i < tried_end; i++) replaced |= have_same_name(words[i], arguments[at]);
        const int has_value = takes_next_word(arguments[at]) && at + 1 < count && arguments[at + 1][0] != '-';
        for (const int end = at + 1 + has_value; at < end; at++) {
            if (!replaced) words[used++] = arguments[at];
        }
    }
    while (at < count) words[used++] = arguments[at++];
}

static int are_equal(char** a, char** b) {
    while (*a != NULL && *b != NULL && strcmp(*a, *b) == 0) a++, b++;
    return *a == NULL && *b == NULL;
}

/* A trial that ran without its flags would give a wrong answer. */
static void fail_trial(void) {
    static const char message[] = "gctap: cannot start Node with the tried flags\n";
    _exit(write(STDERR_FILENO, message, sizeof message - 1) < 0 ? 126 : 125);
}

/* glibc hands a constructor the program's arguments. */
__attribute__((constructor)) static void give_node_tried_flags(int count, char** arguments) {
    const char* tried = napi_get_version != NULL ? getenv("GCTAP_TRIAL_NODE") : NULL;
    if (tried == NULL || count < 1) return;
    char* lines = strdup(tried);
    char** words = calloc((size_t)count + strlen(tried) + 1, sizeof *words);
    if (lines == NULL || words == NULL) fail_trial();
    int used = 0;
    words[used++] = arguments[0];
    for (char *line = lines, *end = NULL; (end = strchr(line, '\n')) != NULL; line = end + 1) {
        *end = '\0';
        words[used++] = line;
    }
    add_own_arguments(words, used, count, arguments);
    /* They are equal the second time. The file's own name is used, as it becomes the name of the process. */
    if (!are_equal(words, arguments)) {
        char program[PATH_MAX] = "";
        if (readlink("/proc/self/exe", program, sizeof program - 1) > 0) execv(program, words);
        fail_trial();
    }
    free(words);
    free(lines);
}
