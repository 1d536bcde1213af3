#include "runtimes/hotspot/counters/jvm_monitor.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "runtimes/hotspot/collector.h"
#include "runtimes/hotspot/counters/counters_file.h"
#include "runtimes/hotspot/jvm_identity.h"
#include "runtimes/shared/jvmti/title.h"
#include "samplers/process.h"
#include "system/clock.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap::hotspot {
namespace {

constexpr Ns search_every = 2s;
constexpr Ns longest_between_looks = 1min;
constexpr nlink_t least_jvm_threads = 6;
constexpr std::size_t most_file_bytes = 2 << 20;

Collector collector_of(const CountersFile& counters) {
    const std::string_view policy = counters.text("sun.gc.policy.name");
    if (policy == "GarbageFirst") return Collector::g1;
    if (policy == "Copy:MSC") return Collector::serial;
    if (policy == "ParScav:MSC") return Collector::parallel;
    if (policy.ends_with(":CMS")) return Collector::cms;
    if (counters.text("sun.gc.collector.0.name").starts_with("ZGC minor")) return Collector::generational_z;
    if (counters.text("sun.gc.collector.2.name").starts_with("Z")) return Collector::z;
    return counters.text("sun.gc.collector.1.name").starts_with("Shenandoah") ? Collector::shenandoah
                                                                              : Collector::unknown;
}

/// The sum of those of three numbered counters that exist.
std::optional<std::int64_t> sum_of(const CountersFile& counters, std::string_view prefix, std::string_view suffix) {
    std::optional<std::int64_t> sum;
    for (int index = 0; index < 3; ++index) {
        if (const auto value = counters.number(fmt::format("{}.{}.{}", prefix, index, suffix)))
            sum = sum.value_or(0) + *value;
    }
    return sum;
}

std::optional<Ns> stopped_time(const CountersFile& counters) {
    auto ticks = counters.number("sun.rt.safepointTime");
    const auto per_second = counters.number("sun.os.hrt.frequency");
    if (!ticks || per_second <= 0) return std::nullopt;
    // From JDK 13, that counter leaves out the time that it takes to reach a safepoint.
    std::string_view version = counters.text("java.property.java.version");
    if (eat_integer(version) >= 13) *ticks += counters.number("sun.rt.safepointSyncTime").value_or(0);
    return Ns(static_cast<std::int64_t>(
        std::min(1e9 * static_cast<double>(*ticks) / static_cast<double>(*per_second), 0x1p60)));
}

void describe(const CountersFile& counters, ProcessStatus& status) {
    const Collector collector = collector_of(counters);
    status.title = jvmti::title_of(counters.text("sun.rt.javaCommand"), counters.text("java.property.java.class.path"));
    const char* other = other_jvm_named(counters.text("java.property.java.vm.name"));
    status.runtime = other != nullptr ? other : "HotSpot";
    status.collector = name_of(collector);
    const auto young = sum_of(counters, "sun.gc.generation.0.space", "used");
    const auto old = sum_of(counters, "sun.gc.generation.1.space", "used");
    if (old) status.heap_used_bytes = young.value_or(0) + *old;
    if (young) {
        status.young_used_bytes = young;
        status.old_used_bytes = old;
    }
    status.heap_committed_bytes = sum_of(counters, "sun.gc.generation", "capacity");
    // Shenandoah's counters count its concurrent phases too.
    if (collector != Collector::shenandoah) status.pauses = sum_of(counters, "sun.gc.collector", "invocations");
    status.stopped = stopped_time(counters);
}

}  // namespace

void JvmMonitor::find_candidates() {
    std::vector<int> pids = only_;
    for (const std::string& name : only_.empty() ? list_folder("/proc") : std::vector<std::string>{}) {
        std::string_view digits = name;
        if (const auto pid = eat_integer(digits)) pids.push_back(static_cast<int>(*pid));
    }
    std::map<int, Candidate> found;
    for (const int pid : pids) {
        struct stat tasks {};
        if (stat(Process(pid).path("task").c_str(), &tasks) != 0 || tasks.st_nlink < 2 + least_jvm_threads) continue;
        const auto began = Process(pid).began();
        if (!began) continue;
        // Another process can have been given the pid.
        const auto known = candidates_.find(pid);
        const bool same = known != candidates_.end() && std::chrono::abs(known->second.began - *began) < 100ms;
        found[pid] = same ? std::move(known->second) : Candidate{*began};
    }
    candidates_ = std::move(found);
}

