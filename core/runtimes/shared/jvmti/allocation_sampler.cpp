#include "allocation_sampler.h"

#include <gctap/events.hpp>
#include <utility>

#include "wrap.h"

namespace gctap::jvmti {
namespace {

/// Smaller objects hardly ever miss their thread's buffer. A program that makes few others needs no short interval.
constexpr std::int64_t sizeable_bytes = 2 << 10;
constexpr std::int64_t bytes_per_sizeable_byte = 30;
constexpr jint default_interval_bytes = 512 << 10;
constexpr jint most_interval_bytes = 1 << 20;
/// The stacks of objects of this size and more have a budget of their own.
constexpr std::int64_t big_bytes = 32 << 10;
constexpr std::int64_t least_sweep_period_ns = 250'000'000;

constexpr const char* held_by_another =
    "another agent holds the JVM's allocation sampler; stop that agent's allocation profiling";

// Apart from the rest of the probe's state, so that it takes no room in the file.
constinit TrackedObjects tracked;
/// A thread draws its next sample as it takes one, so the interval that counts is the one that was set then. These are
/// found by the thread's JNIEnv; threads that share an entry misjudge one sample when the interval changes.
constexpr unsigned thread_bits = 10;
constinit std::atomic<jint> drawn_intervals[1U << thread_bits];

jvmtiCapabilities sampler_capability() {
    jvmtiCapabilities capabilities{};
    capabilities.can_generate_sampled_object_alloc_events = 1;
    return capabilities;
}

bool has_sampler(const jvmtiCapabilities& capabilities) {
    return capabilities.can_generate_sampled_object_alloc_events != 0;
}

// All agents call JVMTI through one table of functions.
constinit Wrap<jvmtiError(jvmtiEnv*, const jvmtiCapabilities*)> add_capabilities;
constinit Wrap<jvmtiError(jvmtiEnv*, jvmtiCapabilities*)> get_potential_capabilities;
std::atomic<jvmtiEnv*> ours = nullptr;
std::atomic<bool> wanted_by_another = false;

bool holds_sampler() {
    jvmtiCapabilities held{};
    return ours.load()->GetCapabilities(&held) == JVMTI_ERROR_NONE && has_sampler(held);
}

void give_sampler_back() {
    if (!holds_sampler()) return;
    jvmtiEnv* jvmti = ours;
    jvmti->SetEventNotificationMode(JVMTI_DISABLE, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, nullptr);
    jvmti->SetHeapSamplingInterval(default_interval_bytes);
    const jvmtiCapabilities capability = sampler_capability();
    jvmti->RelinquishCapabilities(&capability);
}

jvmtiError JNICALL on_add_capabilities(jvmtiEnv* agent, const jvmtiCapabilities* wanted) {
    if (agent == ours || wanted == nullptr || !has_sampler(*wanted)) return add_capabilities(agent, wanted);
    wanted_by_another = true;
    give_sampler_back();
    const jvmtiError result = add_capabilities(agent, wanted);
    if (result == JVMTI_ERROR_NONE || !holds_sampler()) return result;
    // The probe's thread has taken it in this very moment.
    give_sampler_back();
    return add_capabilities(agent, wanted);
}

jvmtiError JNICALL on_get_potential_capabilities(jvmtiEnv* agent, jvmtiCapabilities* possible) {
    const bool would_yield = holds_sampler();
    const jvmtiError result = get_potential_capabilities(agent, possible);
    if (result == JVMTI_ERROR_NONE && would_yield) possible->can_generate_sampled_object_alloc_events = 1;
    return result;
}

/// 1 - exp(-intervals): the chance that a sample falls in an object of that size. The probe does not link libm.
double chance_of_sample(double intervals) {
    if (intervals > 20) return 1;
    double term = 1;
    double rest = 0;
    for (int power = 1; term > rest * 1e-9; ++power) rest += term *= intervals / power;
    return rest / (1 + rest);
}

}  // namespace

const char* AllocationSampler::why_not() const {
    if (*traits_.why_not != '\0') return traits_.why_not;
    jvmtiCapabilities possible = sampler_capability();
    if (jvmtiEnv* jvmti = agent_.jvmti) jvmti->GetPotentialCapabilities(&possible);
    return has_sampler(possible) && !wanted_by_another ? "" : held_by_another;
}

const char* AllocationSampler::why_no_survivors() const {
    return *traits_.why_no_survivors != '\0' ? traits_.why_no_survivors : why_not();
}

bool AllocationSampler::start() {
    jvmtiEnv* jvmti = ours = agent_.jvmti.load();
    const jvmtiCapabilities capability = sampler_capability();
    if (jvmti == nullptr || !add_capabilities.entry(jvmti->functions->AddCapabilities, on_add_capabilities) ||
        !get_potential_capabilities.entry(jvmti->functions->GetPotentialCapabilities, on_get_potential_capabilities) ||
        *why_not() != '\0' || jvmti->AddCapabilities(&capability) != JVMTI_ERROR_NONE) {
        return false;
    }
    tracked.start();
    const std::int64_t now = gctap_now();
    small_pace_.start(now);
    big_pace_.start(now + 1);
    skipped_ = recent_bytes_ = recent_sizeable_bytes_ = 0;
    for (std::atomic<jint>& interval : drawn_intervals) interval = 0;
    interval_bytes_ = traits_.least_interval_bytes;
    jvmti->SetHeapSamplingInterval(interval_bytes_);
    jvmti->SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, nullptr);
    return true;
}

