#include "analysis/sites.hpp"

#include <fmt/core.h>

#include <gctap/plugin.hpp>

#include "analysis/naming.hpp"

namespace sites {

using namespace analysis;

class TopSites {
public:
    static constexpr auto top =
        Option{"top", unset<std::int64_t>, "How many sites of each profile to list; else 5 in text and 100 in JSON"}
            .between(1, 1'000'000);
    static constexpr auto depth =
        Option{"depth", unset<std::int64_t>,
               "Sites that share this many of the program's own frames are one; else 5 in text and all in JSON"}
            .between(1, 1000);
    static constexpr Option interval{"interval", 0s, "Also report the totals so far this often; 0 for only at the end"};
    static constexpr Option native{"native", false, "Also sample malloc, and list the blocks that are not freed"};

    explicit TopSites(Host& host)
        : out_(host.output()),
          top_(host.get(top).value_or(out_.json() ? 100 : 5)),
          depth_(out_.json() ? host.get(depth) : host.get(depth).value_or(5)),
          every_(host, host.get(interval)),
          native_(host.get(native)),
          sites_(depth_) {
        native_ ? host.want(Detail::native) : host.ignore<NativeSites>();
        host.want(Detail::sampling);
        host.want(Detail::stacks);
        if (host.get(interval) == 0s) host.ignore<Tick>();
    }

    void on(const ProcessStart& start) {
        began_ = start.time();
        every_.start(start.time());
    }
    void on(const AllocationSample& sample) { sites_.add(sample); }
    void on(const Survivors& survivors) { sites_.add(survivors); }
    void on(const NativeSites& blocks) { sites_.add(blocks); }
    void on(const CycleEnd& cycle) {
        sites_.add(cycle);
        if (cycle.scope() == Scope::global) has_global_cycle_ = true;
        if (cycle.scope() == Scope::local) has_local_cycle_ = true;
    }

    void on(const Unavailable& event) {
        if (out_.json()) out_.write(unavailable_record(out_, event));
        gaps_[std::string(event.name())] = printable(event.reason());
    }

    void on(const Lost& lost) { missed_ += lost.what() != Loss::output ? lost.count() : 0; }

    void on(const Tick& tick) {
        if (every_.due(tick.time())) report(tick, Moment::tick);
    }
    void on(const ProcessEnd& end) { report(end, Moment::exit); }

private:
    bool is_shown(Profile profile) const {
        return profile == Profile::triggers ? sites_.main_profile() == profile : sites_[profile].total() > 0;
    }

    void report(const Event auto& event, Moment at) {
        std::string text;
        for (const Profile profile : all_profiles) {
            if (!is_shown(profile)) continue;
            if (out_.json()) {
                write_records(event, at, profile);
            } else {
                text += profile_text(profile);
            }
        }
        if (out_.json()) return;
        out_.write(fmt::format("sites: {}, over {} until {}\n", process_text(event.process()),
                               seconds_text(event.time() - began_), moment_text(event.process(), event.time())) +
                   text + notes_text());
    }

    void write_records(const Event auto& event, Moment at, Profile profile) const {
        const char* unit = profile == Profile::triggers ? "collections" : "bytes";
        const auto record = [&](const char* type) {
            return out_.record(type, event).add("at", name_of(at)).add("profile", profile_name(profile));
        };
        Json whole = record("profile").add(unit, sites_[profile].total()).add("watched_ms", event.time() - began_);
        out_.write(missed_ > 0 ? whole.add("missed", missed_) : whole);
        std::int64_t rank = 0;
        for (const Site& site : sites_[profile].top(top_)) {
            Json json = record("site").add("rank", ++rank).add("class", site.object_class).add(unit, site.amount);
            if (site.variance) json.add("error_bytes", std::llround(std::sqrt(*site.variance)));
            if (site.objects > 0) json.add("objects", std::llround(site.objects));
            out_.write(
                json.add("largest_object_bytes", site.largest_object_bytes).add("stack", stack_json(site.stack)));
        }
    }

