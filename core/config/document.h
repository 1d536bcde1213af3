// YAML as a tree that knows where each part stands, without what yaml-cpp would accept in silence.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "system/error.h"

namespace gctap {

constexpr std::size_t largest_config_bytes = std::size_t{1} << 20;

/// Runs `step`, and puts `place` before the text of any Error that it throws.
template <class Step>
auto at_place(const std::string& place, Step step) {
    try {
        return step();
    } catch (const Error& error) {
        throw Error("{}: {}", place, error.what());
    }
}

struct YamlNode {
    enum class Kind { nothing, text, list, map };

    Kind kind = Kind::nothing;
    std::string place;  ///< FILE:LINE:COLUMN
    std::string text;
    std::vector<YamlNode> items;  ///< of a list; or of a map, one for each of `keys`
    std::vector<YamlNode> keys;   ///< in lower case

    /// These three throw Error if the node is of another kind; `what` names it. Nothing is an empty list or map.
    const std::string& as_text(std::string_view what) const;
    const std::vector<YamlNode>& as_list(std::string_view what) const;
    /// Also throws on a key that is not allowed. `noun` is what a key is called.
    const YamlNode& as_map(std::string_view what, std::string_view noun, const std::vector<std::string>& allowed) const;

    /// Null if the map has no such key.
    const YamlNode* find(std::string_view key) const;

    /// `parse(as_text(what))`, with this node's place in any error.
    template <class Parse>
    auto parsed(std::string_view what, Parse parse) const {
        const std::string& value = as_text(what);
        return at_place(fmt::format("{}: {}", place, what), [&] { return parse(value); });
    }
};

/// Throws Error, with the place of the fault.
YamlNode parse_yaml(const std::string& file_name, const std::string& bytes);

}  // namespace gctap
