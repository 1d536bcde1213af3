#include "runtimes/openj9/log/settings.h"

#include <algorithm>

#include "system/scan.h"

namespace gctap::openj9 {
namespace {

/// Such as "64m".
std::optional<std::int64_t> size_in(std::string_view text) {
    const auto number = eat_integer(text);
    const std::size_t unit = text.size() == 1 ? std::string_view("kKmMgGtT").find(text[0]) : std::string_view::npos;
    if (!number || (!text.empty() && unit == std::string_view::npos)) return std::nullopt;
    const std::size_t shift = text.empty() ? 0 : 10 * (unit / 2 + 1);
    return *number >= 0 && *number < std::int64_t{1} << (56 - shift) ? std::optional(*number << shift) : std::nullopt;
}

std::string_view name_of_setting(const GcSetting& setting) { return setting.name(); }

}  // namespace

GcSetting& Settings::named(const char* name) {
    const auto found = std::ranges::find(all_, std::string_view(name), name_of_setting);
    return found != all_.end() ? *found : all_.emplace_back().name(name);
}

std::optional<std::int64_t> Settings::number_of(std::string_view name) const {
    const auto found = std::ranges::find(all_, name, name_of_setting);
    return found != all_.end() ? found->number() : std::nullopt;
}

void Settings::add_option(std::string_view option) {
    constexpr std::pair<std::string_view, const char*> options[] = {
        {"-Xmx", "Xmx"},  {"-Xms", "Xms"},  {"-Xmnx", "Xmnx"},       {"-Xmns", "Xmns"},
        {"-Xmn", "Xmnx"}, {"-Xmn", "Xmns"}, {"-Xsoftmx", "Xsoftmx"}, {"-Xgcthreads", "Xgcthreads"},
    };
    knows_options_ = true;
    for (const auto& [start, name] : options) {
        std::string_view value = option;
        if (const auto size = eat(value, start) ? size_in(value) : std::nullopt)
            named(name).number(size).chosen_by(Chooser::user);
    }
}

void Settings::set(const char* name, std::optional<std::int64_t> number) {
    if (number) named(name).number(number);
}

std::vector<GcSetting> Settings::list(std::string_view policy) const {
    Settings all = *this;
    const auto heap = number_of("Xmx");
    if (policy != "gencon" && policy != "balanced") {
        std::erase_if(all.all_, [](const GcSetting& each) { return each.name().starts_with("Xmn"); });
    } else if (policy == "gencon" && knows_options_ && heap && !number_of("Xmnx")) {
        all.named("Xmnx").number(std::max(*heap / 4, number_of("Xmns").value_or(0)));
    }
    for (GcSetting& setting : all.all_) {
        if (knows_options_ && setting.chosen_by() == Chooser::unknown) setting.chosen_by(Chooser::runtime);
    }
    return all.all_;
}

}  // namespace gctap::openj9
