// A process's offsets from UTC over time. Its description has only today's, which is wrong for what happened before
// the clocks last changed.
#pragma once

#include "naming.hpp"

namespace analysis {

class Zones {
public:
    explicit Zones(const ProcessStart& start) : first_(start.utc_offset_s()), last_event_(start.time()) {}

    /// A new offset is taken to have begun with the event before.
    void add(const Event auto& event) {
        const auto offset = event.process().utc_offset_s();
        if (offset && offset != offset_at(Ns::max())) {
            if (changes_.size() == most_changes) changes_.pop_back();
            changes_.push_back({last_event_, *offset});
        }
        last_event_ = event.time();
    }

    std::optional<std::int64_t> offset_at(Ns time) const {
        std::optional<std::int64_t> offset = first_;
        for (const Change& change : changes_) {
            if (change.time <= time) offset = change.utc_offset_s;
        }
        return offset;
    }

    /// The process as it was described at the start.
    ProcessStart at_first(ProcessStart process) const { return process.utc_offset_s(first_); }

    std::string moment_text(ProcessStart process, Ns time) const {
        return analysis::moment_text(process.utc_offset_s(offset_at(time)), time);
    }

    std::vector<Json> changes_json() const {
        std::vector<Json> list;
        list.reserve(changes_.size());
        for (const Change& each : changes_)
            list.push_back(Json().add("t_ms", each.time).add("utc_offset_s", each.utc_offset_s));
        return list;
    }

private:
    static constexpr std::size_t most_changes = 64;

    struct Change {
        Ns time;
        std::int64_t utc_offset_s;
    };

    std::optional<std::int64_t> first_;
    std::vector<Change> changes_;
    Ns last_event_;
};

}  // namespace analysis
