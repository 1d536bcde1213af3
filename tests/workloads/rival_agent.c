/* A JVMTI agent that shares what gctap's probe uses, in the way that profilers do. It makes libjvm's imports writable
 * once and counts on that for good, it wraps vsnprintf there, and it wants the JVM's one sampler of allocations.
 *
 * It wraps as it loads; or with the option "late", when it is loaded a second time by attach. At the JVM's exit it
 * prints how all that went. Run the JVM with LD_BIND_NOW=1, as it finds the import by its value. */
#define _GNU_SOURCE
#include <jvmti.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The fortified vsnprintf has six arguments, and the plain one four. All are words that come in registers. */
typedef int formatter(void*, void*, void*, void*, void*, void*);

static jvmtiEnv* jvmti;
static formatter* volatile* slot;
static formatter* next;
static long calls;

static int count_call(void* first, void* second, void* third, void* fourth, void* fifth, void* sixth) {
    __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED);
    return next(first, second, third, fourth, fifth, sixth);
}

static int open_imports(struct dl_phdr_info* library, size_t size, void* data) {
    (void)size, (void)data;
    formatter* plain = (formatter*)dlsym(RTLD_DEFAULT, "vsnprintf");
    formatter* fortified = (formatter*)dlsym(RTLD_DEFAULT, "__vsnprintf_chk");
    for (int i = 0; strstr(library->dlpi_name, "libjvm.so") != NULL && i < library->dlpi_phnum; i++) {
        const ElfW(Phdr)* segment = &library->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W)) continue;
        char* first = (char*)((library->dlpi_addr + segment->p_vaddr) & -(uintptr_t)getpagesize());
        char* end = (char*)(library->dlpi_addr + segment->p_vaddr + segment->p_filesz);
        mprotect(first, (size_t)(end - first), PROT_READ | PROT_WRITE);
        for (formatter** each = (formatter**)(void*)first; (char*)(each + 1) <= end; each++) {
            if (*each == plain || *each == fortified) slot = each;
        }
    }
    return 0;
}

static void wrap(void) {
    next = *slot;
    *slot = count_call;
}

static void JNICALL report(jvmtiEnv* own, JNIEnv* jni) {
    jvmtiCapabilities possible = {0};
    (*own)->GetPotentialCapabilities(own, &possible);
    const jvmtiCapabilities sampler = {.can_generate_sampled_object_alloc_events = 1};
    printf("sampler offered %d, error %d\n", possible.can_generate_sampled_object_alloc_events,
           (*own)->AddCapabilities(own, &sampler));
    /* The JVM formats a note of the error that this throws. */
    const long before = calls;
    (*jni)->FindClass(jni, "NoSuchClass");
    (*jni)->ExceptionClear(jni);
    printf("still called %d\n", calls > before);
    *slot = next;
    fflush(stdout);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* options, void* reserved) {
    (void)reserved;
    (*vm)->GetEnv(vm, (void**)&jvmti, JVMTI_VERSION_1_2);
    dl_iterate_phdr(open_imports, NULL);
    if (slot == NULL) return JNI_ERR;
    if (options == NULL || strcmp(options, "late") != 0) wrap();
    const jvmtiEventCallbacks callbacks = {.VMDeath = report};
    (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    return (jint)(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): jvmti.h declares it so. */
JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM* vm, char* options, void* reserved) {
    (void)vm, (void)options, (void)reserved;
    wrap();
    return JNI_OK;
}
