/* In a trial of `gctap tune`, starts the JDK's launcher again with the tried flags that it reads itself. It has made
 * the main thread by the time that it creates the JVM. trial.c checks that the flags have won. */
#define _GNU_SOURCE
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "trial.h"

extern void JLI_Launch(void) __attribute__((weak, visibility("default")));

static int is_among(const char* word, const char* const* names) {
    while (*names != NULL && strcmp(word, *names) != 0) names++;
    return *names != NULL;
}

/* The options of `java` end at what it is to run, or at a file of arguments, which may name that. */
static int end_of_options(int count, char** arguments) {
    static const char* const last[] = {"-jar", "-m", "--module", "-version", "--version", NULL};
    static const char* const with_value[] = {"-cp",
                                             "-classpath",
                                             "--class-path",
                                             "-p",
                                             "--module-path",
                                             "--upgrade-module-path",
                                             "--add-modules",
                                             "--limit-modules",
                                             "--add-exports",
                                             "--add-opens",
                                             "--add-reads",
                                             "--enable-native-access",
                                             "--source",
                                             "--patch-module",
                                             NULL};
    int at = 1;
    while (at < count && arguments[at][0] == '-' && !is_among(arguments[at], last) &&
           strncmp(arguments[at], "--module=", strlen("--module=")) != 0) {
        at += is_among(arguments[at], with_value) && at + 1 < count ? 2 : 1;
    }
    return at;
}

/* glibc hands a constructor the program's arguments. */
__attribute__((constructor)) static void give_launcher_tried_flags(int count, char** arguments) {
    const char* tried = JLI_Launch != NULL ? getenv("GCTAP_TRIAL_HOTSPOT") : NULL;
    char program[PATH_MAX] = "";
    if (tried == NULL || count < 1 || readlink("/proc/self/exe", program, sizeof program - 1) <= 0) return;
    /* A tool such as javac takes the JVM's options anywhere, each behind -J. */
    const int is_java = strcmp(basename(program), "java") == 0;
    const int end = is_java ? end_of_options(count, arguments) : count;
    char** words = calloc((size_t)count + strlen(tried) + 1, sizeof *words);
    if (words == NULL) return;
    int used = end;
    for (const char *line = tried, *stop = NULL; (stop = strchr(line, '\n')) != NULL; line = stop + 1) {
        if (hotspot_launcher_option(line) == NULL) continue;
        if (asprintf(&words[used], "%s%.*s", is_java ? "" : "-J", (int)(stop - line), line) >= 0) used++;
    }
    /* The second time, the options end with them. */
    const int added = used - end;
    int present = added < end;
    for (int i = end; present && i < used; i++) present = strcmp(words[i], arguments[i - added]) == 0;
    if (!present) {
        for (int i = 0; i < count; i++) words[i < end ? i : i + added] = arguments[i];
        execv(program, words);
    }
    for (int i = end; i < used; i++) free(words[i]);
    free(words);
}
