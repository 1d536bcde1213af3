#pragma once

#include <jni.h>

#include "chance.h"
#include "link.h"
#include "records.h"

namespace gctap::hotspot {

/// Weak references to a bounded number of sampled objects. Their weights add up to an unbiased estimate of the bytes
/// that the collector has not yet found dead, however many those are.
///
/// Some objects are *held* by a weak reference until the whole heap is next marked: G1 no longer reclaims a humongous
/// one in a young pause, nor generational ZGC any in a minor cycle. So the bytes of such objects are bounded too.
class TrackedObjects {
public:
    void start(std::int64_t most_held_bytes);
    void stop(JNIEnv* jni);

    /// Returns the object's slot, or `unread` if it is not tracked. `time` identifies the sample.
    std::int64_t add(JNIEnv* jni, jobject object, std::int64_t time, std::int64_t bytes, double weight, bool held);

    /// Forgets the dead, and sends the rest. The last marking of the whole heap began at `marked`.
    void sweep(const Link::Use& link, JNIEnv* jni, std::int64_t marked);

private:
    struct Entry {
        jweak object;
        std::int64_t time;
        std::int64_t bytes;
        double weight;
        double rank;  ///< of a held object: a random share of its bytes. The highest goes first.
        bool held;
    };

    bool lock();
    void forget(JNIEnv* jni, Entry& entry);
    void forget_dead(JNIEnv* jni);
    void make_room(JNIEnv* jni);
    void limit_held(JNIEnv* jni);
    double weight_of(const Entry& entry) const;
    double held_scale() const;

    Entry entries_[most_tracked]{};
    std::atomic<bool> busy_ = false;
    bool started_ = false;
    Chance chance_;
    std::size_t count_ = 0;
    std::size_t next_ = 0;
    double least_weight_ = 0;
    double rank_limit_ = 0;    ///< held objects of this rank or above have been let go; 0 if none has
    double held_offered_ = 0;  ///< the weight of all samples that could have been held since the last marking
    double held_dead_ = 0;     ///< the weight of those that were held, and have been found dead
    std::int64_t held_bytes_ = 0;
    std::int64_t most_held_bytes_ = 0;
    std::int64_t marked_ = 0;
};

}  // namespace gctap::hotspot
