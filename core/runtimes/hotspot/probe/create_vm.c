/* The preloaded library's part for JVMs: it wraps JNI_CreateJavaVM, and loads the probe once that has returned.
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

/* Starts the probe for this runtime, if that is to be traced. */
static void start_probe(const char* runtime, void* vm) {
    const char* only = getenv("GCTAP_ONLY");
    if (getenv(GCTAP_ADDRESS_VARIABLE) == NULL || (only != NULL && *only != '\0' && !same_name(only, runtime))) return;
    Dl_info ours;
    if (dlopen == NULL || dladdr(create_name, &ours) == 0) return;
    const char* folder_end = strrchr(ours.dli_fname, '/');
    char path[PATH_MAX];
    if (folder_end == NULL || (size_t)(folder_end - ours.dli_fname) > sizeof path - sizeof "/hotspot.so") return;
    stpcpy(stpcpy(mempcpy(path, ours.dli_fname, (size_t)(folder_end + 1 - ours.dli_fname)), runtime), ".so");
    const int saved_errno = errno;
    void* probe = dlopen(path, RTLD_NOW);
    void (*call)(void*) = probe != NULL ? (void (*)(void*))next_dlsym()(probe, "gctap_start_probe") : NULL;
    if (call != NULL) call(vm);
    dlerror();
    errno = saved_errno;
}

/* Each libjvm.so of an OpenJ9 lies in a folder that has the folder j9vm beside it. */
static int is_openj9(create_function* create) {
    static const char beside[] = "/../j9vm/libjvm.so";
    Dl_info library;
    const char* folder_end = dladdr((void*)create, &library) != 0 ? strrchr(library.dli_fname, '/') : NULL;
    char path[PATH_MAX];
    if (folder_end == NULL || (size_t)(folder_end - library.dli_fname) > sizeof path - sizeof beside) return 0;
    stpcpy(mempcpy(path, library.dli_fname, (size_t)(folder_end - library.dli_fname)), beside);
    return access(path, F_OK) == 0;
}

static int create_and_trace(create_function* create, void** vm, void** jni, void* options) {
    static int tried;
    const int openj9 = is_openj9(create);
    const int result = create(vm, jni, jvm_trial_arguments(options, openj9));
    if (result == 0 && !__atomic_exchange_n(&tried, 1, __ATOMIC_RELAXED))
        start_probe(openj9 ? "openj9" : "hotspot", *vm);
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
    if (library == RTLD_NEXT || name == NULL) return next_dlsym();
    return same_name(name, create_name) ? look_up_create : next_dlsym();
}
