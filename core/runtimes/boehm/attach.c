/* Finds libgc, and gets between it and the program. A library that is linked at the start is found by its symbols,
 * and one that is loaded later by its call of GC_init. */
#include "libgc.h"

#include <link.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>

#include "runtimes/shared/imports.h"
#include "survey.h"

extern unsigned GC_get_version(void) __attribute__((weak, visibility("default")));

libgc_api libgc;
PROBE_THREAD_LOCAL const char* boehm_request;

static struct {
    int tried;
    void (*set_listener)(gc_listener*); /* of the libgc that is traced */
    gc_listener* (*get_listener)(void);
    gc_listener* listener; /* the program's own */
    wrapping sem_post, log, getenv;
    int log_is_ours;
} attached;

static const struct link_map* library_at(const void* address) {
    Dl_info place;
    struct link_map* library = NULL;
    return dladdr1(address, &place, (void**)&library, RTLD_DL_LINKMAP) != 0 ? library : NULL;
}

/* What `name` means to this library and those that it needs. */
static void* symbol_for(const struct link_map* library, const char* name) {
    void* handle = library != NULL ? dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void* symbol = handle != NULL ? probe_symbol(handle, name) : NULL;
    if (handle != NULL) dlclose(handle);
    dlerror();
    return symbol != NULL && library_at(symbol) != library_at(&attached) ? symbol : NULL;
}

/* The function that `caller` would have reached without us. After a tail call, the caller may not be the true one. */
static void* hidden_function(void** global, const char* name, const void* caller) {
    void* function = __atomic_load_n(global, __ATOMIC_RELAXED);
    if (function != NULL || dlopen == NULL) return function;
    const int saved_errno = errno;
    function = probe_symbol(RTLD_NEXT, name);
    __atomic_store_n(global, function, __ATOMIC_RELAXED);
    if (function == NULL) function = symbol_for(library_at(caller), name);
    for (const struct link_map* each = library_at(&attached); function == NULL && each != NULL; each = each->l_next) {
        function = symbol_for(each, name);
    }
    errno = saved_errno;
    return function;
}

#define HIDDEN(name) ((__typeof__(name)*)hidden_function(&global, #name, __builtin_return_address(0)))

static void on_event(int event) {
    gc_listener* listener = __atomic_load_n(&attached.listener, __ATOMIC_ACQUIRE);
    if (listener != NULL) listener(event);
    const int saved_errno = errno;
    boehm_on_event(event);
    errno = saved_errno;
}

static int on_sem_post(sem_t* semaphore) {
    boehm_on_sem_post();
    return WRAPPED(attached.sem_post, sem_post)(semaphore);
}

/* Only its log tells of dirty pages, and only this variable turns the log on. */
static char* on_getenv(const char* name) {
    char* value = WRAPPED(attached.getenv, getenv)(name);
    if (value != NULL || strcmp(name, "GC_PRINT_STATS") != 0 || getenv("GC_PRINT_VERBOSE_STATS") != NULL) return value;
    attached.log_is_ours = 1;
    return (char*)"1";
}

static void on_log(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (strcmp(format, "Marked from %lu dirty pages\n") == 0) boehm_on_dirty_pages(va_arg(arguments, unsigned long));
    if (strncmp(format, "***>Full mark", strlen("***>Full mark")) == 0) boehm_on_full_mark();
    va_end(arguments);
    if (attached.log_is_ours) return;
    char line[1025]; /* as long as libgc's own */
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    WRAPPED(attached.log, on_log)("%s", line);
}

static int hosts_another_runtime(void) {
    return probe_source.ring != NULL || probe_symbol(RTLD_DEFAULT, "JNI_CreateJavaVM") != NULL ||
           probe_symbol(RTLD_DEFAULT, "napi_get_version") != NULL;
}

