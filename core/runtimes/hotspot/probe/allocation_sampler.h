#pragma once

#include "jvm.h"
#include "own_stack.h"
#include "stack_pace.h"
#include "tracked_objects.h"

namespace gctap::hotspot {

/// Samples allocations with the JVM's sampler, for as long as there is demand. Only one agent can hold it, so the probe
/// gives it up for good as soon as another asks for it.
///
/// The cost is bounded by passing over samples at random before their stacks are walked, and giving the others that
/// much more weight. While most are passed over, the JVM is asked for fewer.
class AllocationSampler {
public:
    constexpr AllocationSampler(const Jvm& jvm, const OwnStack& stack) : jvm_(jvm), stack_(stack) {}

    /// Why this JVM cannot be sampled now, and why its samples cannot be followed; or "".
    const char* why_not() const;
    const char* why_no_survivors() const;

    /// These three are for one thread at a time. The first takes the sampler or gives it back, and paces it.
    void follow(const Link::Use& link, JNIEnv* jni);
    void stop(JNIEnv* jni);
    void send_survivors(const Link::Use& link, JNIEnv* jni);

    /// On the thread that has allocated the object.
    void on_sample(const Link::Use& link, JNIEnv* jni, jobject object, jclass type, std::int64_t bytes);

    /// On the VM thread.
    void before_pause() const;
    void after_pause() const;

private:
    bool start();
    std::int64_t track(JNIEnv* jni, jobject object, const StackHeader& sample, double weight) const;
    void choose_interval();
    jint interval_of_sample(const JNIEnv* jni);

    const Jvm& jvm_;
    const OwnStack& stack_;
    jint least_interval_bytes_ = 0;
    std::atomic<jint> interval_bytes_ = 0;
    std::atomic<std::int64_t> recent_bytes_ = 0;
    std::atomic<std::int64_t> recent_sizeable_bytes_ = 0;
    std::atomic<bool> sampling_ = false;
    bool refusal_told_ = false;
    std::int64_t large_bytes_ = 0;
    std::int64_t swept_at_ = 0;
    std::uint64_t swept_after_ = 0;
    std::atomic<std::int64_t> skipped_ = 0;
    /// Big buffers can make up nearly all bytes. Under one budget they would leave no stacks for a leak beside them.
    StackPace small_pace_;
    StackPace big_pace_;
    Chance chance_;
};

}  // namespace gctap::hotspot
