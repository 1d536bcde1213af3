#include <gctap/plugin.hpp>

#include "analysis/merged_sites.hpp"

namespace collapsed {

using namespace analysis;

/// A semicolon would begin another frame, and a number after a space at the end of a stack would be read as a count.
static std::string frame_name(std::string_view name) {
    std::string text;
    for (const char c : printable(name)) text += c == ';' ? "\\x3b" : std::string(1, c);
    const std::size_t before_number = text.find_last_not_of("0123456789.");
    if (before_number != std::string::npos && text[before_number] == ' ') text.replace(before_number, 1, "\\x20");
    return text.empty() ? "(unnamed)" : text;
}

class Collapsed {
public:
    static constexpr auto instances = GCTAP_PER_OUTPUT;
    static constexpr auto extension = "folded";
    static constexpr auto output_kind = GCTAP_OUTPUT_FILE;
    static constexpr auto profile =
        Option{"profile", unset<std::string>, "What to count; else allocated, or triggers where there are no samples"}
            .one_of("allocated|live|large|triggers|native");
    static constexpr Option lines{"lines", false, "Give each frame its file and line"};

    explicit Collapsed(Host& host) : host_(host), lines_(host.get(lines)) {
        for (const Profile each : all_profiles) {
            if (host.get(profile) == profile_name(each)) profile_ = each;
        }
        if (profile_ == Profile::native) {
            host.want(Detail::native);
        } else {
            host.ignore<NativeSites>();
        }
        if (profile_ >= Profile::triggers) {
            host.ignore<AllocationSample>();
        } else {
            host.want(Detail::sampling);
        }
        if (profile_ != Profile::live) host.ignore<Survivors>();
        if (profile_.value_or(Profile::triggers) == Profile::triggers) host.want(Detail::stacks);
    }

    void on(const ProcessStart& event) { sites_.add(event); }
    void on(const Unavailable& event) { sites_.add(event); }
    void on(const AllocationSample& event) { sites_.add(event); }
    void on(const Survivors& event) { sites_.add(event); }
    void on(const NativeSites& event) { sites_.add(event); }
    void on(const CycleEnd& event) { sites_.add(event); }
    void on(const Lost& event) { sites_.add(event); }
    void on(const ProcessEnd& event) { sites_.add(event); }

    void on(const OutputClose& close) {
        const std::optional<Sites>& sites = sites_.ended();
        if (!close.last() || !sites) return;
        const Profile chosen = profile_.value_or(sites->main_profile());
        if (const auto caveat = sites_.caveat(chosen)) host_.log(*caveat);
        std::map<std::string, std::int64_t> amounts;
        (*sites)[chosen].for_each_of_total([&](const Site& site) { amounts[folded(site)] += site.amount; });
        std::string text;
        for (const auto& [stack, amount] : amounts) text.append(stack).append(" " + std::to_string(amount) + '\n');
        host_.output().write(text);
    }

private:
    /// From the outermost frame to the innermost, and then the class.
    std::string folded(const Site& site) const {
        std::string text;
        for (auto frame = site.stack.rbegin(); frame != site.stack.rend(); ++frame) {
            text += frame_name(lines_ ? frame_text(*frame) : frame->function) + ';';
        }
        if (!site.object_class.empty()) return text + frame_name(site.object_class);
        text.pop_back();
        return text;
    }

    Host host_;
    bool lines_;
    std::optional<Profile> profile_;
    MergedSites sites_;
};

}  // namespace collapsed

GCTAP_PLUGIN(collapsed::Collapsed, "collapsed", PLUGIN_VERSION, "Folded stacks, for flame-graph tools",
             collapsed::Collapsed::profile, collapsed::Collapsed::lines)
