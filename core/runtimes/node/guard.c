/* Node stops if it may not load a file that --require names. Where that would happen, this part of the preloaded
 * library takes gctap's option out of NODE_OPTIONS before Node reads it. */
#include "runtimes/shared/probe.h"

extern void napi_get_version(void) __attribute__((weak, visibility("default")));

static int restricts_loading(const char* options) {
    static const char* const flags[] = {"--permission", "--experimental-permission", "--experimental-policy",
                                        "--build-snapshot"};
    for (size_t i = 0; i < PROBE_COUNT(flags); i++) {
        for (const char* at = options; (at = strstr(at, flags[i])) != NULL; at++) {
            const char next = at[strlen(flags[i])];
            if (next == '\0' || next == ' ' || next == '=' || next == '"' || next == '-') return 1;
        }
    }
    return 0;
}

/* glibc hands a constructor the program's arguments. */
__attribute__((constructor)) static void guard_node(int count, char** arguments) {
    if (napi_get_version == NULL) return;
    static const char opening[] = "--require \"";
    static const char closing[] = "/gctap-node.cjs\"";
    char* options = getenv("NODE_OPTIONS");
    char* end = options != NULL ? strstr(options, closing) : NULL;
    if (end == NULL) return;
    end += strlen(closing);
    char* begin = end;
    while (begin > options && strncmp(--begin, opening, strlen(opening)) != 0) continue;
    if (strncmp(begin, opening, strlen(opening)) != 0) return;

    char path[4096];
    size_t length = 0;
    for (const char* at = begin + strlen(opening); at < end - 1 && length < sizeof path - 1; at++) {
        if (*at == '\\') at++;
        path[length++] = *at;
    }
    path[length] = '\0';
    const int saved_errno = errno;
    int refused = access(path, R_OK) != 0 || restricts_loading(options);
    errno = saved_errno;
    for (int i = 1; i < count; i++) refused = refused || (arguments[i][0] == '-' && restricts_loading(arguments[i]));
    if (refused) memset(begin, ' ', (size_t)(end - begin));
}
