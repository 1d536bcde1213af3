// What a finding's file is written with. Each file in findings/ defines one Rule, named as the file is.
//
// A rule needs a pattern and harm. If it finds both, it claims the causes of the ledger that it explains, and later
// rules no longer see that time. So no time counts twice.
#pragma once

#include <fmt/core.h>

#include "analysis/naming.hpp"
#include "evidence.hpp"
#include "finding.hpp"
#include "memory.hpp"
#include "setup.hpp"

namespace diagnosis {

using namespace std::chrono_literals;

/// Less than this in all is no harm, however short the run.
inline constexpr Ns noticeable = 100ms;

/// Large harm is this share of the time stopped, or one stop of this length.
inline constexpr double large_share = 0.2;
inline constexpr Ns large_stop = 1s;

inline std::string time_text(Ns time) {
    return time < 10s ? fixed(in_ms(time), time < 10ms ? 1 : 0) + " ms" : fixed(in_seconds(time), 1) + " s";
}
inline std::string percent_text(double part) { return fixed(100 * part, part < 0.1 ? 1 : 0) + "%"; }
inline std::string bytes_text(std::int64_t bytes) { return size_text(static_cast<double>(bytes)); }
inline std::string counted(std::int64_t count, const char* noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}
inline void append(std::string& text, const std::string& sentence) { text = joined(text, " ", sentence); }

/// For a process in which some line's objects are known to grow.
inline std::string growing_line_text(const LiveSites& sites) {
    return fmt::format("This line's objects grew most, by about {}{}.", bytes_text(sites.growing()->amount),
                       sites.growing_for() ? " in " + time_text(*sites.growing_for()) : "");
}

/// Adds one of .NET's sizes to the remedy, in whole megabytes, and returns it as text. The runtime reads hexadecimal.
inline std::string set_dotnet_size(Finding& finding, const std::string& setting, std::int64_t bytes) {
    const std::int64_t size = std::max(bytes / megabyte * megabyte, megabyte);
    finding.remedy.environment["DOTNET_" + setting] = fmt::format("{:#x}", size);
    return bytes_text(size);
}

/// One stretch of one process, under judgement.
class Case {
public:
    Case(const Evidence& facts, const Memory& state, const Setup& settings, Ns end, bool alive)
        : evidence(facts), memory(state), setup(settings), now(end), runs_on(alive), unclaimed(facts.lost) {
        // In a log without times, or with a single pause, the pauses seem to be all of the time.
        const Cost stopped = facts.lost.total().stopped;
        const bool hollow =
            facts.cpu.period == Ns{} && ratio(stopped.wall, now - facts.from) > 0.995 && facts.pauses.count > 0;
        elapsed = length = hollow ? Ns{} : now - facts.from;
    }

    /// Whether the work came to `part` of the time. A busy machine stretches the whole run too, so work that took twice
    /// that part both of the clock and of the process's CPU time harms as well. Large harm counts by the clock alone.
    bool harms(const Cost& cost, double part, Ns least = noticeable) const {
        if (is_large(cost)) return true;
        if (cost.work < least) return false;
        const double more = std::min(2 * part, part + 0.1);
        return ratio(cost.work, elapsed) >= part ||
               (ratio(cost.wall, elapsed) >= more &&
                ratio(cost.work, evidence.pauses.work + evidence.cpu.mutators) >= more);
    }

    bool is_large(const Cost& cost) const {
        return cost.longest_wall >= large_stop || (cost.wall >= noticeable && ratio(cost.wall, elapsed) >= large_share);
    }

    /// The CPU time of its concurrent cycles, and of the threads that were made to assist them, as time of all the
    /// processors.
    Ns concurrent_cost(const Entry& entry) const {
        const double processors = std::max(1.0, evidence.cpu.processors.value_or(1));
        return std::min(entry.concurrent,
                        scaled(evidence.concurrent_cpu(entry.concurrent) + entry.stalled.wall, 1 / processors));
    }

