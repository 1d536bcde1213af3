#include "cli/top.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <thread>

#include "cli/top_screen.h"
#include "runtimes/hotspot/counters/jvm_monitor.h"
#include "samplers/memory_account.h"
#include "samplers/memory_limits.h"
#include "system/clock.h"
#include "system/error.h"
#include "viewers/viewer_client.h"

namespace gctap {
namespace {

constexpr Ns period = 1s;
/// Rates need two readings, so the first table waits this long.
constexpr Ns first_period = 500ms;

void read_memory(ProcessStatus& status) {
    const Process process(static_cast<pid_t>(status.pid));
    const auto totals = ResidentTotals::of(process);
    if (!totals) return;
    status.resident_bytes = totals->resident();
    status.peak_resident_bytes = std::max(totals->peak, status.resident_bytes);
    if (const auto cgroup = MemoryLimits(process).cgroup_memory()) status.memory_limit_bytes = cgroup->limit_bytes;
}

/// A JVM's own counters cover all of its life, so they come before the totals of a gctap that traces it.
std::vector<ProcessStatus> read_all(hotspot::JvmMonitor& jvms, const std::vector<int>& only) {
    std::vector<ProcessStatus> all = jvms.read();
    for (const std::string& gctap : running_gctaps()) {
        for (ProcessStatus& traced : ask_for_status(gctap)) {
            if (!only.empty() && std::count(only.begin(), only.end(), traced.pid) == 0) continue;
            const auto jvm =
                std::find_if(all.begin(), all.end(), [&](const ProcessStatus& each) { return each.pid == traced.pid; });
            if (jvm == all.end()) {
                all.push_back(std::move(traced));
            } else if (!jvm->problem.empty()) {
                *jvm = std::move(traced);
            } else {
                jvm->traced = true;
            }
        }
    }
    std::ranges::for_each(all, read_memory);
    return all;
}

void print(const StatusTable& table, const TopFlags& flags, Ns read_at, bool is_first) {
    std::string text;
    if (!flags.json && (is_first || flags.pids.size() != 1))
        text = (is_first ? "" : "\n") + StatusTable::heading() + '\n';
    const std::string now = date_text(read_at, "%Y-%m-%dT%H:%M:%S", true) + "Z";
    for (const StatusRow& row : table.rows())
        text += (flags.json ? row.json().add("time", now).str() : StatusTable::line(row)) + '\n';
    if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) throw system_failure("write the table");
}

}  // namespace

int gctap_top(const TopFlags& flags) {
    hotspot::JvmMonitor jvms(flags.pids);
    StatusTable table;
    table.update(read_all(jvms, flags.pids));
    for (const int pid : flags.pids) {
        if (std::any_of(table.rows().begin(), table.rows().end(), [&](const StatusRow& row) { return row.pid == pid; }))
            continue;
        throw Error("process {} is neither a JVM whose counters this user can read, nor traced by a gctap", pid);
    }
    if (flags.once) table.sort_by('v');
    std::optional<TopScreen> screen;
    if (!flags.once && !flags.json && flags.pids.size() != 1 && TopScreen::is_possible()) screen.emplace();

    Ns due = monotonic_now() + first_period;
    for (bool is_first = true;; is_first = false) {
        if (screen && !screen->show_until(due, table)) return 0;
        std::this_thread::sleep_for(due - monotonic_now());
        due = std::max(due + period, monotonic_now());
        // The JVMs' counters are read first, and a gctap that is stopped can then keep us waiting.
        const Ns read_at = read_clock(CLOCK_REALTIME).value_or(Ns{});
        table.update(read_all(jvms, flags.pids));
        if (!flags.pids.empty() && table.rows().empty()) return 0;
        if (!screen) print(table, flags, read_at, is_first);
        if (flags.once) return 0;
    }
}

}  // namespace gctap
