/* What the probe uses of Ruby's C API, and what its files share. Include this header first. */
#pragma once

#include "runtimes/shared/probe.h"

#include "records.h"

typedef uintptr_t ruby_value;
typedef void ruby_hook(uint32_t event, ruby_value data, ruby_value self, uintptr_t method, ruby_value owner);
typedef int ruby_page_visitor(void* begin, void* end, size_t slot_bytes, void* data);

enum {
    RUBY_EVENT_NEWOBJ = 0x100000,
    RUBY_EVENT_GC_START = 0x400000,
    RUBY_EVENT_GC_END_MARK = 0x800000,
    RUBY_EVENT_GC_ENTER = 0x2000000,
    RUBY_EVENT_GC_EXIT = 0x4000000,
    RUBY_HOOKED_EVENTS = RUBY_EVENT_GC_START | RUBY_EVENT_GC_END_MARK | RUBY_EVENT_GC_ENTER | RUBY_EVENT_GC_EXIT,
};

/* F(result, name, parameters). Ruby aborts if an object is allocated during a collection, so none of those that the
 * hook calls may allocate one, and that includes the exception for an unknown key. */
#define RUBY_FUNCTIONS(F)                                          \
    F(void, rb_add_event_hook, (ruby_hook*, uint32_t, ruby_value)) \
    F(int, rb_remove_event_hook, (ruby_hook*))                     \
    F(void, ruby_vm_at_exit, (void (*)(void*)))                    \
    F(void, rb_set_end_proc, (void (*)(ruby_value), ruby_value))   \
    F(ruby_value, rb_errinfo, (void))                              \
    F(ruby_value, rb_obj_is_kind_of, (ruby_value, ruby_value))     \
    F(uintptr_t, rb_intern, (const char*))                         \
    F(ruby_value, rb_id2sym, (uintptr_t))                          \
    F(size_t, rb_gc_count, (void))                                 \
    F(size_t, rb_gc_stat, (ruby_value))                            \
    F(ruby_value, rb_gc_latest_gc_info, (ruby_value))              \
    F(void, rb_objspace_each_objects, (ruby_page_visitor*, void*)) \
    F(int, rb_profile_frames, (int, int, ruby_value*, int*))       \
    F(ruby_value, rb_profile_frame_label, (ruby_value))            \
    F(ruby_value, rb_profile_frame_method_name, (ruby_value))      \
    F(ruby_value, rb_profile_frame_path, (ruby_value))             \
    F(char*, rb_string_value_ptr, (volatile ruby_value*))

#define RUBY_POINTER(result, name, parameters) result(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
typedef struct ruby_api {
    RUBY_FUNCTIONS(RUBY_POINTER)
    const ruby_value* no_memory_error;
    const char* version_text;
    int version; /* 301 for 3.1 */
} ruby_api;

extern ruby_api rb;

static inline ruby_value ruby_symbol(const char* name) { return rb.rb_id2sym(rb.rb_intern(name)); }

/* announce.c */
void ruby_note_title(int count, char** arguments);
void ruby_note_settings(void);
void ruby_announce(int64_t earlier_cycles);

/* probe.c: connects, and hooks the collector if that worked. */
void ruby_begin_tracing(void);

/* fast_path.c */
void ruby_add_hook(ruby_hook* hook);
void ruby_keep_fast_path(void);

/* stack.c: for a cycle that was asked for, when every frame is whole. */
void ruby_send_stack(int64_t cycle);
int ruby_is_creating_ractor(void);

/* survey.c: call it only between cycles, or Ruby would finish the cycle first. */
enum { RUBY_MOST_POOLS = 16, RUBY_MOST_PAGES = 100000 /* their addresses fit in one record */ };
typedef struct ruby_survey {
    size_t pool_count;
    size_t address_count;
    ruby_pool pools[RUBY_MOST_POOLS];
    uint64_t addresses[RUBY_MOST_PAGES];
} ruby_survey;

/* Null if it cannot be taken. It lasts until the next call. */
const ruby_survey* ruby_take_survey(size_t pages, int with_addresses);
