#include "samplers/process.h"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>

#include "system/clock.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap {
namespace {

std::string text_of(const std::string& path) { return read_file(path).value_or(""); }

/// The fields of a `stat` file from the third on. The command before them can hold anything.
std::string_view after_command(std::string_view stat) { return trimmed(stat.substr(stat.rfind(')') + 1)); }

bool lists_cpu(std::string_view controllers) {
    while (!controllers.empty()) {
        if (eat_until(controllers, ',') == "cpu") return true;
    }
    return false;
}

std::optional<double> quota_in(const std::string& folder) {
    auto limits = read_file(folder + "/cpu.max");
    if (!limits) limits = text_of(folder + "/cpu.cfs_quota_us") + " " + text_of(folder + "/cpu.cfs_period_us");
    std::string_view rest = *limits;
    const auto quota = eat_integer(rest);
    rest = trimmed(rest);
    const auto period = eat_integer(rest);
    if (!quota || !period || *quota <= 0 || *period <= 0) return std::nullopt;
    return static_cast<double>(*quota) / static_cast<double>(*period);
}

}  // namespace

std::string Process::path(std::string_view file) const { return fmt::format("/proc/{}/{}", pid_, file); }

std::string Process::command() const { return std::string(trimmed(text_of(path("comm")))); }

std::optional<std::int64_t> Process::stat_field(const std::string& path, int number) {
    const std::string stat = text_of(path);
    std::string_view fields = after_command(stat);
    for (int field = 3; field < number; ++field) eat_until(fields, ' ');
    return eat_integer(fields);
}

std::optional<Ns> Process::began() const {
    const auto ticks = stat_field(path("stat"), 22);
    const auto since_boot = read_clock(CLOCK_BOOTTIME);
    if (!ticks || !since_boot) return std::nullopt;
    return monotonic_now() - (*since_boot - Ns(1s) / sysconf(_SC_CLK_TCK) * *ticks);
}

bool Process::gone() const {
    const std::string stat = text_of(path("stat"));
    // A leader that has ended is a zombie while its other threads run on.
    return stat.empty() || (after_command(stat).starts_with('Z') && stat_field(path("stat"), 20) <= 1);
}

bool Process::is_ending(pid_t tid) const {
    constexpr std::int64_t exiting_or_signalled = 0x404;
    constexpr std::int64_t kill_pending = 1 << (SIGKILL - 1);
    // In the order in which a thread passes through them.
    const std::string stat = path(fmt::format("task/{}/stat", tid));
    return (stat_field(stat, 31).value_or(kill_pending) & kill_pending) != 0 ||
           (stat_field(stat, 9).value_or(exiting_or_signalled) & exiting_or_signalled) != 0;
}

std::vector<int> affinity_of(pid_t tid) {
    constexpr int most_cpus = 8192;
    cpu_set_t set[most_cpus / CPU_SETSIZE];
    std::vector<int> cpus;
    if (sched_getaffinity(tid, sizeof set, set) != 0) return cpus;
    for (int cpu = 0, count = CPU_COUNT_S(sizeof set, set); std::ssize(cpus) < count; ++cpu) {
        if (CPU_ISSET_S(cpu, sizeof set, set)) cpus.push_back(cpu);
    }
    return cpus;
}

CpuLimits::CpuLimits(const Process& process)
    : CpuLimits(process.pid(), text_of(process.path("cgroup")), text_of("/proc/self/mountinfo")) {}

CpuLimits::CpuLimits(pid_t pid, std::string_view cgroups, std::string_view mounts) : pid_(pid) {
    std::optional<std::string_view> v1;
    std::optional<std::string_view> v2;
    while (!cgroups.empty()) {
        std::string_view line = eat_until(cgroups, '\n');
        eat_until(line, ':');
        const std::string_view controllers = eat_until(line, ':');
        if (controllers.empty()) v2 = line;
        if (lists_cpu(controllers)) v1 = line;
    }
    while (!mounts.empty() && folders_.empty()) {
        std::string_view line = eat_until(mounts, '\n');
        const std::string_view type = after(line, " - ");
        const bool ours = v1 ? type.starts_with("cgroup ") && lists_cpu(type.substr(type.rfind(' ') + 1))
                             : v2 && type.starts_with("cgroup2 ");
        if (!ours) continue;
        for (int skipped = 0; skipped < 3; ++skipped) eat_until(line, ' ');
        const std::string_view root = eat_until(line, ' ');
        const std::string mount_point(eat_until(line, ' '));
        std::string_view group = v1 ? *v1 : *v2;
        if (root != "/" && !eat(group, root)) continue;
        for (; group.size() > 1 && group.starts_with('/'); group = group.substr(0, group.rfind('/'))) {
            folders_.push_back(mount_point + std::string(group));
        }
        folders_.push_back(mount_point);
    }
}

std::optional<CpuLimits::Quota> CpuLimits::tightest_quota() const {
    std::optional<Quota> tightest;
    for (const std::string& folder : folders_) {
        const auto quota = quota_in(folder);
        if (quota && (!tightest || *quota < tightest->processors)) tightest = Quota{*quota, folder};
    }
    return tightest;
}

std::optional<double> CpuLimits::processors() const {
    const auto cpus = static_cast<double>(affinity_of(pid_).size());
    if (cpus == 0) return std::nullopt;
    const auto quota = tightest_quota();
    return quota ? std::min(cpus, quota->processors) : cpus;
}

std::optional<Ns> CpuLimits::throttled() const {
    const auto quota = tightest_quota();
    if (!quota) return std::nullopt;
    const std::string stat = text_of(quota->folder + "/cpu.stat");
    if (const auto micros = integer_after(stat, "throttled_usec")) return std::chrono::microseconds(*micros);
    if (const auto nanos = integer_after(stat, "throttled_time")) return Ns(*nanos);
    return std::nullopt;
}

}  // namespace gctap
