#include "tracked_objects.h"

#include <algorithm>

namespace gctap::hotspot {

// A debugger can suspend the thread that has the lock, so nobody waits for it without end.
bool TrackedObjects::lock() {
    constexpr int most_tries = 200;
    for (int tries = 0; busy_.exchange(true, std::memory_order_acquire); ++tries) {
        if (tries == most_tries) return false;
        sched_yield();
    }
    return true;
}

void TrackedObjects::start(std::int64_t most_held_bytes) {
    if (!lock()) return;
    most_held_bytes_ = most_held_bytes;
    chance_.seed(gctap_now());
    started_ = true;
    busy_ = false;
}

void TrackedObjects::stop(JNIEnv* jni) {
    if (!lock()) return;
    for (Entry& entry : entries_) {
        if (entry.object != nullptr) forget(jni, entry);
    }
    started_ = false;
    least_weight_ = rank_limit_ = held_offered_ = held_dead_ = 0;
    busy_ = false;
}

void TrackedObjects::forget(JNIEnv* jni, Entry& entry) {
    jni->DeleteWeakGlobalRef(entry.object);
    if (entry.held) held_bytes_ -= entry.bytes;
    entry = {};
    --count_;
}

void TrackedObjects::forget_dead(JNIEnv* jni) {
    for (Entry& entry : entries_) {
        if (entry.object == nullptr || jni->IsSameObject(entry.object, nullptr) == 0) continue;
        if (entry.held) held_dead_ += weight_of(entry);
        forget(jni, entry);
    }
}

void TrackedObjects::make_room(JNIEnv* jni) {
    forget_dead(jni);
    while (count_ > most_tracked * 3 / 4) {
        double lightest = 0;
        for (const Entry& entry : entries_) {
            if (entry.object != nullptr && (lightest == 0 || entry.weight < lightest)) lightest = entry.weight;
        }
        least_weight_ = 1.5 * std::max(least_weight_, lightest);
        for (Entry& entry : entries_) {
            if (entry.object != nullptr && !chance_.keeps(entry.weight, least_weight_)) forget(jni, entry);
        }
    }
}

void TrackedObjects::limit_held(JNIEnv* jni) {
    while (held_bytes_ > most_held_bytes_) {
        Entry* highest = std::max_element(std::begin(entries_), std::end(entries_), [](const Entry& a, const Entry& b) {
            return (a.held ? a.rank : -1) < (b.held ? b.rank : -1);
        });
        rank_limit_ = highest->rank;
        forget(jni, *highest);
    }
}

// A held object is still here with the chance that its rank fell below the limit.
double TrackedObjects::weight_of(const Entry& entry) const {
    const bool thinned = entry.held && rank_limit_ > 0;
    return entry.weight * (thinned ? std::max(1.0, static_cast<double>(entry.bytes) / rank_limit_) : 1);
}

// Few large objects can be held, so their weights alone are rough. But the total that they stand for is known.
double TrackedObjects::held_scale() const {
    double sum = held_dead_;
    for (const Entry& entry : entries_) sum += entry.held ? weight_of(entry) : 0;
    return sum > 0 ? held_offered_ / sum : 1;
}

std::int64_t TrackedObjects::add(JNIEnv* jni, jobject object, std::int64_t time, std::int64_t bytes, double weight,
                                 bool held) {
    if (!lock()) return unread;
    std::int64_t slot = unread;
    if (count_ == most_tracked) make_room(jni);
    const double rank = chance_.draw() * static_cast<double>(bytes);
    const bool may_hold = bytes <= most_held_bytes_ && (rank_limit_ == 0 || rank < rank_limit_);
    if (started_ && held && bytes <= most_held_bytes_) held_offered_ += weight;
    if (started_ && (!held || may_hold) && chance_.keeps(weight, least_weight_)) {
        while (entries_[next_].object != nullptr) next_ = (next_ + 1) % most_tracked;
        if (jweak reference = jni->NewWeakGlobalRef(object)) {
            entries_[next_] = {reference, time, bytes, weight, rank, held};
            slot = static_cast<std::int64_t>(next_);
            ++count_;
            held_bytes_ += held ? bytes : 0;
            limit_held(jni);
        } else {
            jni->ExceptionClear();
        }
    }
    busy_ = false;
    return slot;
}

void TrackedObjects::sweep(const Link::Use& link, JNIEnv* jni, std::int64_t marked) {
    if (!lock()) return;
    const std::int64_t now = gctap_now();
    forget_dead(jni);
    if (count_ < most_tracked / 4) least_weight_ /= 2;
    if (marked != marked_) {
        // What a marking has found alive is not alive on our account. The rest start their draw again.
        const double scale = held_scale();
        held_offered_ = held_dead_ = 0;
        for (Entry& entry : entries_) {
            if (!entry.held) continue;
            entry.weight = weight_of(entry) * scale;
            entry.rank = chance_.draw() * static_cast<double>(entry.bytes);
            entry.held = entry.time >= marked;
            held_bytes_ -= entry.held ? 0 : entry.bytes;
            held_offered_ += entry.held ? entry.weight : 0;
        }
        marked_ = marked;
        rank_limit_ = 0;
    }
    char* room = link.has_room_to_spare() ? link.reserve(sizeof now + count_ * sizeof(LiveObject)) : nullptr;
    if (room != nullptr) {
        std::memcpy(room, &now, sizeof now);
        const double scale = held_scale();
        auto* out = reinterpret_cast<LiveObject*>(room + sizeof now);
        for (const Entry& entry : entries_) {
            const double weight = weight_of(entry) * (entry.held ? scale : 1);
            if (entry.object != nullptr) *out++ = {&entry - entries_, entry.time, static_cast<std::int64_t>(weight)};
        }
        gctap_ring_commit(room, sweep_record);
    }
    busy_ = false;
}

}  // namespace gctap::hotspot
