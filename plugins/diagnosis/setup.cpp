#include "setup.hpp"

namespace diagnosis {

Setup::Setup(const ProcessStart& process)
    : pid(process.pid()),
      version(process.version()),
      heap_max_bytes(process.heap_max_bytes()),
      memory_limit_bytes(process.memory_limit_bytes()),
      processors(process.processors()) {
    add(process.settings());
}

void Setup::add(const List<GcSetting>& settings) {
    constexpr std::size_t most_settings = 256;
    for (const GcSetting& setting : settings) {
        if (settings_.size() < most_settings || settings_.contains(setting.name()))
            settings_[std::string(setting.name())] = {setting.number(), setting.chosen_by()};
    }
}

std::optional<std::int64_t> Setup::number(std::string_view setting) const {
    const auto found = settings_.find(setting);
    return found != settings_.end() ? found->second.number : std::nullopt;
}

Chooser Setup::chooser(std::string_view setting) const {
    const auto found = settings_.find(setting);
    return found != settings_.end() ? found->second.chosen_by : Chooser::unknown;
}

}  // namespace diagnosis
