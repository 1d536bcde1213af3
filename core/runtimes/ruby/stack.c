/* The Ruby stack of the thread that asked for a collection. A method's name comes without its class, as Ruby makes a
 * new string for that. */
#include "libruby.h"

/* Null for nil, which is 8 up to Ruby 3.1 and 4 after it. */
static const char* text_of(ruby_value string) { return string > 8 ? rb.rb_string_value_ptr(&string) : NULL; }

void ruby_send_stack(int64_t cycle) {
    static probe_stack* stack;
    if (stack == NULL && (stack = probe_map(sizeof *stack)) == NULL) return;
    ruby_value frames[PROBE_MOST_FRAMES];
    int lines[PROBE_MOST_FRAMES];
    const int count = rb.rb_profile_frames(0, PROBE_MOST_FRAMES, frames, lines);
    stack->size = 0;
    for (int i = 0; i < count; i++) {
        const char* file = text_of(rb.rb_profile_frame_path(frames[i]));
        /* A method that is written in C has a name, and no label. */
        const char* name =
            text_of(file != NULL ? rb.rb_profile_frame_label(frames[i]) : rb.rb_profile_frame_method_name(frames[i]));
        if (!probe_add_frame(stack, name, file, lines[i] > 0 ? lines[i] : 0)) break;
    }
    const probe_stack_record record = {cycle, 0};
    if (stack->size > 0) probe_send_stack(PROBE_RECORD_STACK, &record, sizeof record, stack);
}

int ruby_is_creating_ractor(void) {
    ruby_value frame = 0;
    int line = 0;
    const char* file = rb.rb_profile_frames(0, 1, &frame, &line) == 1 ? text_of(rb.rb_profile_frame_path(frame)) : NULL;
    return file != NULL && strcmp(file, "<internal:ractor>") == 0;
}
