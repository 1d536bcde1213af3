// Classes pile up, and force collections.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

inline Found find_metaspace_growth(Case& c) {
    const Entry forced = c.unclaimed[Cause::metadata];
    const Cost cost = c.cost_of(forced);
    const Gauge& used = c.memory.metadata;
    const bool ran_out = c.memory.exhausted && c.memory.exhausted->memory == MemoryKind::metadata;
    // Any large program has a few such collections as it starts, and they are cheap.
    if (!ran_out && !(forced.cycles >= 3 && c.harms(cost, 0.04, 2 * noticeable)) && !c.is_large(cost)) return {};
    c.claim({Cause::metadata});
    const Blame& callers = c.evidence.metadata_callers;
    Finding finding{.cost = cost.wall, .thread = callers.threads.to_blame(), .code = callers.code.top()};
    if (ran_out && finding.thread.empty()) finding.thread = c.memory.exhausted->thread;
    if (ran_out && !finding.code && !c.memory.exhausted->stack.empty()) finding.code = Code{c.memory.exhausted->stack};
    finding.evidence =
        fmt::format("Memory for classes or code forced {}. {}", counted(forced.cycles, "collection"), c.toll(forced));
    const bool permanent = ran_out ? c.memory.exhausted->message.starts_with("PermGen") : c.setup.is_jdk_before(8);
    if (used.most && c.memory.first_metadata) {
        // A log may give the size only at full collections, and so only once.
        const std::string first = bytes_text(*c.memory.first_metadata);
        const std::string most = bytes_text(*used.most);
        append(finding.evidence,
               fmt::format("{} {}{}{}.", permanent ? "The permanent generation" : "Metaspace",
                           first == most ? "held up to " + most : "went from " + first + " to " + most,
                           used.limit ? ", of the " + bytes_text(*used.limit) + " allowed" : "",
                           c.memory.classes ? ", with " + std::to_string(*c.memory.classes) + " classes loaded" : ""));
    }
    finding.figures = Case::figures_of(forced)
                          .add("metaspace_bytes", used.most)
                          .add("metaspace_limit_bytes", used.limit)
                          .add("classes", c.memory.classes);

    finding.advice = "If it keeps growing, look for class loaders, proxies or generated classes that are never let go.";
    const std::int64_t size = used.most.value_or(0);
    const auto room = size > 0 && c.setup.is_hotspot() && !c.setup.is_jdk_before(8) ? c.setup.affordable(4 * size, size)
                                                                                    : std::nullopt;
    if (!room) return finding;
    finding.remedy.flags = {"-XX:MetaspaceSize=" + flag_size(*room)};
    if (used.limit && *used.limit < *room) finding.remedy.flags.push_back("-XX:MaxMetaspaceSize=" + flag_size(*room));
    append(finding.advice,
           finding.remedy.flags[0] + " spares the collections until it is that large, which only puts a leak off.");
    return finding;
}

inline constexpr Rule metaspace_growth{"metaspace-growth", 30, PauseEnd::hook_name, nullptr, {}, find_metaspace_growth};

}  // namespace diagnosis
