// The runtime, its collector and their settings: what advice and remedies must fit.
#pragma once

#include <algorithm>
#include <charconv>
#include <gctap/events.hpp>
#include <initializer_list>
#include <map>

namespace diagnosis {

using namespace gctap;

inline constexpr std::int64_t megabyte = 1 << 20;

enum class Collector {
    unknown,
    serial,
    parallel,
    cms,
    g1,
    zgc,
    shenandoah,
    openj9,
    v8,
    cpython,
    boehm,
    ruby,
    go,
    dotnet
};

class Setup {
public:
    explicit Setup(const ProcessStart& process)
        : heap_max_bytes(process.heap_max_bytes()),
          memory_limit_bytes(process.memory_limit_bytes()),
          processors(process.processors()),
          is_dotnet_server(process.collector() == "Server GC") {
        constexpr std::pair<std::string_view, Collector> names[] = {{"Serial", Collector::serial},
                                                                    {"Parallel", Collector::parallel},
                                                                    {"CMS", Collector::cms},
                                                                    {"G1", Collector::g1},
                                                                    {"ZGC", Collector::zgc},
                                                                    {"Generational ZGC", Collector::zgc},
                                                                    {"Shenandoah", Collector::shenandoah},
                                                                    {"Generational Shenandoah", Collector::shenandoah},
                                                                    {"OpenJ9", Collector::openj9},
                                                                    {"V8", Collector::v8},
                                                                    {"CPython", Collector::cpython},
                                                                    {"Boehm", Collector::boehm},
                                                                    {"Ruby", Collector::ruby},
                                                                    {"Go", Collector::go},
                                                                    {".NET", Collector::dotnet}};
        for (const auto& [name, value] : names) {
            if (name == process.collector() || name == process.runtime()) collector_ = value;
        }
        hotspot_ =
            process.runtime() == "HotSpot" || (collector_ > Collector::unknown && collector_ < Collector::openj9);
        // Up to JDK 8, "1.8.0" is the name of version 8. A log without a version may be of an earlier one still.
        std::string_view version = process.version();
        if (hotspot_ && version.starts_with("1.")) version.remove_prefix(2);
        const char* dot = std::from_chars(version.begin(), version.end(), major_version).ptr;
        if (dot != version.end()) std::from_chars(dot + 1, version.end(), minor_version);
        if (version == "8 or earlier") major_version = 7;
        for (const GcSetting& setting : process.settings()) {
            settings_[std::string(setting.name())] = {setting.number(), setting.chosen_by()};
        }
    }

    bool is(std::initializer_list<Collector> any) const { return std::count(any.begin(), any.end(), collector_) > 0; }
    bool is(Collector one) const { return collector_ == one; }
    bool is_hotspot() const { return hotspot_; }
    bool is_jdk_before(int version) const { return hotspot_ && major_version > 0 && major_version < version; }
    bool is_jvm() const { return hotspot_ || is(Collector::openj9); }
    /// Such a heap has no maximum, however long it keeps one size.
    bool sizes_heap_by_live_data() const { return is({Collector::ruby, Collector::go}); }

    std::optional<std::int64_t> number(const std::string& setting) const {
        return settings_.contains(setting) ? settings_.at(setting).number : std::nullopt;
    }
    Chooser chooser(const std::string& setting) const {
        return settings_.contains(setting) ? settings_.at(setting).chosen_by : Chooser::unknown;
    }

    /// The part of a heap of this size in which long-lived data must fit.
    std::int64_t room_for_old(std::int64_t heap) const {
        if (const auto old = number("max-old-space-size"); old > 0) return *old;
        if (!is({Collector::serial, Collector::parallel, Collector::cms})) return heap;
        const auto young = number("MaxNewSize");
        return heap - (young > 0 && young < heap ? *young : heap / 3);
    }

    /// As much of a `wanted` heap as leaves a quarter of the process's memory for the rest; at most twice what it has
    /// `now` if that memory is unknown. Absent if that is not clearly more than it has `now`.
    std::optional<std::int64_t> affordable(std::int64_t wanted, std::int64_t now) const {
        const std::int64_t size = std::min(wanted, memory_limit_bytes ? *memory_limit_bytes / 4 * 3 : 2 * now);
        return size >= now + now / 4 ? std::optional(size) : std::nullopt;
    }

    std::optional<std::int64_t> heap_max_bytes;
    std::optional<std::int64_t> memory_limit_bytes;
    std::optional<double> processors;
    bool is_dotnet_server;
    int major_version = 0;  // 0 if it is unknown
    int minor_version = 0;

private:
    struct Value {
        std::optional<std::int64_t> number;
        Chooser chosen_by = Chooser::unknown;
    };

    Collector collector_ = Collector::unknown;
    bool hotspot_ = false;
    std::map<std::string, Value> settings_;
};

/// A size as a JVM's flag takes it, rounded to a figure that a person would write: "64m", "3g".
inline std::string flag_size(std::int64_t bytes) {
    std::int64_t megabytes = std::max<std::int64_t>(bytes / megabyte + (bytes % megabyte > 0 ? 1 : 0), 1);
    std::int64_t step = 1;
    while (step <= megabytes / 16) step *= 2;
    megabytes = (megabytes + step / 2) / step * step;
    return megabytes % 1024 == 0 ? std::to_string(megabytes / 1024) + "g" : std::to_string(megabytes) + "m";
}

}  // namespace diagnosis
