#pragma once

#include <jni.h>

#include "chance.h"
#include "large_objects.h"
#include "link.h"
#include "records.h"

namespace gctap::jvmti {

/// Follows a bounded number of sampled objects, without keeping any alive. Their weights add up to an unbiased estimate
/// of the bytes that the collector has not yet found dead, however many those are.
///
/// Most are followed by a weak reference. That would keep G1 from reclaiming a humongous object in a young pause, so
/// those are followed by their regions, which only a pause can free.
class TrackedObjects {
public:
    void start();
    void stop(JNIEnv* jni);

    /// Returns the object's slot, or `unread` if it is not tracked. `time` identifies the sample. `region` is the
    /// address of a humongous object, and null for any other.
    std::int64_t add(JNIEnv* jni, jobject object, const char* region, std::int64_t time, std::int64_t bytes,
                     double weight);

    /// These two are for the VM thread.
    void before_pause(const LargeObjects& heap);
    void after_pause(const LargeObjects& heap);

    /// Forgets the dead, and sends the rest.
    void sweep(const Link::Use& link, JNIEnv* jni);

private:
    struct Entry {
        std::int64_t time;  ///< 0 if the entry is free
        double weight;
        jweak object;
        std::atomic<std::int64_t> bytes;
        std::atomic<const char*> region;  ///< null once the object is dead
    };

    bool lock();
    void forget(JNIEnv* jni, Entry& entry);
    void forget_dead(JNIEnv* jni);
    void make_room(JNIEnv* jni);

    Entry entries_[most_tracked]{};
    std::atomic<bool> busy_ = false;
    bool started_ = false;
    Chance chance_;
    std::size_t count_ = 0;
    std::size_t next_ = 0;
    double least_weight_ = 0;
    std::atomic<int> humongous_count_ = 0;
    std::int64_t humongous_before_pause_ = 0;  ///< the heap's bytes in such objects, as is the next
    std::int64_t humongous_when_moved_ = 0;
};

}  // namespace gctap::jvmti
