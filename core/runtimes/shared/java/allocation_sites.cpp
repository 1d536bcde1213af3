#include "runtimes/shared/java/allocation_sites.h"

#include <algorithm>
#include <cmath>

#include "system/clock.h"
#include "system/scan.h"

namespace gctap::jvmti {
namespace {

constexpr Ns sample_period = 250ms;
constexpr std::size_t most_samples_per_period = 100;
constexpr std::size_t most_waiting_samples = 1024;
constexpr std::size_t most_listed_sites = 100;
constexpr std::size_t most_collections = 1024;
constexpr std::int64_t least_lone_bytes = 512 << 10;
constexpr std::int64_t most_weight = std::int64_t{1} << 48;

std::int64_t whole(double bytes) { return std::llround(std::min(bytes, 0x1p62)); }

}  // namespace

AllocationSites::Site AllocationSites::intern(const StackRecord& sample) {
    std::string text = class_in_source(sample.subject) + '\0' + sample.frames;
    if (const auto found = sites_.find(text); found != sites_.end()) return found->second;
    if (sites_.size() >= 2 * most_tracked + 2 * most_waiting_samples)
        std::erase_if(sites_, [](const auto& entry) { return entry.second.use_count() == 1; });
    const auto site = std::make_shared<const std::string>(std::move(text));
    return sites_[*site] = site;
}

bool AllocationSites::add_sample(const StackRecord& sample) {
    const StackHeader& header = sample.header;
    if (header.object_bytes <= 0 || header.weight < 0 || header.weight > most_weight ||
        header.slot >= static_cast<std::int64_t>(most_tracked)) {
        return false;
    }
    const Site site = intern(sample);
    Amount& amount = samples_[{site, header.tid, sample.thread, header.large != 0}];
    amount.bytes += static_cast<double>(header.weight);
    amount.objects += static_cast<double>(header.weight) / static_cast<double>(header.object_bytes);
    amount.largest = std::max(amount.largest, header.object_bytes);
    skipped_ += std::clamp<std::int64_t>(header.skipped, 0, 1 << 30);
    if (samples_.size() > most_waiting_samples) thin_samples(most_waiting_samples / 2);
    if (header.slot >= 0) {
        slots_.resize(most_tracked);
        slots_[header.slot] = {site, sample.time(), header.object_bytes, header.needs_marking != 0};
    }
    return true;
}

// Systematic sampling in proportion to size: the total stays exact, and each site's bytes unbiased. The samples of
// one site lie side by side, so a site that many threads share is out by one step at most.
void AllocationSites::thin_samples(std::size_t most) {
    if (samples_.size() <= most) return;
    std::vector<double> sizes;
    double rest = 0;
    for (const auto& [source, amount] : samples_) rest += sizes.emplace_back(amount.bytes);
    std::sort(sizes.begin(), sizes.end(), std::greater());
    std::size_t kept = 0;
    while (kept + 1 < most && sizes[kept] * static_cast<double>(most - kept) >= rest) rest -= sizes[kept++];
    const double step = rest / static_cast<double>(most - kept);
    double ahead = step * std::uniform_real_distribution<double>()(random_);
    for (auto each = samples_.begin(); each != samples_.end();) {
        Amount& amount = each->second;
        if (amount.bytes > 0 && amount.bytes >= step) {
            ++each;
        } else if ((ahead -= amount.bytes) < 0 && amount.bytes > 0) {
            ahead += step;
            amount = {step, amount.objects * step / amount.bytes, amount.largest};
            ++each;
        } else {
            each = samples_.erase(each);
        }
    }
}

void AllocationSites::publish_samples(Ns time) {
    thin_samples(most_samples_per_period);
    for (const auto& [source, amount] : samples_) {
        const Stack stack = frames_of(std::string_view(*source.site).substr(source.site->find('\0') + 1));
        AllocationSample sample(time);
        sample.object_class(*source.site).bytes(whole(amount.bytes)).objects(amount.objects);
        sample.object_bytes(amount.largest).large(source.large).tid(source.tid).thread(source.thread);
        sink_.publish(sample.stack(stack));
    }
    if (skipped_ > 0) sink_.publish(Lost(time).what(Loss::events).count(skipped_).where("allocation samples"));
    samples_.clear();
    skipped_ = 0;
    published_at_ = time;
    std::erase_if(sites_, [](const auto& entry) { return entry.second.use_count() == 1; });
}

bool AllocationSites::add_sweep(Ns time, std::span<const LiveObject> objects) {
    if (objects.size() > most_tracked) return false;
    sweep_time_ = time;
    swept_.clear();
    for (const LiveObject& object : objects) {
        // An object that has just been sampled can be here before its sample is.
        if (object.slot < 0 || object.slot >= std::ssize(slots_)) continue;
        const Tracked& tracked = slots_[object.slot];
        if (tracked.site && tracked.time == Ns(object.time) && object.weight >= 0)
            swept_.emplace_back(tracked).weight = object.weight;
    }
    return true;
}

bool AllocationSites::add_sweep_record(std::string_view bytes) {
    const auto time = eat_struct<std::int64_t>(bytes);
    std::vector<LiveObject> objects;
    while (const auto object = eat_struct<LiveObject>(bytes)) objects.push_back(*object);
    return time && is_plausible(*time) && add_sweep(Ns(*time), objects);
}

void AllocationSites::marks_from_last_cycle(Ns start) {
    if (!collections_.empty()) marking_began_ = std::min(start, collections_.rbegin()->first);
}

void AllocationSites::cycle_ended(Interval span, Scope scope, bool concurrent) {
    const Ns start = concurrent ? marking_began_.value_or(span.from) : span.from;
    Began began = collections_.empty() ? Began{} : collections_.rbegin()->second;
    began.any = std::max(began.any, start);
    if (scope == Scope::global) began.marking = std::max(began.marking, start);
    if (collections_.size() == most_collections) collections_.erase(collections_.begin());
    collections_[span.to] = began;
    ++cycles_ended_;
}

void AllocationSites::publish_survivors() {
    const auto later = collections_.upper_bound(*sweep_time_);
    // Before the first collection, nothing is known of what survives.
    if (later == collections_.begin()) return;
    const Began began = std::prev(later)->second;
    std::unordered_map<const std::string*, Amount> by_site;
    double total = 0;
    std::erase_if(swept_, [&](const Tracked& object) {
        return object.time >= (object.needs_marking ? began.marking : began.any);
    });
    std::unordered_map<const std::string*, int> samples;
    for (const Tracked& object : swept_) ++samples[object.site.get()];
    for (const Tracked& object : swept_) {
        // A large object can stand for several. If it is its site's only survivor, it is most likely the one buffer
        // that is in use, and so it stands for itself alone.
        const bool alone = object.needs_marking && object.bytes >= least_lone_bytes && samples[object.site.get()] == 1;
        const auto weight = static_cast<double>(alone ? object.bytes : object.weight);
        const auto size = static_cast<double>(object.bytes);
        Amount& amount = by_site[object.site.get()];
        amount.bytes += weight;
        amount.objects += weight / size;
        // This is Horvitz and Thompson's estimate. An object that was sure to be sampled adds no error.
        amount.variance += weight * std::max(weight - size, 0.0);
        total += weight;
    }
    std::vector<std::pair<const std::string*, Amount>> largest(by_site.begin(), by_site.end());
    std::sort(largest.begin(), largest.end(), [](const auto& a, const auto& b) {
        return std::tie(b.second.bytes, *a.first) < std::tie(a.second.bytes, *b.first);
    });
    largest.resize(std::min(largest.size(), most_listed_sites));
    std::vector<Stack> stacks;
    stacks.reserve(largest.size());
    std::vector<AllocationSite> sites;
    for (const auto& [site, amount] : largest) {
        stacks.push_back(frames_of(std::string_view(*site).substr(site->find('\0') + 1)));
        sites.emplace_back()
            .object_class(*site)
            .bytes(whole(amount.bytes))
            .objects(amount.objects)
            .stack(stacks.back())
            .error_bytes(whole(std::sqrt(amount.variance)));
    }
    sink_.publish(Survivors(*sweep_time_).sites(sites).bytes(whole(total)));
}

void AllocationSites::publish_until(Ns time, bool at_exit) {
    if ((at_exit || time - published_at_ >= sample_period) && !samples_.empty()) publish_samples(time);
    if (!sweep_time_ || (*sweep_time_ > time && !at_exit)) return;
    publish_survivors();
    sweep_time_.reset();
    swept_.clear();
}

}  // namespace gctap::jvmti
