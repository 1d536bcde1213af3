/* The preloaded library's part for HotSpot: it wraps JNI_CreateJavaVM, and loads the probe once that has returned.
 * Outside a trial of `gctap tune` the JVM is given no option, so nothing that fails here can keep it from starting. */
#define _GNU_SOURCE
#include <gctap/source.h>
#include <limits.h>

#include "interposed_dlsym.h"
#include "runtimes/shared/any_libc.h"
#include "trial.h"

typedef int create_function(void** vm, void** jni, void* options);

static const char create_name[] = "JNI_CreateJavaVM";
/* The first one that the program has looked up in a library. */
static create_function* looked_up;

static void start_probe(void* vm) {
    static const char file[] = "/hotspot.so";
    static int tried;
    const char* only = getenv("GCTAP_ONLY");
    if (getenv(GCTAP_ADDRESS_VARIABLE) == NULL || (only != NULL && *only != '\0' && !same_name(only, "hotspot")))
        return;
    Dl_info ours;
    if (__atomic_exchange_n(&tried, 1, __ATOMIC_RELAXED) || dlopen == NULL || dladdr(file, &ours) == 0) return;
    const char* folder_end = strrchr(ours.dli_fname, '/');
    char path[PATH_MAX];
    if (folder_end == NULL || (size_t)(folder_end - ours.dli_fname) > sizeof path - sizeof file) return;
    memcpy(mempcpy(path, ours.dli_fname, (size_t)(folder_end - ours.dli_fname)), file, sizeof file);
    void* probe = dlopen(path, RTLD_NOW);
    void (*start)(void*) = probe != NULL ? (void (*)(void*))next_dlsym()(probe, "gctap_start_probe") : NULL;
    if (start != NULL) start(vm);
    dlerror();
}

static int create_and_trace(create_function* create, void** vm, void** jni, void* options) {
    const int result = create(vm, jni, hotspot_trial_arguments(options));
    const int saved_errno = errno;
    if (result == 0) start_probe(*vm);
    errno = saved_errno;
    return result;
}

static int create_as_looked_up(void** vm, void** jni, void* options) {
    return create_and_trace(looked_up, vm, jni, options);
}

/* The function that a program which links libjvm would have reached. If there is none, dlerror says so. */
static create_function* linked_function(void) {
    /* A module that was loaded with RTLD_LOCAL has its libjvm outside the global scope. */
    void* library = dlopen != NULL ? dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void* volatile function = next_dlsym()(RTLD_NEXT, create_name);
    if (function == NULL && library != NULL) function = next_dlsym()(library, create_name);
    if (library != NULL) dlclose(library);
    return (create_function*)function;
}

static int create_as_linked(void** vm, void** jni, void* options) {
    create_function* create = linked_function();
    return create != NULL ? create_and_trace(create, vm, jni, options) : -1;
}

__attribute__((visibility("default"), alias("create_as_linked"))) create_function JNI_CreateJavaVM;

static void* look_up_create(void* library, const char* name) {
    create_function* found = library == RTLD_DEFAULT ? create_as_linked : (create_function*)next_dlsym()(library, name);
    /* A program that asks whether it has a JVM must not take our definition for one. */
    if (found == create_as_linked) return linked_function() != NULL ? (void*)found : NULL;
    create_function* first = NULL;
    const int wrapped = found != NULL && (__atomic_compare_exchange_n(&looked_up, &first, found, 0, __ATOMIC_SEQ_CST,
                                                                      __ATOMIC_SEQ_CST) ||
                                          first == found);
    return (void*)(wrapped ? create_as_looked_up : found);
}

__attribute__((used)) dlsym_function* choose_dlsym(void* library, const char* name) {
    return library != RTLD_NEXT && name != NULL && same_name(name, create_name) ? look_up_create : next_dlsym();
}
