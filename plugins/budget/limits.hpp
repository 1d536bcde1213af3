// The limits that a user can set, and a figure held against one.
#pragma once

#include <algorithm>
#include <gctap/host.hpp>

#include "diagnosis/judge.hpp"

namespace budget {

using namespace gctap;
using namespace std::chrono_literals;

namespace option {

constexpr double most_count = 1e15;

constexpr Option max_pause{"max_pause", unset<Ns>, "The longest GC pause allowed"};
constexpr Option p99_pause{"p99_pause", unset<Ns>, "The limit on the 99th percentile of GC pauses"};
constexpr Option max_stop{"max_stop", unset<Ns>, "The longest stop allowed, with time to stop and stops not for GC"};
constexpr auto max_stopped_percent =
    Option{"max_stopped_percent", unset<double>, "The most of the time that the program may be stopped, in percent"}
        .between(0, 100);
constexpr auto min_mmu =
    Option{"min_mmu", unset<double>, "The least mutator utilisation allowed in any mmu_window, in percent"}.between(
        0, 100);
constexpr auto mmu_window = Option{"mmu_window", 100ms, "The window of min_mmu"}.between(1e3, 3600e9);
constexpr auto max_gcu =
    Option{"max_gcu", unset<double>, "The most of the processors that GC may use, in percent"}.between(0, 100);
constexpr Option max_allocation_rate{"max_allocation_rate", unset<Bytes>,
                                     "The most that may be allocated in a second, on average"};
constexpr Option max_stall{"max_stall", unset<Ns>,
                           "The longest that one thread may wait for the collector, or for a critical section"};
constexpr auto max_stall_percent =
    Option{"max_stall_percent", unset<double>, "The limit on all threads' stalls together, in percent of the time"}
        .between(0, 1e6);
constexpr Option max_phase{"max_phase", unset<Ns>, "The longest that a pause may spend in the work that phase names"};
constexpr auto phase = Option{"phase", "any", "The work that max_phase limits"}.one_of(
    "any|roots|cards|copying|marking|sweeping|compacting|references|unloading|recovery|weak_roots");
constexpr Option max_heap_after_gc{"max_heap_after_gc", unset<Bytes>, "The most heap in use after any collection"};
constexpr Option max_heap_growth{"max_heap_growth", unset<Bytes>,
                                 "The most that what survives global collections may grow, from the first of them"};
constexpr auto max_full_collections =
    Option{"max_full_collections", unset<std::int64_t>, "The most collections of the whole heap in one pause"}.between(
        0, most_count);
constexpr auto max_evacuation_failures =
    Option{"max_evacuation_failures", unset<std::int64_t>, "The most pauses that may find no room to copy survivors"}
        .between(0, most_count);
constexpr Option max_promotion_rate{"max_promotion_rate", unset<Bytes>,
                                    "The most that may be promoted in a second, on average"};
constexpr Option max_metaspace{"max_metaspace", unset<Bytes>, "The most memory in use for classes"};
constexpr Option max_direct_memory{"max_direct_memory", unset<Bytes>, "The most memory in buffers outside the heap"};
constexpr Option max_resident{"max_resident", unset<Bytes>, "The most memory that a process may have resident"};
constexpr auto max_pending_finalizers =
    Option{"max_pending_finalizers", unset<std::int64_t>, "The most objects that may wait for their finalizer"}.between(
        0, most_count);
constexpr Option findings{"findings", unset<std::string>,
                          "The doctor's findings that fail the run, as in out-of-memory,heap-growth; or any"};

}  // namespace option

/// The names in a list such as "heap-growth, out-of-memory". Throws if one is no finding's.
inline std::vector<std::string> parse_findings(const std::string& list) {
    std::string known = "any";
    for (const std::string_view name : diagnosis::finding_names()) known.append(", ").append(name);
    std::vector<std::string> names{""};
    for (const char c : list) {
        if (c == ',' || c == ' ') {
            names.emplace_back();
        } else {
            names.back() += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
        }
    }
    std::erase(names, "");
    const auto unknown = std::ranges::find_if(names, [&](const std::string& name) {
        return (", " + known + ", ").find(", " + name + ", ") == std::string::npos;
    });
    if (unknown != names.end())
        throw std::runtime_error("there is no finding named \"" + *unknown + "\"; choose from " + known);
    return names;
}

struct Limits {
    Host host;
    std::optional<Ns> max_pause = host.get(option::max_pause);
    std::optional<Ns> p99_pause = host.get(option::p99_pause);
    std::optional<Ns> max_stop = host.get(option::max_stop);
    std::optional<double> max_stopped_percent = host.get(option::max_stopped_percent);
    std::optional<double> min_mmu = host.get(option::min_mmu);
    Ns mmu_window = host.get(option::mmu_window);
    std::optional<double> max_gcu = host.get(option::max_gcu);
    std::optional<Bytes> max_allocation_rate = host.get(option::max_allocation_rate);
    std::optional<Ns> max_stall = host.get(option::max_stall);
    std::optional<double> max_stall_percent = host.get(option::max_stall_percent);
    std::optional<Ns> max_phase = host.get(option::max_phase);
    std::string phase = host.get(option::phase);
    std::optional<Bytes> max_heap_after_gc = host.get(option::max_heap_after_gc);
    std::optional<Bytes> max_heap_growth = host.get(option::max_heap_growth);
    std::optional<std::int64_t> max_full_collections = host.get(option::max_full_collections);
    std::optional<std::int64_t> max_evacuation_failures = host.get(option::max_evacuation_failures);
    std::optional<Bytes> max_promotion_rate = host.get(option::max_promotion_rate);
    std::optional<Bytes> max_metaspace = host.get(option::max_metaspace);
    std::optional<Bytes> max_direct_memory = host.get(option::max_direct_memory);
    std::optional<Bytes> max_resident = host.get(option::max_resident);
    std::optional<std::int64_t> max_pending_finalizers = host.get(option::max_pending_finalizers);
    std::vector<std::string> findings = parse_findings(host.get(option::findings).value_or(""));

    bool on_stalls() const { return max_stall || max_stall_percent; }
    bool on_memory_use() const { return max_metaspace || max_direct_memory || max_pending_finalizers; }
    bool any() const {
        return max_pause || p99_pause || max_stop || max_stopped_percent || min_mmu || max_gcu || max_allocation_rate ||
               on_stalls() || max_phase || max_heap_after_gc || max_heap_growth || max_full_collections ||
               max_evacuation_failures || max_promotion_rate || on_memory_use() || max_resident || !findings.empty();
    }
};

enum class Unit { ms, percent, bytes_per_s, bytes, count };

struct Check {
    const char* limit;
    Unit unit;
    double allowed;
    std::optional<double> measured;
    std::optional<Ns> worst_at;
    std::string unmeasured;    // why there is no figure
    bool unavailable = false;  // the source lacks the data, and not just because the run was short
    bool is_minimum = false;
    std::string finding;
    std::string evidence;  // of that finding

    bool breached() const { return measured && (is_minimum ? *measured < allowed : *measured > allowed); }
};

}  // namespace budget
