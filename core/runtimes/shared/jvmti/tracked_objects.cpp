#include "tracked_objects.h"

#include <algorithm>

namespace gctap::jvmti {
namespace {

/// In place of the region of an object that a full collection has moved.
constexpr char somewhere = 0;

}  // namespace

// A debugger can suspend the thread that has the lock, so nobody waits for it without end.
bool TrackedObjects::lock() {
    constexpr int most_tries = 200;
    for (int tries = 0; busy_.exchange(true, std::memory_order_acquire); ++tries) {
        if (tries == most_tries) return false;
        sched_yield();
    }
    return true;
}

void TrackedObjects::start() {
    if (!lock()) return;
    chance_.seed(gctap_now());
    started_ = true;
    busy_ = false;
}

void TrackedObjects::stop(JNIEnv* jni) {
    if (!lock()) return;
    for (Entry& entry : entries_) {
        if (entry.time != 0) forget(jni, entry);
    }
    started_ = false;
    least_weight_ = 0;
    busy_ = false;
}

void TrackedObjects::forget(JNIEnv* jni, Entry& entry) {
    if (entry.object != nullptr) {
        jni->DeleteWeakGlobalRef(entry.object);
    } else {
        --humongous_count_;
    }
    entry.time = 0;
    entry.region = nullptr;
    --count_;
}

void TrackedObjects::forget_dead(JNIEnv* jni) {
    for (Entry& entry : entries_) {
        if (entry.time == 0) continue;
        if (entry.object != nullptr ? jni->IsSameObject(entry.object, nullptr) != 0 : entry.region == nullptr)
            forget(jni, entry);
    }
}

void TrackedObjects::make_room(JNIEnv* jni) {
    forget_dead(jni);
    while (count_ > most_tracked * 3 / 4) {
        double lightest = 0;
        for (const Entry& entry : entries_) {
            if (entry.time != 0 && (lightest == 0 || entry.weight < lightest)) lightest = entry.weight;
        }
        least_weight_ = 1.5 * std::max(least_weight_, lightest);
        for (Entry& entry : entries_) {
            if (entry.time != 0 && !chance_.keeps(entry.weight, least_weight_)) forget(jni, entry);
        }
    }
}

std::int64_t TrackedObjects::add(JNIEnv* jni, jobject object, const char* region, std::int64_t time, std::int64_t bytes,
                                 double weight) {
    if (!lock()) return unread;
    std::int64_t slot = unread;
    if (count_ == most_tracked) make_room(jni);
    const bool kept = started_ && chance_.keeps(weight, least_weight_);
    jweak reference = kept && region == nullptr ? jni->NewWeakGlobalRef(object) : nullptr;
    jni->ExceptionClear();
    if (kept && (reference != nullptr || region != nullptr)) {
        while (entries_[next_].time != 0) next_ = (next_ + 1) % most_tracked;
        Entry& entry = entries_[next_];
        entry.time = time;
        entry.weight = weight;
        entry.object = reference;
        entry.bytes = bytes;
        entry.region = region;
        humongous_count_ += region != nullptr ? 1 : 0;
        ++count_;
        slot = static_cast<std::int64_t>(next_);
    }
    busy_ = false;
    return slot;
}

void TrackedObjects::before_pause(const LargeObjects& heap) { humongous_before_pause_ = heap.large_object_bytes(); }

// From JDK 21, the last full collection before an OutOfMemoryError moves humongous objects. If more have left their
// regions than the pause has freed, they are taken to live on until half of all such bytes have been freed.
void TrackedObjects::after_pause(const LargeObjects& heap) {
    if (humongous_count_ == 0) return;
    const auto has_left = [&](const char* region) {
        return region != nullptr && region != &somewhere && !heap.starts_large_object(region);
    };
    std::int64_t left_bytes = 0;
    for (const Entry& entry : entries_) left_bytes += has_left(entry.region) ? entry.bytes.load() : 0;
    const std::int64_t remaining = heap.large_object_bytes();
    const bool moved = left_bytes > 0 && left_bytes > humongous_before_pause_ - remaining;
    if (moved) humongous_when_moved_ = remaining;
    for (Entry& entry : entries_) {
        const char* region = entry.region;
        if (has_left(region) || (region == &somewhere && remaining < humongous_when_moved_ / 2))
            entry.region.compare_exchange_strong(region, moved ? &somewhere : nullptr);
    }
}

void TrackedObjects::sweep(const Link::Use& link, JNIEnv* jni) {
    if (!lock()) return;
    const std::int64_t now = gctap_now();
    forget_dead(jni);
    if (count_ < most_tracked / 4) least_weight_ /= 2;
    char* room = link.has_room_to_spare() ? link.reserve(sizeof now + count_ * sizeof(LiveObject)) : nullptr;
    if (room != nullptr) {
        std::memcpy(room, &now, sizeof now);
        auto* out = reinterpret_cast<LiveObject*>(room + sizeof now);
        for (const Entry& entry : entries_) {
            if (entry.time != 0) *out++ = {&entry - entries_, entry.time, static_cast<std::int64_t>(entry.weight)};
        }
        gctap_ring_commit(room, sweep_record);
    }
    busy_ = false;
}

}  // namespace gctap::jvmti
