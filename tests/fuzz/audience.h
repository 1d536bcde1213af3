#pragma once

#include <array>
#include <map>

#include "cli/lineup.h"

namespace gctap {

/// A bus with one shipped plugin on it.
struct Audience {
    explicit Audience(const ConfigRequest& request) : lineup(bus, console, request, Installation::find()) {}
    ~Audience() { lineup.finish(false); }

    Console console{Pace::replay};
    Bus bus;
    Lineup lineup;
    int uses = 0;
};

/// One byte chooses the plugin and its format. Loading it takes longer than most inputs, so several share it.
inline Audience& audience_for(unsigned char choice) {
    static const std::array<ConfigRequest, 13> requests{{
        {"", {"summary"}},
        {"", {"doctor"}},
        {"", {"numa"}},
        {"", {"allocctx"}},
        {"", {"mmu"}},
        {"", {"verbose"}},
        {"", {"cardcleaning"}},
        {"", {"report"}},
        {"", {"memory"}},
        {"", {"sizing"}},
        {"", {"sites"}},
        {"", {"budget"}, {"budget.p99_pause=1ms", "budget.min_mmu=50", "budget.max_gcu=5"}},
        {"", {"prometheus"}, {"prometheus.textfile=fuzz.prom"}},
    }};
    static std::map<std::size_t, std::optional<Audience>> audiences;
    std::optional<Audience>& audience = audiences[choice % (2 * requests.size())];
    // Each input numbers its processes anew, and the last plugin remembers ended ones by their numbers.
    const bool can_be_shared = choice / 2 % requests.size() != requests.size() - 1;
    if (!audience || !can_be_shared || ++audience->uses == 500) {
        ConfigRequest request = requests.at(choice / 2 % requests.size());
        request.format = choice % 2 == 0 ? "text" : "json";
        audience.emplace(request);
    }
    return *audience;
}

}  // namespace gctap