    /// Its stops, and its concurrent work.
    Cost cost_of(const Entry& entry) const {
        Cost cost = entry.stopped;
        cost.wall += concurrent_cost(entry);
        cost.work += concurrent_cost(entry);
        return cost;
    }

    void claim(Causes causes) {
        for (const Cause cause : causes) {
            unclaimed[cause] = {};
            claimed.push_back(cause);
        }
    }

    /// "153 ms (5.8% of the time)"
    std::string took(Ns time) const {
        return time_text(time) + (length > Ns{} ? " (" + percent_text(ratio(time, length)) + " of the time)" : "");
    }

    /// What a cause's collections took, as sentences.
    std::string toll(const Entry& entry) const {
        std::string text = fmt::format("Their pauses took {}, at worst {}.", took(entry.stopped.wall),
                                       time_text(entry.stopped.longest_wall));
        if (const Ns beside = concurrent_cost(entry); beside >= 1ms) {
            append(text, fmt::format("Concurrent work took the processors for {}.", took(beside)));
        }
        return text;
    }

    static Json figures_of(const Entry& entry) {
        return Json()
            .add("collections", entry.cycles)
            .add("paused_ms", entry.stopped.wall)
            .add("longest_ms", entry.stopped.longest_wall);
    }

    /// Advises a heap, or V8's old space, of about `wanted` bytes.
    void advise_larger_heap(Finding& finding, std::int64_t wanted) const {
        const auto limit = memory.heap.limit();
        if (!limit || (!setup.is_jvm() && !setup.is({Collector::v8, Collector::dotnet})))
            return append(finding.advice, "Allow the heap more memory.");
        const std::int64_t has = setup.is(Collector::v8) ? setup.room_for_old(*limit) : *limit;
        const auto size = setup.affordable(std::max(wanted, has + has / 2), has);
        if (!size) {
            return append(
                finding.advice,
                fmt::format("A larger heap would not fit in the {} that this process may have, so raise that first.",
                            bytes_text(setup.memory_limit_bytes.value_or(0))));
        }
        if (setup.is(Collector::dotnet)) {
            return append(finding.advice, fmt::format("Raise the heap's limit from {} to {}.", bytes_text(has),
                                                      set_dotnet_size(finding, "GCHeapHardLimit", *size)));
        }
        if (setup.is(Collector::v8)) {
            finding.remedy.flags.push_back(fmt::format("--max-old-space-size={}", (*size / megabyte + 15) / 16 * 16));
        } else {
            if (setup.number("InitialHeapSize") == limit) finding.remedy.flags.push_back("-Xms" + flag_size(*size));
            finding.remedy.flags.push_back("-Xmx" + flag_size(*size));
        }
        append(finding.advice,
               fmt::format("Raise the heap from {}: {}.", bytes_text(has), finding.remedy.flags.back()));
    }

    const Evidence& evidence;
    const Memory& memory;
    const Setup& setup;
    Ns now;
    Ns length{};   // 0 if it is unknown
    Ns elapsed{};  // what harm is measured against: the length, or less if only a part of the stretch shows the harm
    bool runs_on;  // the process has not ended
    LostTime unclaimed;
    std::vector<Cause> claimed;
    std::vector<Finding> found;  // by earlier rules

    const Finding* earlier(std::string_view name) const {
        const auto at =
            std::find_if(found.begin(), found.end(), [&](const Finding& each) { return each.name == name; });
        return at != found.end() ? &*at : nullptr;
    }
};

using Found = std::optional<Finding>;

struct Rule {
    const char* name;
    int order;  // in which rules claim time: the more specific the ill, the lower
    const char* needs;
    const char* needs_for_thread;                // the detail that names the thread to blame, if it takes one
    std::array<std::string_view, 8> symptom_of;  // findings that rank above it, whatever they cost
    Found (*find)(Case& c);
};

}  // namespace diagnosis
