#pragma once

#include "own_stack.h"
#include "stack_pace.h"
#include "tracked_objects.h"

namespace gctap::jvmti {

/// How one JVM's sampler and collector differ from others.
struct SamplerTraits {
    const char* why_not = "";
    const char* why_no_survivors = "";
    jint least_interval_bytes = StackPace::finest_bytes;
    bool miscounts = false;        ///< at longer intervals, while objects miss their thread's buffer
    bool at_even_steps = false;    ///< it samples at each multiple of the interval, and not at random
    std::int64_t large_bytes = 0;  ///< the collector treats larger objects apart; 0 if it has no such objects
    const LargeObjects* large_objects = nullptr;  ///< if a weak reference would keep those alive
};

/// Samples allocations with the JVM's sampler, for as long as there is demand. Only one agent can hold it, so the probe
/// gives it up for good as soon as another asks for it.
///
/// The cost is bounded by passing over samples before their stacks are walked, and giving the others that
/// much more weight. While most are passed over, the JVM is asked for fewer.
class AllocationSampler {
public:
    constexpr AllocationSampler(const Agent& agent, const OwnStack& stack) : agent_(agent), stack_(stack) {}

    void open(const SamplerTraits& traits) { traits_ = traits; }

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

    const Agent& agent_;
    const OwnStack& stack_;
    SamplerTraits traits_;
    std::atomic<jint> interval_bytes_ = 0;
    std::atomic<std::int64_t> recent_bytes_ = 0;
    std::atomic<std::int64_t> recent_sizeable_bytes_ = 0;
    std::atomic<bool> sampling_ = false;
    bool refusal_told_ = false;
    std::int64_t swept_at_ = 0;
    std::uint64_t swept_after_ = 0;
    std::atomic<std::int64_t> skipped_ = 0;
    /// Big buffers can make up nearly all bytes. Under one budget they would leave no stacks for a leak beside them.
    StackPace small_pace_;
    StackPace big_pace_;
};

}  // namespace gctap::jvmti