// A map can be long, so it is read less and less often. It is read again because a program can load a JVM at any time.
void JvmMonitor::look_at(int pid, Candidate& candidate) {
    const Process process(pid);
    const std::string maps = read_file(process.path("maps")).value_or("");
    candidate.look_every = candidate.counters ? longest_between_looks
                                              : std::clamp<Ns>(2 * candidate.look_every, 1s, longest_between_looks);
    candidate.next_look = monotonic_now() + candidate.look_every;
    candidate.is_jvm = contains(maps, "/libjvm.so");
    candidate.is_openj9 = contains(maps, "/libj9vm");
    candidate.traced = contains(maps, "/memfd:gctap-ring");
    const std::size_t at = maps.find("/hsperfdata_");
    if (!candidate.is_jvm || candidate.counters || at == std::string::npos) return;
    std::string_view line = std::string_view(maps).substr(maps.rfind('\n', at) + 1);
    line = eat_until(line, '\n');
    // The process chooses the name, so only a regular file is opened for reading.
    const Fd named(
        open(process.path("root" + std::string(line.substr(line.find('/')))).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    const std::string path = fmt::format("/proc/self/fd/{}", named.get());
    if (named && is_regular_file(path)) candidate.counters = Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (candidate.counters) candidate.next_look = monotonic_now() + longest_between_looks;
}

// Each collection since the last reading is taken to have found as much in thread-local buffers as the last one did.
void JvmMonitor::estimate_allocation(const CountersFile& counters, Candidate& jvm, ProcessStatus& status) {
    const auto eden = counters.number("sun.gc.generation.0.space.0.used");
    const auto young = counters.number("sun.gc.collector.0.invocations");
    const auto words = counters.number("sun.gc.tlab.alloc");
    if (counters.text("sun.gc.generation.0.space.0.name") != "eden" || !eden || !young || !words) return;
    if (jvm.collections) {
        const double collected =
            static_cast<double>(*young - *jvm.collections) * static_cast<double>(*words) * sizeof(void*);
        jvm.allocated_bytes +=
            static_cast<std::int64_t>(std::clamp(collected + static_cast<double>(*eden - jvm.eden_bytes), 0.0, 0x1p40));
    }
    jvm.collections = young;
    jvm.eden_bytes = *eden;
    status.allocated_bytes = jvm.allocated_bytes;
}

std::vector<ProcessStatus> JvmMonitor::read() {
    if (monotonic_now() >= next_search_ || !only_.empty()) {
        next_search_ = monotonic_now() + search_every - 100ms;
        find_candidates();
    }
    std::vector<ProcessStatus> all;
    bytes_.resize(most_file_bytes);
    for (auto& [pid, jvm] : candidates_) {
        if (monotonic_now() >= jvm.next_look) look_at(pid, jvm);
        if (!jvm.is_jvm || access(Process(pid).path("exe").c_str(), F_OK) != 0) continue;
        ProcessStatus status{.pid = pid, .watched = monotonic_now() - jvm.began, .traced = jvm.traced};
        if (jvm.counters) {
            const ssize_t size = pread(jvm.counters.get(), bytes_.data(), bytes_.size(), 0);
            const auto counters =
                CountersFile::parse({bytes_.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))});
            if (!counters) continue;
            describe(*counters, status);
            estimate_allocation(*counters, jvm, status);
        } else {
            status.runtime = jvm.is_openj9 ? "OpenJ9" : "JVM";
            status.problem =
                jvm.is_openj9 ? "it has figures while a gctap traces it" : "it shares no performance counters";
        }
        if (status.title.empty()) status.title = Process(pid).command();
        all.push_back(std::move(status));
    }
    return all;
}

}  // namespace gctap::hotspot
