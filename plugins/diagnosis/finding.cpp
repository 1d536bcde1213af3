#include "finding.hpp"

namespace diagnosis {

std::string Remedy::environment_text() const {
    std::string all;
    for (const auto& [name, value] : environment) all.append(all.empty() ? "" : " ").append(name + "=").append(value);
    return all;
}

bool Remedy::overlaps(const Remedy& other) const {
    const auto setting_of = [](std::string_view flag) {
        return flag.substr(
            0, flag.find('=') != std::string_view::npos ? flag.find('=') : flag.find_first_of("0123456789"));
    };
    const auto is_in_other = [&](const std::string& flag) {
        return std::ranges::count(other.flags, setting_of(flag), setting_of) > 0;
    };
    const auto is_set_by_other = [&](const auto& variable) { return other.environment.contains(variable.first); };
    return std::ranges::any_of(flags, is_in_other) || std::ranges::any_of(environment, is_set_by_other) ||
           (!code.empty() && !other.code.empty());
}

Json Remedy::settings_json(Json json) const {
    if (!flags.empty()) json.add_texts("flags", flags);
    Json variables;
    for (const auto& [name, value] : environment) variables.add(name, value);
    if (!variables.empty()) json.add("environment", variables);
    return json.add("code", code);
}

Json Remedy::json() const {
    const Json cost =
        Json().add("more_memory_bytes", price.more_memory_bytes).add("longest_pause_ms", price.longest_pause);
    return settings_json().add("price", cost);
}

Json Finding::json(Json record) const {
    record.add("finding", name).add("severity", fatal ? "fatal" : "harm").add("thread", thread).add("cost_ms", cost);
    record.add("evidence", evidence).add("advice", advice);
    if (has_no_end) record.add("unbounded", true);
    if (code) record.add("class", code->object_class).add("stack", stack_json(code->frames_that_matter()));
    if (!figures.empty()) record.add("figures", figures);
    if (!remedy.empty()) record.add("remedy", remedy.json());
    if (during) record.add("from_ms", during->from).add("to_ms", during->to);
    return record.add("worst_at_ms", worst_at);
}

Json LedgerLine::json() const {
    Json json = Json().add("cause", names_of(cause).key).add("description", names_of(cause).text);
    json.add("stopped_ms", stopped).add("stall_ms", stalled);
    return json.add("concurrent_cpu_ms", concurrent_cpu).add("finding", finding);
}

}  // namespace diagnosis
