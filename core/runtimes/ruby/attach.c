/* Finds the first moment at which a hook can be added. Once its VM is up, and before it loads any file, Ruby reads the
 * collector's settings from the environment. So its own calls of getenv come here until then. */
#include "libruby.h"

#include "runtimes/shared/imports.h"

extern void rb_gc_stat(void) __attribute__((weak, visibility("default")));

ruby_api rb;
static wrapping wrapped_getenv;

static char* watch_getenv(const char* name) {
    if (strcmp(name, "RUBY_GC_HEAP_FREE_SLOTS") == 0) {
        const int saved_errno = errno;
        unwrap(&wrapped_getenv);
        if (probe_source.ring == NULL) ruby_begin_tracing();
        errno = saved_errno;
    }
    return WRAPPED(wrapped_getenv, getenv)(name);
}

/* glibc hands a constructor the program's arguments. */
__attribute__((constructor)) static void look_for_ruby(int count, char** arguments) {
    if (rb_gc_stat == NULL || !probe_enabled("ruby")) return;
    const int* version = NULL;
#define RUBY_FIND(result, name, parameters) PROBE_FIND(rb.name, RTLD_DEFAULT, #name)&&
    if (!(RUBY_FUNCTIONS(RUBY_FIND) PROBE_FIND(version, RTLD_DEFAULT, "ruby_api_version"))) return;
    rb.version = 100 * version[0] + version[1];
    if (rb.version < 301 || !PROBE_FIND(rb.version_text, RTLD_DEFAULT, "ruby_version")) return;
    if (!PROBE_FIND(rb.no_memory_error, RTLD_DEFAULT, "rb_eNoMemError")) return;
    const int saved_errno = errno;
    ruby_note_title(count, arguments);
    wrap_import(&wrapped_getenv, (const void*)rb.rb_gc_stat, "getenv", (void*)watch_getenv);
    errno = saved_errno;
}