void AllocationSampler::stop(JNIEnv* jni) {
    refusal_told_ = false;
    if (!sampling_.exchange(false)) return;
    give_sampler_back();
    tracked.stop(jni);
}

void AllocationSampler::follow(const Link::Use& link, JNIEnv* jni) {
    if (!link.wants_detail(GCTAP_DETAIL_SAMPLING) ||
        !(link.wants(GCTAP_HOOK_ALLOCATION_SAMPLE) || link.wants(GCTAP_HOOK_SURVIVORS))) {
        return stop(jni);
    }
    if (refusal_told_) return;
    if (sampling_ ? wanted_by_another.load() : !start()) {
        stop(jni);
        refusal_told_ = true;
        for (const char* name : {"allocation_sample", "survivors", "sampling"})
            link.withdraw(name, *why_not() != '\0' ? why_not() : held_by_another);
        return;
    }
    if (!sampling_.exchange(true)) return;
    small_pace_.adjust(gctap_now());
    big_pace_.adjust(gctap_now());
    choose_interval();
    const std::uint64_t cycles = link.shared(cycles_ended);
    if (cycles != swept_after_ && gctap_now() - swept_at_ >= least_sweep_period_ns) {
        swept_after_ = cycles;
        send_survivors(link, jni);
    }
}

void AllocationSampler::send_survivors(const Link::Use& link, JNIEnv* jni) {
    if (!sampling_ || !link.wants(GCTAP_HOOK_SURVIVORS) || *why_no_survivors() != '\0') return;
    swept_at_ = gctap_now();
    tracked.sweep(link, jni);
}

void AllocationSampler::choose_interval() {
    const bool may_miscount = traits_.miscounts && recent_sizeable_bytes_ * bytes_per_sizeable_byte > recent_bytes_;
    recent_bytes_ -= recent_bytes_ / 8;
    recent_sizeable_bytes_ -= recent_sizeable_bytes_ / 8;
    // It stays well under what a stack stands for, so that stacks can become frequent again at once.
    const double least_weight = small_pace_.least_weight();
    jint interval = traits_.least_interval_bytes;
    while (!may_miscount && 2 * interval <= most_interval_bytes && 8.0 * interval <= least_weight) interval *= 2;
    if (interval_bytes_.exchange(interval) != interval) ours.load()->SetHeapSamplingInterval(interval);
}

jint AllocationSampler::interval_of_sample(const JNIEnv* jni) {
    const std::uint64_t entry = reinterpret_cast<std::uintptr_t>(jni) * 0x9e3779b97f4a7c15 >> (64 - thread_bits);
    const jint now = interval_bytes_.load(std::memory_order_relaxed);
    const jint drawn = drawn_intervals[entry].exchange(now, std::memory_order_relaxed);
    return drawn != 0 ? drawn : now;
}

void AllocationSampler::before_pause() const {
    if (sampling_ && traits_.large_objects != nullptr) tracked.before_pause(*traits_.large_objects);
}

void AllocationSampler::after_pause() const {
    if (sampling_ && traits_.large_objects != nullptr) tracked.after_pause(*traits_.large_objects);
}

std::int64_t AllocationSampler::track(JNIEnv* jni, jobject object, const StackHeader& sample, double weight) const {
    if (*traits_.why_no_survivors != '\0') return unread;
    // A local reference points to the object's address.
    const char* region = sample.needs_marking != 0 ? *reinterpret_cast<const char* const volatile*>(object) : nullptr;
    if (sample.needs_marking != 0 && !traits_.large_objects->starts_large_object(region)) return unread;
    return tracked.add(jni, object, region, sample.time, sample.object_bytes, weight);
}

void AllocationSampler::on_sample(const Link::Use& link, JNIEnv* jni, jobject object, jclass type, std::int64_t bytes) {
    if (!link.wants_detail(GCTAP_DETAIL_SAMPLING) || bytes <= 0) return;
    const auto size = static_cast<double>(bytes);
    const double intervals = size / interval_of_sample(jni);
    double weight = size / (traits_.at_even_steps ? std::min(intervals, 1.0) : chance_of_sample(intervals));
    recent_bytes_ += static_cast<std::int64_t>(weight);
    if (bytes >= sizeable_bytes) recent_sizeable_bytes_ += static_cast<std::int64_t>(weight);
    StackPace& pace = bytes >= big_bytes ? big_pace_ : small_pace_;
    if (!pace.keeps(weight) || jni->ExceptionCheck() != 0) return;
    if (!link.has_room_to_spare()) {
        ++skipped_;
        return;
    }
    StackHeader header = header_now(StackReason::sample);
    header.object_bytes = bytes;
    header.weight = static_cast<std::int64_t>(weight);
    header.large = traits_.large_bytes > 0 && bytes > traits_.large_bytes;
    header.needs_marking = traits_.large_objects != nullptr && header.large != 0;
    header.skipped = skipped_.exchange(0);
    JvmtiText signature(ours);
    ours.load()->GetClassSignature(type, signature.place(), nullptr);
    StackText text = stack_.begin(jni, signature.text());
    const int frames = stack_.add_frames(jni, text);
    if (link.wants(GCTAP_HOOK_SURVIVORS)) header.slot = track(jni, object, header, weight);
    text.send(link, header);
    pace.charge(frames, gctap_now() - header.time);
}

}  // namespace gctap::jvmti
