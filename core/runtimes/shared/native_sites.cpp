#include "runtimes/shared/native_sites.h"

#include <algorithm>
#include <cmath>

#include "system/clock.h"

namespace gctap {
namespace {

constexpr std::size_t most_samples = 1 << 17;
/// Past this many stacks, the samples of a new one are counted without it.
constexpr std::size_t most_sites = 4096;
constexpr std::size_t most_listed = 100;
constexpr std::int64_t most_bytes = std::int64_t{1} << 44;

}  // namespace

NativeSiteTable::Site NativeSiteTable::site_of(std::string_view bytes) {
    if (const auto known = sites_.find(bytes); known != sites_.end()) return known->second;
    if (sites_.size() > most_sites) bytes = {};
    auto frames = parse_frames(bytes);
    if (!frames) return nullptr;
    describe_(*frames);
    return sites_.emplace(bytes, std::make_shared<const Frames>(std::move(*frames))).first->second;
}

bool NativeSiteTable::add(std::uint32_t type, std::string_view bytes) {
    const auto record = eat_struct<probe_native_record>(bytes);
    if (!record || std::min(record->size, record->weight) < 0 || std::max(record->size, record->weight) > most_bytes)
        return false;
    Samples& samples = type == PROBE_RECORD_MALLOC ? blocks_ : threads_;
    samples.changed = true;
    samples.by_id.erase(record->id);
    if (record->size == 0) return true;
    const Site site = site_of(bytes);
    if (site && samples.by_id.size() < most_samples) samples.by_id[record->id] = {site, record->size, record->weight};
    return site != nullptr;
}

template <Event E>
void NativeSiteTable::publish(E event, Samples& samples) {
    if (!std::exchange(samples.changed, false)) return;
    struct Sum {
        double bytes = 0;
        double objects = 0;
        double variance = 0;
    };
    std::map<const Frames*, Sum> by_site;
    double total = 0;
    for (const auto& [id, sample] : samples.by_id) {
        const auto weight = static_cast<double>(sample.weight);
        const auto size = static_cast<double>(sample.size);
        Sum& sum = by_site[sample.site.get()];
        sum = {sum.bytes + weight, sum.objects + weight / size, sum.variance + weight * std::max(weight - size, 0.0)};
        total += weight;
    }
    std::vector<std::pair<const Frames*, Sum>> ranked(by_site.begin(), by_site.end());
    std::ranges::sort(ranked, std::greater(), [](const auto& site) { return site.second.bytes; });
    ranked.resize(std::min(ranked.size(), most_listed));
    std::vector<std::vector<StackFrame>> stacks;
    std::vector<AllocationSite> sites;
    for (const auto& [frames, sum] : ranked) {
        AllocationSite& site = sites.emplace_back().objects(sum.objects).stack(stacks.emplace_back(listed(*frames)));
        if constexpr (std::same_as<E, NativeSites>)
            site.bytes(std::llround(sum.bytes)).error_bytes(std::llround(std::sqrt(sum.variance)));
    }
    if constexpr (std::same_as<E, NativeSites>) event.bytes(std::llround(total));
    sink_.publish(event.sites(sites));
}

void NativeSiteTable::settle(Ns now) {
    if (now - published_at_ < 1s) return;
    // The probe does not see a thread end, and has stopped following blocks that nobody wants.
    const auto has_ended = [&](const auto& thread) {
        return access(process_.path("task/" + std::to_string(thread.first)).c_str(), F_OK) != 0;
    };
    const bool is_due = threads_.changed || now / 10s != published_at_ / 10s;
    if (is_due && !threads_.by_id.empty() && !process_.is_ending(process_.pid()))
        threads_.changed = std::erase_if(threads_.by_id, has_ended) > 0 || threads_.changed;
    if (!demand_.wants(Detail::native)) blocks_ = {};
    finish(now);
}

void NativeSiteTable::finish(Ns now) {
    published_at_ = now;
    publish(NativeSites(now), blocks_);
    publish(ThreadSites(now), threads_);
    std::erase_if(sites_, [](const auto& entry) { return entry.second.use_count() == 1; });
}

}  // namespace gctap
