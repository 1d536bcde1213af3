#include <fmt/core.h>

#include <algorithm>

#include "runtimes/dotnet/descriptor.h"
#include "runtimes/dotnet/memory_areas.h"
#include "runtimes/dotnet/publisher.h"
#include "runtimes/dotnet/settings.h"
#include "runtimes/dotnet/utf16.h"
#include "samplers/memory_limits.h"
#include "system/clock.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap::dotnet {
namespace {

/// Samples are summed by site, and published this often at most.
constexpr Ns publishing_period = 250ms;
constexpr std::size_t most_waiting_sites = 4096;
constexpr std::size_t longest_type = 1024;
/// A suspension holds later events back for this long at most.
constexpr Ns longest_wait = 1min;

constexpr const char* out_of_memory = "System.OutOfMemoryException";

/// Each hook and detail, and why it cannot be given; null if it can.
constexpr std::pair<const char*, const char*> capabilities[] = {
    {"cycle_start", nullptr},
    {"cycle_end", nullptr},
    {"pause_start", nullptr},
    {"pause_end", nullptr},
    {"stop", nullptr},
    {"card_cleaning", nullptr},
    {"alloc_contexts", nullptr},
    {"cpu_sample", nullptr},
    {"numa_placement", nullptr},
    {"allocation_sample", nullptr},
    {"out_of_memory", nullptr},
    {"requester", nullptr},
    {"local_cycles", nullptr},
    {"residency", nullptr},
    {"stacks", nullptr},
    {"sampling", nullptr},
    {"phases", nullptr},
    {"stall", ".NET does not report which threads wait for a background collection"},
    {"threads", ".NET does not report each thread's bytes"},
    {"heap_regions", ".NET does not report where its regions lie"},
    {"card_refinement", ".NET cleans no cards between collections"},
    {"survivors", ".NET does not report which sampled objects survive"},
    {"memory_use", ".NET's collector does not report memory outside its heap"},
    {"last_thread", ".NET does not report which thread was last to stop"},
    {"remembered_set", ".NET does not count its cards"},
    {"buffers", ".NET does not count its threads' allocation buffers"},
    {"pause_waits", ".NET does not report what a pause waited for"},
};

template <std::size_t Size>
std::string text_of(const char (&name)[Size]) {
    return {name, strnlen(name, Size)};
}

bool is_cpu_time(std::int64_t time) { return time >= 0 && time < std::int64_t{1} << 58; }

class DotnetAdapter : public Adapter {
public:
    explicit DotnetAdapter(const Context& context)
        : Adapter(context.sink),
          memory_(MemoryLimits(Process(context.pid)).bytes()),
          modules_(context.pid),
          publisher_(context.sink, context.demand, modules_) {}

    bool on_record(std::uint32_t type, std::string_view bytes) override {
        switch (type) {
            case DOTNET_RECORD_PROCESS: return take_process(bytes);
            case DOTNET_RECORD_EVENT: return take_event(bytes);
            case DOTNET_RECORD_CALL: return take_call(bytes);
            case DOTNET_RECORD_MODULE: return take_module(bytes);
            default: return false;
        }
    }

    std::string_view name_of_record(std::uint32_t type) const override {
        constexpr std::string_view names[] = {"process", "event", "call", "module"};
        return names[type - DOTNET_RECORD_PROCESS];
    }

    Ns settle(Ns now) override {
        if (now - published_at_ >= publishing_period) publish_samples(now);
        return std::clamp(collections_.open_since().value_or(now), now - longest_wait, now);
    }

    void describe_memory(MemoryLayout& layout, std::span<const Area> areas,
                         const AddressSpace& /*space*/) const override {
        describe_areas(layout, areas);
    }

    void prepare_to_detach() override { runs_on_ = true; }

    void finish(Ns now) override {
        collections_.cut_off(now, true);
        if (!uncaught_.empty() && !runs_on_) publish_failure(uncaught_.begin()->second, now, true);
        publish_samples(now);
        publisher_.finish(now);
    }

private:
    struct Site {
        std::u16string type;
        std::string frames;  ///< as the probe sends them
        std::int64_t tid;
        std::string thread;
        bool large;