    std::string profile_text(Profile profile) const {
        const SiteTable& table = sites_[profile];
        const auto amount = [&](std::int64_t value) {
            return profile == Profile::triggers ? std::to_string(value) : size_text(static_cast<double>(value));
        };
        const auto row = [&](std::int64_t value, const std::string& what) {
            const double share = 100 * static_cast<double>(value) / static_cast<double>(table.total());
            return fmt::format("    {:>9} {:5.1f}%  {}\n", amount(value), share, what);
        };
        constexpr std::array headings{"Allocated: about {}", "Survived a collection, and not yet found dead: about {}",
                                      "Allocated as large objects: about {}",
                                      "Code that was running when a collection began, which need not be the code that "
                                      "allocates most: {} in all",
                                      "Native memory, allocated while it was sampled and not freed: about {}"};
        std::string text =
            "  " + fmt::format(fmt::runtime(headings[static_cast<std::size_t>(profile)]), amount(table.total())) + '\n';
        std::int64_t rest = table.total();
        for (const Site& site : table.top(top_)) {
            rest -= site.amount;
            text += row(site.amount, objects_text(site, profile));
            text += stack_text(site.stack, std::string(24, ' '), depth_.value_or(SIZE_MAX));
        }
        return rest > 0 ? text + row(rest, "(other sites)") : text;
    }

    static std::string objects_text(const Site& site, Profile profile) {
        if (profile == Profile::triggers) return site.amount == 1 ? "collection" : "collections";
        const long long count = std::llround(site.objects);
        const std::string objects = count > 0 ? fmt::format("{} object{}", count, count == 1 ? "" : "s") : "";
        std::string text = joined(printable(site.object_class), ", ", objects);
        if (profile == Profile::large && site.largest_object_bytes) {
            text += " of up to " + size_text(static_cast<double>(*site.largest_object_bytes));
        }
        const double error = std::sqrt(site.variance.value_or(0));
        if (error > static_cast<double>(site.amount) / 4)
            text = joined(text, " ", fmt::format("(few samples: give or take {})", size_text(error)));
        return text;
    }

    std::optional<std::string> gap(std::initializer_list<const char*> names) const {
        for (const char* name : names) {
            if (gaps_.contains(name)) return gaps_.at(name);
        }
        return std::nullopt;
    }

    std::string notes_text() const {
        std::string text;
        if (const auto reason = gap({AllocationSample::hook_name, name_of(Detail::sampling)})) {
            text += "  " + joined("Allocations cannot be sampled", ": ", *reason) + '\n';
            const auto no_stacks = gap({name_of(Detail::stacks)});
            if (no_stacks) text += "  " + joined("Stacks are unavailable", ": ", *no_stacks) + '\n';
        } else if (sites_[Profile::allocated].empty()) {
            text += "  It allocated too little for a sample\n";
        } else if (!sites_.survivors_at()) {
            const auto no_survivors = gap({Survivors::hook_name});
            text +=
                "  " + joined("What stays alive is unknown", ": ", no_survivors.value_or("no collection showed it"));
            text += '\n';
        } else if (has_local_cycle_ && !has_global_cycle_ && !sites_[Profile::live].empty()) {
            text += "  Any of what survived may be garbage, as no collection was of the whole heap\n";
        }
        if (native_ && sites_[Profile::native].empty()) {
            const auto reason = gap({NativeSites::hook_name, name_of(Detail::native)});
            text += reason ? "  " + joined("Native memory cannot be sampled", ": ", *reason) + '\n'
                           : "  It kept too little native memory for a sample\n";
        }
        if (missed_ > 0) text += fmt::format("  The figures may be too low: {} events were missed\n", missed_);
        return text;
    }

    Output out_;
    std::size_t top_;
    std::optional<std::size_t> depth_;
    Every every_;
    bool native_;
    Sites sites_;
    Ns began_{};
    bool has_local_cycle_ = false;
    bool has_global_cycle_ = false;
    std::map<std::string, std::string> gaps_;  // the reason for each hook or detail that is unavailable
    std::int64_t missed_ = 0;
};

}  // namespace sites

using sites::TopSites;
GCTAP_PLUGIN(TopSites, "sites", PLUGIN_VERSION, "The lines of code that allocate most, and whose objects stay alive",
             TopSites::top, TopSites::depth, TopSites::interval, TopSites::native)
