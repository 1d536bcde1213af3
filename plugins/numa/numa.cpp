#include <fmt/core.h>

#include <gctap/plugin.hpp>
#include <gctap/reports.hpp>

namespace numa {

using namespace gctap;

std::string counted(std::optional<std::int64_t> count, const char* what) {
    return count ? fmt::format(" {} {}", *count, what) : "";
}

/// " (64 committed, 40 free)", from what counted() gives.
std::string bracketed(const std::string& first, const std::string& second = "") {
    const std::string inside = first + (first.empty() || second.empty() ? "" : ",") + second;
    return inside.empty() ? "" : " (" + inside.substr(1) + ")";
}

class Numa {
public:
    static constexpr Option residency{"residency", false, "Add where threads last ran, and resident bytes per node"};

    explicit Numa(Host& host) : out_(host.output()), residency_(host.get(residency)) {
        if (residency_) host.want(Detail::residency);
    }

    void on(const Unavailable& event) { report_unavailable(out_, name, event); }

    void on(const NumaPlacement& placement) {
        if (out_.json()) {
            for (const Node& node : placement.nodes()) out_.write(record(placement, node));
            return;
        }
        std::string text = heading(name, placement, placement.at());
        if (const auto age = placement.age()) text += "; placement is " + ms(*age) + " ms old";
        text += '\n';
        std::int64_t unknown = 0;
        for (const Node& node : placement.nodes()) {
            text += line(node);
            unknown += node.unknown().value_or(0);
        }
        if (unknown > 0) text += fmt::format("The node of {} regions is unknown; they count under any\n", unknown);
        if (!placement.problem().empty() && placement.problem() != said_problem_) {
            said_problem_ = placement.problem();
            text += "Placement is not known: " + printable(said_problem_) + '\n';
        }
        out_.write(text);
    }

private:
    static constexpr auto name = "numa";

    std::string line(const Node& node) const {
        const auto number = node.node();
        std::string text = "NUMA node " + (number ? std::to_string(*number) : "any") + " has";
        text += counted(node.regions(), "regions");
        text += bracketed(counted(node.committed(), "committed"), counted(node.free(), "free"));
        text += counted(node.threads(), "threads") + bracketed(counted(node.gc_threads(), "GC threads"));
        if (residency_) {
            if (const auto threads = node.last_ran()) text += fmt::format(", {} threads last ran here", *threads);
            if (const auto bytes = node.resident_bytes()) {
                text += ", " + size_text(static_cast<double>(*bytes)) + " resident";
            }
        }
        return text + '\n';
    }

    Json record(const NumaPlacement& placement, const Node& node) const {
        Json json = moment_record(out_, "node", placement).add("node", node.node()).add("regions", node.regions());
        json.add("committed", node.committed()).add("free", node.free()).add("threads", node.threads());
        json.add("gc_threads", node.gc_threads()).add("unknown", node.unknown());
        json.add("placement_age_ms", placement.age());
        if (residency_) json.add("last_ran", node.last_ran()).add("resident_bytes", node.resident_bytes());
        return json.add("problem", placement.problem());
    }

    Output out_;
    bool residency_;
    std::string said_problem_;
};

}  // namespace numa

GCTAP_PLUGIN(numa::Numa, "numa", PLUGIN_VERSION, "Heap regions and threads on each NUMA node", numa::Numa::residency)
