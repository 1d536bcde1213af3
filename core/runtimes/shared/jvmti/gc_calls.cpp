#include "gc_calls.h"

#include "memory_failures.h"
#include "wrap.h"

namespace gctap::jvmti {
namespace {

Link* connection = nullptr;
const OwnStack* own_stack = nullptr;
constinit Wrap<void()> collect;

void announce_call() {
    const Link::Use link(*connection);
    JNIEnv* jni = link.wanted() ? own_stack->jni() : nullptr;
    if (jni == nullptr) return;
    // Runtime.gc, System.gc and its caller show whether the JDK asks for the sake of direct buffers.
    constexpr int telling_depth = 3;
    StackText text = own_stack->begin(jni, "");
    own_stack->add_frames(jni, text, link.wants_detail(GCTAP_DETAIL_STACKS) ? OwnStack::deepest : telling_depth);
    const bool for_buffers = text.mentions(reserves_direct_memory);
    if (for_buffers) expect_direct_memory_failure(link);
    if (link.has_room_to_spare())
        text.send(link, header_now(for_buffers ? StackReason::gc_call_for_buffers : StackReason::gc_call));
}

void on_gc_call() {
    announce_call();
    collect();
    const Link::Use link(*connection);
    if (link.wanted() && link.has_room_to_spare()) StackText("", "").send(link, header_now(StackReason::gc_return));
}

}  // namespace

bool watch_gc_calls(Link& link, const OwnStack& stack, const void* in_libjava) {
    connection = &link;
    own_stack = &stack;
    return collect.import(in_libjava, "JVM_GC", on_gc_call);
}

}  // namespace gctap::jvmti
