/* Up to 3.2, a hook on any event of the collector sets the flag has_hook, which sends every allocation down the slow
 * path, though only a hook on NEWOBJ needs that. Nothing else reads the flag. So it is cleared while there is no such
 * hook, which is what Ruby itself does from 3.3 on. */
#include "libruby.h"

#include "runtimes/shared/own_memory.h"

/* How rb_objspace_t begins in 3.1 and 3.2. */
typedef struct objspace_head {
    size_t malloc_limit;
    size_t malloc_increase;
    uint32_t flags;
    uint32_t hook_events;
} objspace_head;

enum { HAS_HOOK = 1 << 8, VM_WORDS_SEARCHED = 256 };

static objspace_head* objspace;

/* The VM points to it, at a place that depends on the build. Its other words are no addresses, so the kernel reads. */
static objspace_head* find_objspace(int memory) {
    void* const* const* vm = probe_symbol(RTLD_DEFAULT, "ruby_current_vm_ptr");
    const ruby_value limit = ruby_symbol("malloc_increase_bytes_limit");
    const ruby_value increase = ruby_symbol("malloc_increase_bytes");
    for (size_t i = 0; vm != NULL && i < VM_WORDS_SEARCHED; i++) {
        objspace_head head;
        if ((uintptr_t)(*vm)[i] < 4096 || !read_own_memory(memory, (*vm)[i], &head, sizeof head)) continue;
        if (head.hook_events == RUBY_HOOKED_EVENTS && (head.flags & HAS_HOOK) != 0 &&
            head.malloc_limit == rb.rb_gc_stat(limit) && head.malloc_increase == rb.rb_gc_stat(increase)) {
            return (*vm)[i];
        }
    }
    return NULL;
}

void ruby_add_hook(ruby_hook* hook) {
    rb.rb_add_event_hook(hook, RUBY_HOOKED_EVENTS, 0);
    const int memory = rb.version < 303 ? open_own_memory() : -1;
    if (memory < 0) return;
    objspace = find_objspace(memory);
    close(memory);
    ruby_keep_fast_path();
}

/* Ruby sets the flag again whenever a TracePoint is enabled or disabled. */
void ruby_keep_fast_path(void) {
    if (objspace != NULL && (objspace->hook_events & RUBY_EVENT_NEWOBJ) == 0) objspace->flags &= ~(uint32_t)HAS_HOOK;
}
