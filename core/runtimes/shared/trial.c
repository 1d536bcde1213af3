/* Sets the variables that `gctap tune` tries, which come as lines of NAME=VALUE. Every program of a trial sets them
 * anew before its runtime reads them, so they win over those that a script has exported. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor(101))) static void set_tried_variables(void) {
    const char* tried = getenv("GCTAP_TRIAL_ENVIRONMENT");
    if (tried == NULL) return;
    const int saved_errno = errno;
    /* The environment keeps pointers into this copy. */
    static char* lines;
    char* rest = lines = strdup(tried);
    for (char* line; (line = strsep(&rest, "\n")) != NULL;) {
        if (line[0] != '\0') putenv(line);
    }
    errno = saved_errno;
}
