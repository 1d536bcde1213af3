#include "runtimes/dotnet/settings.h"

#include <algorithm>

#include "system/scan.h"

namespace gctap::dotnet {
namespace {

/// Each setting's name in the environment, and its documented one in runtimeconfig.json, after "System.GC.".
constexpr std::pair<const char*, const char*> names[] = {
    {"gcServer", "Server"},
    {"gcConcurrent", "Concurrent"},
    {"GCHeapCount", "HeapCount"},
    {"GCHeapHardLimit", "HeapHardLimit"},
    {"GCHeapHardLimitPercent", "HeapHardLimitPercent"},
    {"GCHeapHardLimitSOH", "HeapHardLimitSOH"},
    {"GCHeapHardLimitSOHPercent", "HeapHardLimitSOHPercent"},
    {"GCgen0size", "Gen0Size"},
    {"GCgen0MaxBudget", "Gen0MaxBudget"},
    {"GCLOHThreshold", "LOHThreshold"},
    {"GCConserveMemory", "ConserveMemory"},
    {"GCDynamicAdaptationMode", "DynamicAdaptationMode"},
};

/// A number in the environment is hexadecimal, with or without "0x".
std::optional<std::int64_t> in_environment(std::string_view variables, const std::string& name) {
    while (!variables.empty()) {
        std::string_view variable = eat_until(variables, '\0');
        if (!eat(variable, name) || !eat(variable, "=")) continue;
        if (!eat(variable, "0x")) eat(variable, "0X");
        return eat_integer(variable, 16);
    }
    return std::nullopt;
}

std::optional<std::int64_t> in_config(std::string_view config, const std::string& name) {
    std::string_view value = trimmed(after(config, "\"System.GC." + name + '"'));
    if (!eat(value, ":")) return std::nullopt;
    value = trimmed(value);
    eat(value, "\"");
    if (value.starts_with("true") || value.starts_with("false")) return value.starts_with("true") ? 1 : 0;
    return eat(value, "0x") || eat(value, "0X") ? eat_integer(value, 16) : eat_integer(value);
}

}  // namespace

Settings::Settings(std::string_view config, std::string_view variables) {
    constexpr std::int64_t largest = std::int64_t{1} << 50;
    for (const auto& [name, documented] : names) {
        auto value = in_environment(variables, std::string("DOTNET_") + name);
        if (!value) value = in_environment(variables, std::string("COMPlus_") + name);
        if (!value) value = in_config(config, documented);
        if (!value) value = in_config(config, name);
        if (value && *value >= 0 && *value < largest) settings_.push_back({name, *value});
    }
}

std::int64_t Settings::value_of(std::string_view name) const {
    const auto found =
        std::find_if(settings_.begin(), settings_.end(), [&](const Setting& each) { return each.name == name; });
    return found != settings_.end() ? found->value : 0;
}

std::optional<std::int64_t> Settings::heap_limit(std::optional<std::int64_t> memory, bool in_container) const {
    constexpr std::int64_t least_by_default = 20 << 20;
    // The small, large and pinned heaps then have a limit each, and no one figure says how full the heap is.
    if (value_of("GCHeapHardLimitSOH") > 0 || value_of("GCHeapHardLimitSOHPercent") > 0) return std::nullopt;
    if (const std::int64_t limit = value_of("GCHeapHardLimit"); limit > 0) return limit;
    if (!memory) return std::nullopt;
    const std::int64_t percent = value_of("GCHeapHardLimitPercent");
    if (percent > 0 && percent < 100) return *memory * percent / 100;
    return in_container ? std::optional(std::max(*memory / 4 * 3, least_by_default)) : std::nullopt;
}

}  // namespace gctap::dotnet