        auto operator<=>(const Site&) const = default;
    };
    struct Failure {
        std::int64_t tid;
        std::string thread;
        Frames frames;
    };
    struct Estimate {
        double bytes = 0;
        double objects = 0;
        std::int64_t largest = 0;
    };

    static bool is_time(std::int64_t time) { return time >= 0 && Ns(time) < monotonic_now() + 1min; }

    static std::vector<dotnet_frame> frames_in(std::string_view bytes) {
        std::vector<dotnet_frame> frames;
        while (const auto frame = eat_struct<dotnet_frame>(bytes)) frames.push_back(*frame);
        return frames;
    }

    bool take_process(std::string_view bytes) {
        const auto head = eat_struct<dotnet_process_record>(bytes);
        if (!head || !is_time(head->time) || !is_cpu_time(head->gc_cpu) || !is_cpu_time(head->process_cpu))
            return false;
        const std::string title(eat_until(bytes, '\0').substr(0, longest_type));
        const std::string_view config = eat_until(bytes, '\0');
        const Settings settings(config, bytes);
        std::vector<GcSetting> chosen;
        for (const auto& [name, value] : settings.all()) {
            chosen.push_back(GcSetting().name(name).number(value).chosen_by(Chooser::user));
        }
        std::vector<Capability> listed;
        for (const auto& [name, reason] : capabilities) {
            listed.push_back(Capability().name(name).reason(reason != nullptr ? reason : ""));
        }
        const std::string version = fmt::format("{}.{}.{}", head->version[0], head->version[1], head->version[2]);
        const std::string command = text_of(head->command);
        const bool in_container = memory_ < sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);

        ProcessStart start(Ns(head->time));
        start.runtime(".NET").version(version).collector(head->server != 0 ? "Server GC" : "Workstation GC");
        start.command(command).title(title).parent_pid(static_cast<pid_t>(head->parent_pid));
        start.heap_max_bytes(settings.heap_limit(memory_, in_container)).joined_late(head->attached != 0);
        sink_.publish(start.settings(chosen).capabilities(listed));
        publisher_.publish_cpu(start.time(),
                               CpuReading{Ns(head->gc_cpu), Ns(std::max(head->gc_cpu, head->process_cpu))});
        return true;
    }

    bool take_event(std::string_view bytes) {
        const auto head = eat_struct<dotnet_event_record>(bytes);
        return head && is_time(head->time) && is_cpu_time(head->gc_cpu) && is_cpu_time(head->process_cpu) &&
               collections_.add(*head, bytes);
    }

    bool take_module(std::string_view bytes) {
        const auto head = eat_struct<dotnet_module_record>(bytes);
        if (!head || bytes.size() > PATH_MAX) return false;
        modules_.add(head->module, to_utf8(Fields(bytes).text()));
        return true;
    }

    bool take_call(std::string_view bytes) {
        const auto head = eat_struct<dotnet_call_record>(bytes);
        if (!head || head->frames > PROBE_MOST_FRAMES) return false;
        Fields fields(bytes);
        const std::string_view frames = fields.take(head->frames * sizeof(dotnet_frame));
        if (head->id == DOTNET_ALLOCATION_TICK) return take_sample(*head, frames, fields);
        if (head->id == DOTNET_THROW || head->id == DOTNET_CATCH) return take_exception(*head, frames, fields.rest());
        collections_.add(Caller{fields.u32(), head->tid, text_of(head->thread), frames_in(frames)});
        return head->id == DOTNET_TRIGGERED && fields.ok();
    }

    /// An OutOfMemoryException that nothing catches ends the process.
    bool take_exception(const dotnet_call_record& head, std::string_view frames, std::string_view payload) {
        const auto type = eat_struct<dotnet_frame>(payload);
        if (!type || !is_time(head.time)) return false;
        if (modules_.type_of(*type) != out_of_memory) return true;
        if (head.id == DOTNET_CATCH) {
            uncaught_.erase(head.tid);
        } else if (uncaught_.size() < most_waiting_sites) {
            uncaught_[head.tid] = {head.tid, text_of(head.thread), modules_.frames_of(frames_in(frames))};
            publish_failure(uncaught_[head.tid], Ns(head.time), false);
        }
        return true;
    }

