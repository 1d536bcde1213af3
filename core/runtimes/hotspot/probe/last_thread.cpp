#include "last_thread.h"

#include <utility>

#include "runtimes/shared/jvmti/wrap.h"

namespace gctap::hotspot {
namespace {

std::atomic<LastThread*> finder = nullptr;
constinit Wrap<int()> yield;
constinit Wrap<int(const timespec*, timespec*)> sleep_for;

bool is_wanted(const Link::Use& link) {
    return link.wants_detail(GCTAP_DETAIL_LAST_THREAD) || link.wants_detail(GCTAP_DETAIL_STACKS);
}

}  // namespace

void LastThread::open(const Jvm& jvm, const JavaThreads& threads) {
    RequiredFields required(jvm.structs);
    state_ = required.field({"JavaThread::_thread_state"});
    in_java_state_ = required.constant({"_thread_in_Java"});
    in_vm_state_ = required.constant({"_thread_in_vm"});
    if (jvm.jdk < first_jdk_logging_last_thread && required.all_found() && threads.has_list()) threads_ = &threads;
}

void LastThread::follow(const Link::Use& link, const Jvm& jvm) {
    if (!usable() || !is_wanted(link) || std::exchange(following_, true)) return;
    finder = this;
    sleep_for.import(jvm.in_libjvm, "nanosleep", on_sleep);
    if (!yield.import(jvm.in_libjvm, "sched_yield", on_yield))
        link.withdraw("last_thread", "the probe cannot tell when this JVM waits for a thread");
}

int LastThread::on_yield() {
    finder.load()->look();
    return yield();
}

int LastThread::on_sleep(const timespec* length, timespec* left) {
    finder.load()->look();
    return sleep_for(length, left);
}

void LastThread::begin(const Link::Use& link) {
    in_java_ = nullptr;
    began_ = gctap_now();
    stopper_ = usable() && is_wanted(link) ? pthread_self() : pthread_t{};
}

void LastThread::look() {
    if (stopper_.load(std::memory_order_relaxed) != pthread_self()) return;
    Address in_java = nullptr;
    Address in_vm = nullptr;
    threads_->for_each([&](Address thread) {
        const std::int64_t state = state_.word(thread);
        if (state == in_java_state_) in_java = thread;
        if (state == in_vm_state_) in_vm = thread;
    });
    if (in_java == nullptr) {
        stopper_ = pthread_t{};
        return;
    }
    in_java_ = in_java;
    in_vm_ = in_vm;
    looked_ = gctap_now();
}

void LastThread::end(const Link::Use& link, const StackWalker& walker, std::int64_t stopped) {
    stopper_ = pthread_t{};
    Address last = std::exchange(in_java_, nullptr);
    if (last == nullptr) return;
    // For a thread inside the JVM, the VM thread waits on a lock once the others have stopped, and does not look.
    if (in_vm_ != nullptr && stopped - looked_ > looked_ - began_) last = in_vm_;
    StackText text("", "");
    if (link.wants_detail(GCTAP_DETAIL_STACKS) && stopped - began_ >= long_wait_ns) walker.add_frames(last, text);
    text.send(link, {looked_, StackReason::last_to_stop, threads_->tid_of(last)});
}

}  // namespace gctap::hotspot
