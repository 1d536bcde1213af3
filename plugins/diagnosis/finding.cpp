#include "finding.hpp"

namespace diagnosis {

std::string Remedy::environment_text() const {
    std::string text;
    for (const auto& [name, value] : environment) text.append(text.empty() ? "" : " ").append(name + "=").append(value);
    return text;
}

Json Remedy::json() const {
    Json json;
    if (!flags.empty()) json.add_texts("flags", flags);
    Json variables;
    for (const auto& [name, value] : environment) variables.add(name, value);
    if (!variables.empty()) json.add("environment", variables);
    return json.add("code", code);
}

Json Finding::json(Json record) const {
    record.add("finding", name).add("severity", fatal ? "fatal" : "harm").add("thread", thread).add("cost_ms", cost);
    record.add("evidence", evidence).add("advice", advice);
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
