/* Makes each of Node's JavaScript threads load the probe, in a way that cannot stop it from starting.
 *
 * Node exits if a file that NODE_OPTIONS requires cannot be read, and workers and child processes inherit the option.
 * So the option names no file, but the built-in module `os`. As it loads, that module calls uname(), on the thread and
 * in the context in which the program is about to run. That call comes here, and loads the probe if it can. */
#include "v8.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "runtimes/shared/imports.h"

static const char option[] = "--require=os";

/* The probe's folder goes between the two parts. */
static const char script_opening[] =
    "try { ((folder) => {"
    "  const flags = [process.env.NODE_OPTIONS, ...process.execArgv].join(' ');"
    "  const script = process._eval === undefined ? process.argv[1] : undefined;"
    "  process.dlopen({exports: {flags, script, command: process.argv0}}, folder + '/node.so');"
    "})(decodeURIComponent('";
static const char script_closing[] = "')); } catch {}";

extern void napi_get_version(void) __attribute__((weak, visibility("default")));

/* F(result, name, parameters, symbol) */
#define SCRIPT_FUNCTIONS(F)                                                                  \
    F(void*, isolate, (void), "_ZN2v87Isolate13TryGetCurrentEv")                             \
    F(_Bool, in_context, (void*), "_ZN2v87Isolate9InContextEv")                              \
    F(void*, context, (void*), "_ZN2v87Isolate17GetCurrentContextEv")                        \
    F(void*, string, (void*, const char*, int, int),                                         \
      "_ZN2v86String11NewFromUtf8EPNS_7IsolateEPKcNS_13NewStringTypeEi")                     \
    F(void*, compile, (void*, void*, void*),                                                 \
      "_ZN2v86Script7CompileENS_5LocalINS_7ContextEEENS1_INS_6StringEEEPNS_12ScriptOriginE") \
    F(void*, run, (void*, void*), "_ZN2v86Script3RunENS_5LocalINS_7ContextEEE")

static struct { SCRIPT_FUNCTIONS(V8_POINTER) } scripts;

static char* script;
static PROBE_THREAD_LOCAL int tried;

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

static int on_uname(struct utsname* names) {
    void* isolate = tried ? NULL : scripts.isolate();
    if (isolate != NULL && scripts.in_context(isolate)) {
        tried = 1;
        void* context = scripts.context(isolate);
        void* source = scripts.string(isolate, script, 0, -1);
        void* compiled = source != NULL ? scripts.compile(context, source, NULL) : NULL;
        if (compiled != NULL) scripts.run(compiled, context);
    }
    return uname(names);
}

static int write_script(void) {
    Dl_info library;
    const char* folder_end = dladdr(option, &library) != 0 ? strrchr(library.dli_fname, '/') : NULL;
    if (folder_end == NULL) return 0;
    script = malloc(sizeof script_opening + 3 * strlen(library.dli_fname) + sizeof script_closing);
    if (script == NULL) return 0;
    char* end = stpcpy(script, script_opening);
    for (const char* at = library.dli_fname; at < folder_end; at++)
        end += snprintf(end, 4, "%%%02x", (unsigned char)*at);
    stpcpy(end, script_closing);
    return 1;
}

static void add_option(const char* given) {
    const size_t size = sizeof option + 1 + strlen(given);
    char* options = strncmp(given, option, strlen(option)) != 0 ? malloc(size) : NULL;
    if (options == NULL) return;
    snprintf(options, size, "%s%s%s", option, *given != '\0' ? " " : "", given);
    setenv("NODE_OPTIONS", options, 1);
    free(options);
}

/* glibc hands a constructor the program's arguments. */
__attribute__((constructor)) static void look_for_node(int count, char** arguments) {
    if (napi_get_version == NULL || !probe_enabled("node")) return;
    const int saved_errno = errno;
    const char* given = getenv("NODE_OPTIONS");
    if (given == NULL) given = "";
    const void* libuv = probe_symbol(RTLD_DEFAULT, "uv_os_uname");
#define SCRIPT_FIND(result, name, parameters, symbol) PROBE_FIND(scripts.name, RTLD_DEFAULT, symbol)&&
    if (SCRIPT_FUNCTIONS(SCRIPT_FIND) may_load(given, count, arguments) && write_script() &&
        redirect_import(libuv, "uname", (void*)on_uname)) {
        add_option(given);
    }
    errno = saved_errno;
}
