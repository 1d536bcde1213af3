#include "samplers/process.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/stat.h>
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
    const auto ticks = start_ticks();
    const auto since_boot = read_clock(CLOCK_BOOTTIME);
    if (!ticks || !since_boot) return std::nullopt;
    return monotonic_now() - (*since_boot - Ns(1s) / sysconf(_SC_CLK_TCK) * *ticks);
}

std::optional<pid_t> Process::parent() const {
    const auto parent = stat_field(path("stat"), 4);
    return parent > 0 ? std::optional(static_cast<pid_t>(*parent)) : std::nullopt;
}

std::optional<uid_t> Process::user() const {
    const std::string status = text_of(path("status"));
    std::string_view ids = after(status, "\nUid:\t");
    eat_until(ids, '\t');
    const auto effective = eat_integer(ids);
    return effective ? std::optional(static_cast<uid_t>(*effective)) : std::nullopt;
}

pid_t Process::own_pid() const {
    const std::string status = text_of(path("status"));
    std::string_view pids = after(status, "\nNSpid:");
    pids = eat_until(pids, '\n');
    pids = pids.substr(pids.rfind('\t') + 1);
    return static_cast<pid_t>(eat_integer(pids).value_or(pid_));
}

std::optional<ino_t> Process::namespace_of(std::string_view kind) const {
    struct stat status {};
    return stat(path("ns/").append(kind).c_str(), &status) == 0 ? std::optional(status.st_ino) : std::nullopt;
}

bool Process::shares_our_namespace(std::string_view kind) const {
    const auto its = namespace_of(kind);
    return !its || its == Process(getpid()).namespace_of(kind);
}

std::optional<std::string> Process::variable(std::string_view name) const {
    const std::string variables = read_file(path("environ"), 8 << 20).value_or("");
    for (std::string_view rest = variables; !rest.empty();) {
        std::string_view each = eat_until(rest, '\0');
        if (eat(each, name) && eat(each, "=")) return std::string(each);
    }
    return std::nullopt;
}

std::vector<Process> Process::all() {
    std::vector<Process> found;
    for (const std::string& name : list_folder("/proc")) {
        std::string_view digits = name;
        if (const auto pid = eat_integer(digits)) found.emplace_back(static_cast<pid_t>(*pid));
    }
    return found;
}

std::vector<Process> Process::children() const {
    std::vector<Process> found = all();
    std::erase_if(found, [&](const Process& each) { return each.parent() != pid_ || each.gone(); });
    return found;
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

std::optional<CpuLimits::Quota> CpuLimits::tightest_quota() const {
    std::optional<Quota> tightest;
    for (const std::string& folder : cgroup_.folders) {
        const auto quota = quota_in(folder);
        if (quota && (!tightest || *quota < tightest->processors)) tightest = Quota{*quota, folder};
    }
    return tightest;
}

std::optional<double> CpuLimits::processors() const {
    const auto cpus = static_cast<double>(affinity_of(pid_).size());
    if (cpus == 0 || cgroup_.hidden) return std::nullopt;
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
