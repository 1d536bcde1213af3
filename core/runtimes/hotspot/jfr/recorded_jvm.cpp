#include "runtimes/hotspot/jfr/recorded_jvm.h"

#include <algorithm>

#include "runtimes/hotspot/jvm_identity.h"
#include "runtimes/hotspot/reported_flags.h"
#include "runtimes/shared/jvmti/title.h"
#include "system/clock.h"
#include "system/scan.h"

namespace gctap::hotspot::jfr {
namespace {

using Description = LogPlayback::Description;

constexpr Ns longest_uptime = 10 * 366 * 24h;

/// The names of young and old collections. Serial's old collector has served the others too, so its young one names it.
constexpr std::pair<std::string_view, Collector> collectors[] = {
    {"G1", Collector::g1},
    {"ConcurrentMarkSweep", Collector::cms},
    {"Parallel", Collector::parallel},
    {"ZGC ", Collector::generational_z},
    {"Z", Collector::z},
    {"Shenandoah ", Collector::generational_shenandoah},
    {"Shenandoah", Collector::shenandoah},
    {"DefNew", Collector::serial},
};

/// JDK 8 lists a flag of 64 bits twice, and first with half of them.
constexpr std::string_view flag_types[] = {"jdk.IntFlag", "jdk.UnsignedIntFlag", "jdk.LongFlag", "jdk.UnsignedLongFlag",
                                           "jdk.BooleanFlag"};

Collector collector_of(const Chunk& chunk) {
    const Value configuration = chunk.first("jdk.GCConfiguration");
    const std::string names[] = {configuration["oldCollector"].text(), configuration["youngCollector"].text(),
                                 chunk.first("jdk.GarbageCollection")["name"].text()};
    for (const std::string& name : names) {
        for (const auto& [prefix, collector] : collectors) {
            if (name.starts_with(prefix)) return collector;
        }
    }
    return Collector::unknown;
}

/// "OpenJDK 64-Bit Server VM (25.472-b08) for linux-amd64 JRE (1.8.0_472-b08), built on ..." has "1.8.0_472-b08".
std::string version_in(std::string_view text) {
    const std::size_t end = text.find("), built on");
    const std::size_t start = end != std::string_view::npos ? text.rfind('(', end) : end;
    return start != std::string_view::npos ? std::string(text.substr(start + 1, end - start - 1)) : "";
}

std::string title_in(const Chunk& chunk, const std::string& command) {
    std::string class_path;
    chunk.for_each("jdk.InitialSystemProperty", [&](const Value& property) {
        if (property["key"].text() == "java.class.path") class_path = property["value"].text();
    });
    // With -jar the class path is one jar. A longer one is never the start of a command.
    std::string_view title = jvmti::title_of(command, class_path);
    if (title.ends_with(".jar")) title.remove_prefix(title.find_last_of("/\\") + 1);
    return std::string(title);
}

Chooser chooser_of(const std::string& origin, bool is_switch) {
    if (origin.empty()) return Chooser::unknown;
    // A size that the JVM has worked out may be the user's, rounded.
    if (origin == "Ergonomic" || origin == "Internal") return is_switch ? Chooser::runtime : Chooser::unknown;
    return origin == "Default" ? Chooser::runtime : Chooser::user;
}

/// Nothing unless it is one of the collector's flags.
std::optional<LogPlayback::Setting> setting_of(const Value& flag, std::string_view value_field, bool is_switch) {
    LogPlayback::Setting setting{flag["name"].text()};
    const auto is_in = [&](const auto& names) { return std::ranges::find(names, setting.name) != std::end(names); };
    const bool names_collector = is_in(collector_flags);
    if (!names_collector && !is_in(reported_flags)) return std::nullopt;
    setting.number = flag[value_field].integer();
    if (!setting.number || (names_collector && setting.number == 0)) return std::nullopt;
    // The JVM writes "no limit" as a number near the largest, and "not set" as -1 in the flags that have a sign.
    const bool has_sign = setting.name == "ActiveProcessorCount" || setting.name.starts_with("CMSInitiating");
    if (!flag[value_field].amount() && !(has_sign && setting.number == -1)) {
        setting.number.reset();
        setting.text = "unlimited";
    }
    setting.chosen_by = chooser_of(flag["origin"].text(), is_switch);
    return setting;
}

void add_settings(const Chunk& chunk, Collector collector, Description& process) {
    const Value heap = chunk.first("jdk.GCHeapConfiguration");
    process.set("MaxHeapSize", heap["maxSize"].amount());
    process.set("InitialHeapSize", heap["initialSize"].amount());
    const auto add = [&](const LogPlayback::Setting& setting) {
        std::erase_if(process.settings, [&](const auto& each) { return each.name == setting.name; });
        process.settings.push_back(setting);
    };
    for (const std::string_view type : flag_types) {
        chunk.for_each(type, [&](const Value& flag) {
            if (const auto setting = setting_of(flag, "value", type == "jdk.BooleanFlag")) add(*setting);
        });
    }
    // JDK 8 sets no flag when it falls back on Serial.
    if (collector == Collector::serial && chunk.has("jdk.BooleanFlag") && !process.setting("UseSerialGC")) {
        add({"UseSerialGC", 1, "", Chooser::runtime});
    }
    process.heap_max_bytes = process.setting("MaxHeapSize");
}

std::optional<double> processors_of(const Chunk& chunk) {
    const Value container = chunk.first("jdk.ContainerConfiguration");
    auto count = container["effectiveCpuCount"].amount();
    if (count <= 0) count = chunk.first("jdk.CPUInformation")["hwThreads"].amount();
    if (count <= 0) return std::nullopt;
    const auto quota = static_cast<double>(container["cpuQuota"].amount().value_or(0));
    const auto period = static_cast<double>(container["cpuSlicePeriod"].amount().value_or(0));
    const auto usable = static_cast<double>(count.value_or(0));
    return quota > 0 && period > 0 ? std::min(usable, quota / period) : usable;
}

}  // namespace

JvmIdentity::JvmIdentity(const Chunk& chunk) {
    const Value jvm = chunk.first("jdk.JVMInformation");
    if (const auto id = jvm["pid"].amount(); id > 0) pid = id;
    const auto milliseconds = jvm["jvmStartTime"].amount().value_or(0);
    if (milliseconds > 0 && milliseconds < Ns::max() / 1ms) started = 1ms * milliseconds;
}

// HotSpot's ticks count from its start, as the times in its log do. Other writers' count from anywhere.
Ns uptime_at_start_of(const Chunk& chunk) {
    const Header& header = chunk.header();
    const double seconds = static_cast<double>(header.start_ticks) / static_cast<double>(header.ticks_per_second);
    const Ns by_ticks(static_cast<std::int64_t>(std::clamp(seconds * 1e9, 0.0, 1.0 * longest_uptime.count())));
    const auto started = JvmIdentity(chunk).started;
    const Ns by_date = started ? std::clamp(header.wall_clock - *started, Ns{}, longest_uptime) : by_ticks;
    return std::chrono::abs(by_ticks - by_date) < 1min ? by_ticks : by_date;
}

std::optional<std::int64_t> container_limit(const Chunk& chunk) {
    const auto limit = chunk.first("jdk.ContainerConfiguration")["memoryLimit"].amount();
    return limit > 0 ? limit : std::nullopt;
}

Collector describe_jvm(const Chunk& chunk, Description& process) {
    const Value jvm = chunk.first("jdk.JVMInformation");
    const Collector collector = collector_of(chunk);
    const char* other = other_jvm_named(jvm["jvmName"].text());
    process.runtime = other != nullptr ? other : "HotSpot";
    process.version = version_in(jvm["jvmVersion"].text());
    process.collector = name_of(collector);
    process.pid = JvmIdentity(chunk).pid;
    process.title = title_in(chunk, jvm["javaArguments"].text());
    if (!process.title.empty()) process.command = "java";
    process.utc_offset_s = chunk.metadata().utc_offset_s();
    process.processors = processors_of(chunk);
    const auto machine = chunk.first("jdk.PhysicalMemory")["totalSize"].amount();
    const auto container = container_limit(chunk);
    process.memory_limit_bytes = container && machine > 0 ? std::min(container, machine)
                                 : machine > 0            ? machine
                                                          : container;
    add_settings(chunk, collector, process);
    return collector;
}

void publish_changed_flags(const TimedEvents& events, Sink& sink) {
    for (const std::string_view type : flag_types) {
        events.for_each(std::string(type) + "Changed", [&](const Value& flag, Interval when) {
            const auto setting = setting_of(flag, "newValue", type == "jdk.BooleanFlag");
            if (!setting || setting->chosen_by != Chooser::user) return;
            const GcSetting changed[] = {
                GcSetting().name(setting->name).number(setting->number).text(setting->text).chosen_by(Chooser::user)};
            sink.publish(SettingsChanged(when.to).settings(changed));
        });
    }
}

RecordedEvents::RecordedEvents(const Chunk& chunk) : chunk_(chunk) {
    chunk.for_each("jdk.ActiveSetting", [&](const Value& setting) {
        const Type* type = chunk.metadata().with_id(setting["id"].integer().value_or(0));
        std::string name = setting["name"].text();
        if (name == "enabled" || name == "threshold")
            settings_.try_emplace({type, std::move(name)}, setting["value"].text());
    });
}

std::string RecordedEvents::setting(std::string_view type, const char* name) const {
    const Type* known = chunk_.metadata().named(type);
    const auto found = settings_.find({known, name});
    return known != nullptr && found != settings_.end() ? found->second : "";
}

std::optional<std::string> RecordedEvents::threshold(std::string_view type) const {
    const std::string text = setting(type, "threshold");
    std::string_view number = text;
    return eat_integer(number).value_or(0) > 0 ? std::optional(text) : std::nullopt;
}

}  // namespace gctap::hotspot::jfr
