#include "isolation/frames.h"

#include "config/values.h"
#include "system/scan.h"

namespace gctap {

std::string plan_bytes(const TracerPlan& plan) {
    std::string bytes;
    // YAML can put a NUL in text, and a plugin would see no further than that.
    const auto add = [&](const std::string& word) { bytes.append(word, 0, word.find('\0')).push_back('\0'); };
    const Rotation rotation = plan.output.rotation.value_or(Rotation{});
    add(plan.manifest.path);
    add(plan.output.pattern);
    add(plan.output.extension);
    add(std::to_string(plan.format));
    add(std::to_string(rotation.size_bytes));
    add(std::to_string(rotation.keep));
    const RetentionLimit retention = plan.output.retention.value_or(RetentionLimit{});
    add(std::to_string(retention.size_bytes));
    add(std::to_string(retention.files));
    add(plan.output.announced ? "true" : "false");
    for (const OptionSpec& option : plan.manifest.options) {
        const auto found = plan.options.find(option.name);
        if (found == plan.options.end() || found->second == option.default_value) continue;
        add(option.name + "=" + value_text(option, found->second));
    }
    return bytes;
}

TracerPlan plan_from(std::string_view bytes) {
    const auto word = [&] { return std::string(eat_until(bytes, '\0')); };
    TracerPlan plan = default_plan(read_manifest(word()));
    plan.output.pattern = word();
    plan.output.extension = word();
    plan.format = parse_integer(word());
    const Rotation rotation{parse_integer(word()), parse_integer(word())};
    if (rotation.size_bytes > 0) plan.output.rotation = rotation;
    const RetentionLimit retention{parse_integer(word()), parse_integer(word())};
    if (retention.size_bytes > 0) plan.output.retention = retention;
    plan.output.announced = parse_bool(word());
    while (!bytes.empty()) apply_setting(plan, word());
    return plan;
}

}  // namespace gctap
