// Allocation contexts, in the shape of OpenJ9's lines and as JSON.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <gctap/reports.hpp>

namespace allocctx {

using namespace gctap;

/// Regions by state, in the order of first appearance.
class States {
public:
    States& add(const Context& context) {
        for (const RegionCount& count : context.states()) {
            const auto same = [&](const auto& known) { return known.first == count.state(); };
            auto found = std::find_if(counts_.begin(), counts_.end(), same);
            if (found == counts_.end()) found = counts_.emplace(found, count.state(), 0);
            found->second += count.regions();
        }
        return *this;
    }

    std::string text() const {
        std::string text;
        for (const auto& [state, regions] : counts_) text += fmt::format(" {} {}", printable(state), regions);
        return text.empty() ? "" : " (" + text.substr(1) + ")";
    }

    std::optional<Json> json() const {
        Json json;
        for (const auto& [state, regions] : counts_) json.add(state, regions);
        return counts_.empty() ? std::nullopt : std::optional(json);
    }

private:
    std::vector<std::pair<std::string_view, std::int64_t>> counts_;
};

inline std::string labelled(const char* label, std::optional<std::int64_t> number, int width) {
    return number ? fmt::format(" {} {:{}}", label, *number, width) : "";
}

/// A line for each context, then their sum. The report at exit reads GCEND, as the shape has no third word.
inline std::string context_lines(const AllocContexts& event) {
    const char* moment = event.at() == Moment::start ? "GCSTART" : "GCEND";
    std::string text;
    States states;
    std::optional<std::int64_t> regions;
    std::string_view shared_name = event.contexts().empty() ? "all" : event.contexts()[0].name();
    int index = 0;
    for (const Context& context : event.contexts()) {
        text += fmt::format("AC {:3} {} {}", ++index, moment, printable(context.name()));
        text += labelled("regionCount", context.regions(), 5) + States().add(context).text();
        text += labelled("mutatorCount", context.mutators(), 3) + labelled("numaNode", context.node(), 1);
        const auto local = context.local();
        const auto foreign = context.foreign();
        if (local && foreign) text += fmt::format(" ({} local, {} foreign)", *local, *foreign);
        if (!context.regions()) text += labelled("usedBytes", context.used_bytes(), 1);
        text += '\n';

        states.add(context);
        if (const auto more = context.regions()) regions = regions.value_or(0) + *more;
        if (context.name() != shared_name) shared_name = "all";
    }
    text += fmt::format("AC sum {} {}", moment, printable(shared_name));
    text += labelled("regionCount", regions, 5) + states.text();
    return text + (regions ? fmt::format(" (total {})\n", *regions) : "\n");
}

inline Json context_json(Json json, const Context& context) {
    json.add("name", context.name()).add("regions", context.regions()).add("states", States().add(context).json());
    json.add("mutators", context.mutators()).add("node", context.node()).add("local", context.local());
    return json.add("foreign", context.foreign()).add("used_bytes", context.used_bytes());
}

}  // namespace allocctx
