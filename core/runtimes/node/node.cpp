#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "runtimes/node/descriptor.h"
#include "runtimes/node/records.h"
#include "runtimes/node/sampled_heap.h"
#include "system/clock.h"

namespace gctap::node {
namespace {

/// Samples are summed by site, and published this often at most.
constexpr Ns publishing_period = 250ms;
constexpr std::size_t most_listed_survivors = 200;
constexpr std::size_t most_isolates = 4096;
/// Past this many stacks, the samples of a new one are counted without it.
constexpr std::size_t most_sites = 20'000;
constexpr std::int64_t most_samples = std::int64_t{1} << 40;

std::int64_t whole(double bytes) { return static_cast<std::int64_t>(std::min(bytes, 1e17)); }

class NodeAdapter : public StackAdapter {
public:
    explicit NodeAdapter(const Context& context) : StackAdapter(context.sink), ring_(context.ring) {}

    bool on_record(std::uint32_t type, std::string_view bytes) override {
        if (type == NODE_RECORD_SAMPLE) return take_sample(bytes);
        return type == NODE_RECORD_CENSUS ? take_census(bytes) : StackAdapter::on_record(type, bytes);
    }

    std::string_view name_of_record(std::uint32_t type) const override {
        if (type == NODE_RECORD_SAMPLE) return "sample";
        return type == NODE_RECORD_CENSUS ? "census" : StackAdapter::name_of_record(type);
    }

    Ns settle(Ns now) override {
        if (has_news_ && now - published_at_ >= publishing_period) publish(now);
        return now;
    }

    // V8 asks for each page of its heaps at a random address, far below where the kernel puts other mappings.
    void describe_memory(MemoryLayout& layout, std::span<const Area> areas,
                         const AddressSpace& /*space*/) const override {
        constexpr std::uint64_t page_bytes = 256 << 10;
        constexpr std::uint64_t end_of_random_addresses = std::uint64_t{1} << 46;
        for (const Area& area : areas) {
            if (area.is_anonymous() && area.writable && !area.executable && area.from % page_bytes == 0 &&
                area.from < end_of_random_addresses) {
                layout.ranges.push_back({area, MemoryPart::heap});
            }
        }
        const auto used = static_cast<std::int64_t>(ring_.shared(NODE_HEAPS_USED) % (std::uint64_t{1} << 50));
        if (layout.heap_used_bytes && used > 0) layout.heap_used_bytes = used;
    }

    void finish(Ns now) override {
        for (auto& [id, isolate] : isolates_) isolate.heap.count_unseen();
        if (has_news_ || !isolates_.empty()) publish(now);
        StackAdapter::finish(now);
    }

private:
    struct Isolate {
        SampledHeap heap;
        std::optional<std::int64_t> tid;
    };

    void describe(Frames& frames) override {
        for (Frame& frame : frames) {
            frame.builtin = frame.file.empty() || frame.file.starts_with("node:");
            frame.library = package_in(frame.file, {"/node_modules/"});
            if (frame.function.empty()) frame.function = "(anonymous)";
        }
    }

    Isolate* isolate_of(std::int64_t id) {
        return id >= 0 && (isolates_.contains(id) || isolates_.size() < most_isolates) ? &isolates_[id] : nullptr;
    }

    /// Null if the bytes are no stack.
    Site site_of(std::string_view bytes) {
        if (const auto known = sites_.find(bytes); known != sites_.end()) return known->second;
        if (sites_.size() > most_sites) bytes = {};
        auto frames = parse_frames(bytes);
        if (!frames) return nullptr;
        std::reverse(frames->begin(), frames->end());
        describe(*frames);
        for (Frame& frame : *frames) frame.function_line = true;
        return sites_.emplace(bytes, std::make_shared<const Frames>(std::move(*frames))).first->second;
    }

    bool take_sample(std::string_view bytes) {
        const auto sample = eat_struct<node_sample_record>(bytes);
        if (!sample || sample->id > most_samples || sample->size <= 0 || sample->size > most_samples) return false;
        Isolate* isolate = isolate_of(sample->isolate);
        const Site site = site_of(bytes);
        if (isolate != nullptr && site) isolate->heap.add(sample->id, sample->size, site);
        return isolate != nullptr && site;
    }

    bool take_census(std::string_view bytes) {
        const auto census = eat_struct<node_census_record>(bytes);
        std::vector<std::int64_t> held;
        while (const auto id = eat_struct<std::int64_t>(bytes)) held.push_back(*id);
        std::sort(held.begin(), held.end());
        Isolate* isolate = census ? isolate_of(census->isolate) : nullptr;
        if (isolate == nullptr || (!held.empty() && held.back() > most_samples)) return false;
        isolate->tid = census->tid;
        if (census->moment != NODE_STOPPED) isolate->heap.take_census(held, census->moment, census->allocated);
        has_news_ = has_news_ || census->moment != NODE_STOPPED;
        if (census->moment >= NODE_AT_WORKER_EXIT) {
            isolate->heap.count_unseen();
            publish_allocated(monotonic_now(), census->isolate, *isolate);
            isolates_.erase(census->isolate);
        }
        return true;
    }

    void publish(Ns now) {
        has_news_ = false;
        published_at_ = now;
        for (auto& [id, isolate] : isolates_) publish_allocated(now, id, isolate);
        if (!isolates_.empty()) publish_survivors(now);
        std::erase_if(sites_, [](const auto& entry) { return entry.second.use_count() == 1; });
    }

    void publish_allocated(Ns now, std::int64_t id, Isolate& isolate) {
        const std::string thread = id == 0 ? "main" : fmt::format("worker {}", id);
        for (const auto& [key, estimate] : isolate.heap.take_allocated()) {
            const std::vector<StackFrame> stack = listed(*key.first);
            AllocationSample sample(now);
            sample.bytes(whole(estimate.bytes)).objects(estimate.objects).object_bytes(estimate.largest);
            sink_.publish(sample.large(key.second).tid(isolate.tid).thread(thread).stack(stack));
        }
    }

    void publish_survivors(Ns now) {
        std::map<Site, Estimate> by_site;
        for (const auto& [id, isolate] : isolates_) isolate.heap.add_survivors_to(by_site);
        std::vector<std::pair<Site, Estimate>> ranked(by_site.begin(), by_site.end());
        std::sort(ranked.begin(), ranked.end(), [](auto& a, auto& b) { return a.second.bytes > b.second.bytes; });
        double total = 0;
        std::vector<std::vector<StackFrame>> stacks;
        std::vector<AllocationSite> sites;
        for (const auto& [site, estimate] : ranked) {
            total += estimate.bytes;
            if (sites.size() == most_listed_survivors) continue;
            sites.emplace_back()
                .bytes(whole(estimate.bytes))
                .objects(estimate.objects)
                .stack(stacks.emplace_back(listed(*site)))
                .error_bytes(whole(std::sqrt(estimate.variance)));
        }
        sink_.publish(Survivors(now).sites(sites).bytes(whole(total)));
    }

    const RingReader& ring_;
    std::map<std::int64_t, Isolate> isolates_;
    std::map<std::string, Site, std::less<>> sites_;  ///< by the bytes that the probe sends
    bool has_news_ = false;
    Ns published_at_{};
};

}  // namespace

std::unique_ptr<Adapter> adapt(const Adapter::Context& context) { return std::make_unique<NodeAdapter>(context); }

}  // namespace gctap::node
