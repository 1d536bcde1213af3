#include "setup.hpp"

namespace diagnosis {

Setup::Setup(const ProcessStart& process)
    : version(process.version()),
      heap_max_bytes(process.heap_max_bytes()),
      memory_limit_bytes(process.memory_limit_bytes()),
      processors(process.processors()) {
    for (const GcSetting& setting : process.settings())
        settings_[std::string(setting.name())] = {setting.number(), setting.chosen_by()};
}

std::optional<std::int64_t> Setup::number(std::string_view setting) const {
    const auto found = settings_.find(setting);
    return found != settings_.end() ? found->second.number : std::nullopt;
}

Chooser Setup::chooser(std::string_view setting) const {
    const auto found = settings_.find(setting);
    return found != settings_.end() ? found->second.chosen_by : Chooser::unknown;
}

std::optional<std::int64_t> Setup::affordable(std::int64_t wanted, std::int64_t now) const {
    const std::int64_t size = std::min(wanted, memory_limit_bytes ? *memory_limit_bytes / 4 * 3 : 2 * now);
    return size >= now + now / 4 ? std::optional(size) : std::nullopt;
}

}  // namespace diagnosis