/* `inside` is an address in libgc. */
static void attach(const void* inside) {
    if (__atomic_exchange_n(&attached.tried, 1, __ATOMIC_ACQ_REL) || hosts_another_runtime()) return;
    const struct link_map* place = library_at(inside);
    /* The handle is kept, so that the library stays. */
    void* library = place != NULL ? dlopen(place->l_name[0] ? place->l_name : NULL, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    unsigned (*version)(void);
    int (*started)(void);
    void (*set_listener)(gc_listener*);
    /* Built without threads, it has no lock, and no function that avoids it. */
    const int has_threads = library != NULL && PROBE_FIND(libgc.stats, library, "GC_get_prof_stats_unsafe");
    if (library == NULL || (!has_threads && !PROBE_FIND(libgc.stats, library, "GC_get_prof_stats")) ||
        !PROBE_FIND(version, library, "GC_get_version") || !PROBE_FIND(started, library, "GC_is_init_called") ||
        !PROBE_FIND(attached.get_listener, library, "GC_get_on_collection_event") ||
        !PROBE_FIND(set_listener, library, "GC_set_on_collection_event") || library_at(set_listener) != place) {
        return;
    }
    (void)PROBE_FIND(libgc.incremental, library, "GC_is_incremental_mode");
    (void)PROBE_FIND(libgc.free_space_divisor, library, "GC_get_free_space_divisor");
    libgc.version = version();
    libgc.has_world = has_threads && wrap_import(&attached.sem_post, inside, "sem_post", (void*)on_sem_post);
    libgc.has_survey = survey_prepare(library, inside);
    libgc.has_log = !started() && wrap_import(&attached.log, inside, "GC_log_printf", (void*)on_log) &&
                    wrap_import(&attached.getenv, inside, "getenv", (void*)on_getenv);
    attached.listener = attached.get_listener();
    attached.set_listener = set_listener;
    set_listener(on_event);
}

__attribute__((constructor)) static void look_for_libgc(void) {
    if (!probe_enabled("boehm") || GC_get_version == NULL) return;
    const int saved_errno = errno;
    void* inside = probe_symbol(RTLD_NEXT, "GC_get_version");
    attach(inside != NULL ? inside : (void*)GC_get_version);
    errno = saved_errno;
}

PROBE_EXPORT void GC_init(void) {
    static void* global;
    __auto_type init = HIDDEN(GC_init);
    if (init == NULL) return;
    const int saved_errno = errno;
    if (probe_enabled("boehm")) attach((const void*)init);
    errno = saved_errno;
    const char* outer = boehm_request;
    if (outer == NULL) boehm_request = "GC_init";
    init();
    boehm_request = outer;
}

PROBE_EXPORT void GC_set_on_collection_event(gc_listener* listener) {
    static void* global;
    __auto_type set = HIDDEN(GC_set_on_collection_event);
    if (set == NULL) return;
    const int traced = set == attached.set_listener;
    if (traced) __atomic_store_n(&attached.listener, listener, __ATOMIC_RELEASE);
    /* It takes the lock, so the old listener is no longer running when this returns. */
    set(traced ? on_event : listener);
}

PROBE_EXPORT gc_listener* GC_get_on_collection_event(void) {
    static void* global;
    __auto_type get = HIDDEN(GC_get_on_collection_event);
    gc_listener* listener = get != NULL ? get() : NULL;
    return listener == on_event ? attached.listener : listener;
}

/* In these three, `callers` is cleared because libgc would take stale words on the stack for pointers. */
PROBE_EXPORT void GC_gcollect(void) {
    static void* global;
    __auto_type collect = HIDDEN(GC_gcollect);
    boehm_callers callers = {0};
    boehm_begin_request("GC_gcollect", &callers);
    if (collect != NULL) collect();
    boehm_end_request();
}

PROBE_EXPORT void GC_gcollect_and_unmap(void) {
    static void* global;
    __auto_type collect = HIDDEN(GC_gcollect_and_unmap);
    boehm_callers callers = {0};
    boehm_begin_request("GC_gcollect_and_unmap", &callers);
    if (collect != NULL) collect();
    boehm_end_request();
}

PROBE_EXPORT int GC_try_to_collect(int (*should_stop)(void)) {
    static void* global;
    __auto_type collect = HIDDEN(GC_try_to_collect);
    boehm_callers callers = {0};
    boehm_begin_request("GC_try_to_collect", &callers);
    const int finished = collect != NULL ? collect(should_stop) : 0;
    boehm_end_request();
    return finished;
}
