#pragma once

#include <unordered_map>

#include "runtimes/shared/stack_adapter.h"

namespace gctap {

/// Turns a probe's samples of malloc into native_sites events, and its records of threads into thread_sites.
class NativeSiteTable {
public:
    /// `describe` turns the frames as the probe sent them into those that plugins see.
    NativeSiteTable(const Adapter::Context& context, std::function<void(Frames&)> describe)
        : sink_(context.sink), demand_(context.demand), process_(context.pid), describe_(std::move(describe)) {}

    static bool takes(std::uint32_t type) { return type == PROBE_RECORD_MALLOC || type == PROBE_RECORD_THREAD; }

    /// Returns false if the record is malformed.
    bool add(std::uint32_t type, std::string_view bytes);

    /// Publishes what has changed, if that is due.
    void settle(Ns now);
    void finish(Ns now);

private:
    using Site = std::shared_ptr<const Frames>;

    struct Sample {
        Site site;
        std::int64_t size;
        std::int64_t weight;
    };
    struct Samples {
        std::unordered_map<std::uint64_t, Sample> by_id;
        bool changed = false;
    };

    Site site_of(std::string_view bytes);
    template <Event E>
    void publish(E event, Samples& samples);

    Sink& sink_;
    const Demand& demand_;
    Process process_;
    std::function<void(Frames&)> describe_;
    std::map<std::string, Site, std::less<>> sites_;  ///< by the bytes that the probe sends
    Samples blocks_;
    Samples threads_;
    Ns published_at_{};
};

}  // namespace gctap
