#pragma once

#include <gctap/plugin.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gctap {

/// An option's value, in the member that its type uses (see gctap_value).
struct Value {
    std::int64_t number = 0;
    double real = 0;
    std::string text;
    std::vector<std::int64_t> numbers;

    bool operator==(const Value&) const = default;
};

struct OptionSpec {
    std::string name;
    std::string help;
    std::uint32_t type = 0;
    std::optional<Value> default_value;
    std::vector<std::string> choices;
    std::optional<std::pair<double, double>> bounds;

    bool operator==(const OptionSpec&) const = default;
};

/// What a plugin says of itself.
struct Manifest {
    std::string path;
    std::string name;
    std::string version;
    std::string description;
    std::string extension;
    int abi_minor = 0;
    std::uint32_t instances = 0;
    std::uint32_t output = GCTAP_OUTPUT_RECORDS;
    std::vector<OptionSpec> options;
    std::vector<std::string> hooks;

    bool operator==(const Manifest&) const = default;
};

bool is_plugin_name(const std::string& name);

/// Runs none of the plugin's code. Throws Error, with a plain reason, unless this gctap can run the plugin.
Manifest read_manifest(const std::string& path);

}  // namespace gctap
