/* Makes each of Node's JavaScript threads load the probe, with no option that the program or its children could see.
 *
 * Just before it runs the program, on the main thread and in each worker, Node fills in `process`, and asks for the
 * pid. That call comes here, in the context in which the program is about to run, and loads the probe if it can. */
#include "v8.h"

#include <link.h>
#include <stdio.h>

#include "runtimes/shared/imports.h"

static const char fills_in_process[] = "_ZN4node18PatchProcessObjectERKN2v820FunctionCallbackInfoINS0_5ValueEEE";

/* The probe's folder goes between the two parts. With code to evaluate, the first argument is no script. */
static const char script_opening[] =
    "try { ((folder, {argv, execArgv}) => {"
    "  const flags = [process.env.NODE_OPTIONS, ...execArgv].join(' ');"
    "  const evaluates = execArgv.some(flag => ['-e', '-p', '-pe', '--eval', '--print'].includes(flag.split('=')[0]));"
    "  const script = evaluates ? undefined : argv[1] === '.' ? process.cwd() : argv[1]?.split('/').findLast(Boolean);"
    "  process.dlopen({exports: {flags, script, command: argv[0]}}, folder + '/node.so');"
    "})(decodeURIComponent('";
static const char script_closing[] = "'), process); } catch {}";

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
static const char* filler;
static wrapping wrapped_getpid;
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

/* Other callers may be inside a collection, where no script can run. */
static int is_in_filler(const char* code) {
    enum { MOST_BYTES = 1 << 16 };
    Dl_info place;
    return code > filler && code < filler + MOST_BYTES && dladdr(code, &place) != 0 && place.dli_saddr == filler;
}

static int is_probe(struct dl_phdr_info* library, size_t size, void* data) {
    (void)size, (void)data;
    return strcmp(probe_file_name(library->dlpi_name), "node.so") == 0;
}

/* A gate must not pass a process of which it has seen nothing. */
static void say_untraced(void) {
    static const char reason[] = "this Node may load no addon, or cannot read gctap's probe";
    if (!probe_connect("node")) return;
    gctap_process_start start;
    GCTAP_BEGIN(&start, GCTAP_HOOK_PROCESS_START, gctap_now());
    GCTAP_SET(&start, runtime, "Node");
    GCTAP_SET(&start, collector, "V8");
    probe_announce_blind(&start, reason);
    gctap_disconnect(&probe_source);
}

static pid_t on_getpid(void) {
    void* isolate = !tried && is_in_filler(__builtin_return_address(0)) ? scripts.isolate() : NULL;
    if (isolate != NULL && scripts.in_context(isolate)) {
        tried = 1;
        void* context = scripts.context(isolate);
        void* source = script != NULL ? scripts.string(isolate, script, 0, -1) : NULL;
        void* compiled = source != NULL ? scripts.compile(context, source, NULL) : NULL;
        if (compiled != NULL) scripts.run(compiled, context);
        static int is_known;
        if (!__atomic_exchange_n(&is_known, 1, __ATOMIC_RELAXED) && !dl_iterate_phdr(is_probe, NULL)) say_untraced();
    }
    return WRAPPED(wrapped_getpid, getpid)();
}

static int write_script(void) {
    Dl_info library;
    const char* folder_end = dladdr(script_opening, &library) != 0 ? strrchr(library.dli_fname, '/') : NULL;
    if (folder_end == NULL) return 0;
    script = malloc(sizeof script_opening + 3 * strlen(library.dli_fname) + sizeof script_closing);
    if (script == NULL) return 0;
    char* end = stpcpy(script, script_opening);
    for (const char* at = library.dli_fname; at < folder_end; at++)
        end += snprintf(end, 4, "%%%02x", (unsigned char)*at);
    stpcpy(end, script_closing);
    return 1;
}

/* glibc hands a constructor the program's arguments. */
__attribute__((constructor)) static void look_for_node(int count, char** arguments) {
    if (napi_get_version == NULL || !probe_enabled("node")) return;
    const int saved_errno = errno;
    const char* given = getenv("NODE_OPTIONS");
    if (given == NULL) given = "";
    filler = probe_symbol(RTLD_DEFAULT, fills_in_process);
#define SCRIPT_FIND(result, name, parameters, symbol) PROBE_FIND(scripts.name, RTLD_DEFAULT, symbol)&&
    /* Where libuv is a part of the program, its function jumps straight on to libc's. */
    if (SCRIPT_FUNCTIONS(SCRIPT_FIND) filler != NULL && (!may_load(given, count, arguments) || write_script()) &&
        !wrap_import(&wrapped_getpid, filler, "uv_os_getpid", (void*)on_getpid)) {
        wrap_import(&wrapped_getpid, filler, "getpid", (void*)on_getpid);
    }
    errno = saved_errno;
}