    void publish_failure(const Failure& failure, Ns time, bool fatal) {
        const std::vector<StackFrame> stack = listed(failure.frames);
        OutOfMemory event = OutOfMemory(time).memory(MemoryKind::heap).message(out_of_memory).fatal(fatal);
        sink_.publish(event.tid(failure.tid).thread(failure.thread).stack(stack));
    }

    /// The event has the bytes allocated since the last one, and the object that brought them past the threshold.
    bool take_sample(const dotnet_call_record& head, std::string_view frames, Fields& fields) {
        constexpr std::uint32_t in_large_heap = 1;
        const bool large = fields.skip(4).u32() == in_large_heap;
        const double bytes = static_cast<double>(fields.skip(2).size()) * head.weight;
        const std::u16string type = fields.skip(8).text().substr(0, longest_type);
        const std::int64_t size = fields.skip(12).size();
        if (!fields.ok() || size == 0 || !(head.weight >= 1 && head.weight < 1e6)) return false;
        if (sites_.size() == most_waiting_sites) publish_samples(monotonic_now());
        Estimate& estimate = sites_[{type, std::string(frames), head.tid, text_of(head.thread), large}];
        estimate.bytes += bytes;
        estimate.objects += bytes / static_cast<double>(size);
        estimate.largest = std::max(estimate.largest, size);
        return true;
    }

    void publish_samples(Ns now) {
        published_at_ = now;
        for (const auto& [site, estimate] : std::exchange(sites_, {})) {
            const std::string type = source_name(to_utf8(site.type));
            const Frames frames = modules_.frames_of(frames_in(site.frames));
            const std::vector<StackFrame> stack = listed(frames);
            AllocationSample sample(now);
            sample.object_class(type).bytes(static_cast<std::int64_t>(std::min(estimate.bytes, 1e17)));
            sample.objects(estimate.objects).object_bytes(estimate.largest).large(site.large);
            sink_.publish(sample.tid(site.tid).thread(site.thread).stack(stack));
        }
    }

    std::optional<std::int64_t> memory_;
    Modules modules_;
    Publisher publisher_;
    Collections collections_{publisher_};
    std::map<Site, Estimate> sites_;
    Ns published_at_{};
    std::map<std::int64_t, Failure> uncaught_;  ///< by thread
    bool runs_on_ = false;
};

}  // namespace

/// A runtime that cannot load a profiler of this list runs on in silence. Other profilers keep their places in it.
void inject(Launch& launch, const std::string& probes) {
    const std::string probe = probes + "/dotnet.so";
    if (probe.find_first_of(";=") != std::string::npos) {
        return launch.notes.push_back(".NET programs are not traced: their list of profilers cannot name " + probe);
    }
    for (const char* name : {"DOTNET_EnableDiagnostics", "DOTNET_EnableDiagnostics_Profiler"}) {
        const char* value = std::getenv(name);
        if (value != nullptr && value == std::string_view("0") && name_of_file(launch.program) == "dotnet")
            launch.notes.push_back(fmt::format(".NET programs are not traced while {} is 0", name));
    }
    const char* enabled = std::getenv("CORECLR_ENABLE_NOTIFICATION_PROFILERS");
    // The runtime reads only one list, and prefers one that is for its kind of machine.
    for (const std::string kind : {"", "_64", "_ARM64"}) {
        const std::string name = "CORECLR_NOTIFICATION_PROFILERS" + kind;
        const char* given = std::getenv(name.c_str());
        if (given == nullptr && !kind.empty()) continue;
        // The user's own stay off if they were.
        std::string_view rest = given != nullptr && enabled != nullptr && enabled != std::string_view("0") ? given : "";
        std::string list;
        while (!rest.empty()) {
            const std::string_view entry = eat_until(rest, ';');
            if (!entry.empty() && !entry.ends_with(DOTNET_PROBE_CLASS)) list.append(entry).append(";");
        }
        launch.environment[name] = list.append(probe).append("=" DOTNET_PROBE_CLASS ";");
    }
    launch.environment["CORECLR_ENABLE_NOTIFICATION_PROFILERS"] = "1";
}

std::unique_ptr<Adapter> adapt(const Adapter::Context& context) { return std::make_unique<DotnetAdapter>(context); }

}  // namespace gctap::dotnet
