/* Adds the probe to NODE_OPTIONS from inside Node, before Node reads it. Set from outside, the option would be lost
 * to a script that sets its own, and would stop a Node that cannot or may not read the file. */
#include "runtimes/shared/probe.h"

static const char opening[] = "--require \"";
static const char closing[] = "/gctap-node.cjs\"";

extern void napi_get_version(void) __attribute__((weak, visibility("default")));

/* Whether `text` begins with one of these options. Node takes an underscore for a dash. */
static int restricts_loading(const char* text) {
    static const char* const flags[] = {"--permission", "--experimental-permission", "--experimental-policy",
                                        "--build-snapshot", "--build-snapshot-config"};
    for (size_t i = 0; i < PROBE_COUNT(flags); i++) {
        size_t at = 0;
        while (flags[i][at] != '\0' && flags[i][at] == (text[at] == '_' ? '-' : text[at])) at++;
        if (flags[i][at] == '\0' && strchr(" =\"", text[at]) != NULL) return 1;
    }
    return 0;
}

static int may_load(const char* options, int count, char** arguments) {
    for (const char* at = options; *at != '\0'; at++) {
        if (restricts_loading(at)) return 0;
    }
    for (int i = 1; i < count; i++) {
        if (restricts_loading(arguments[i])) return 0;
    }
    return 1;
}

/* Takes out the option that a parent process added. */
static void remove_option(char* options) {
    char* end = strstr(options, closing);
    if (end == NULL) return;
    char* begin = end;
    while (begin > options && strncmp(begin, opening, strlen(opening)) != 0) begin--;
    end += strlen(closing);
    if (*end == ' ') end++;
    if (strncmp(begin, opening, strlen(opening)) == 0) memmove(begin, end, strlen(end) + 1);
}

static void add_option(const char* given) {
    Dl_info library;
    void* unused = NULL;
    if (dladdr1(opening, &library, &unused, RTLD_DL_LINKMAP) == 0) return;
    const char* folder_end = strrchr(library.dli_fname, '/');
    const size_t length = folder_end != NULL ? (size_t)(folder_end - library.dli_fname) : 0;
    char* options = malloc(sizeof opening + 2 * length + sizeof closing + strlen(given));
    if (options == NULL) return;
    stpcpy(mempcpy(options, library.dli_fname, length), "/gctap-node.cjs");
    if (access(options, R_OK) == 0) {
        char* end = stpcpy(options, opening);
        for (size_t i = 0; i < length; i++) {
            if (library.dli_fname[i] == '"' || library.dli_fname[i] == '\\') *end++ = '\\';
            *end++ = library.dli_fname[i];
        }
        stpcpy(stpcpy(stpcpy(end, closing), *given != '\0' ? " " : ""), given);
        setenv("NODE_OPTIONS", options, 1);
    }
    free(options);
}

/* glibc hands a constructor the program's arguments. */
__attribute__((constructor)) static void look_for_node(int count, char** arguments) {
    if (napi_get_version == NULL) return;
    const int saved_errno = errno;
    char* options = getenv("NODE_OPTIONS");
    if (options != NULL) remove_option(options);
    const char* given = options != NULL ? options : "";
    if (probe_enabled("node") && may_load(given, count, arguments)) add_option(given);
    errno = saved_errno;
}
