#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace gctap::hotspot {

/// The performance counters in a JVM's hsperfdata file. It refers to the bytes that it was read from.
class CountersFile {
public:
    /// Trusts nothing in the bytes. Nothing if they are damaged, or the JVM is still starting.
    static std::optional<CountersFile> parse(std::string_view bytes);

    /// Absent if there is no such counter, or its value is beyond belief.
    std::optional<std::int64_t> number(std::string_view name) const;
    std::string_view text(std::string_view name) const;

private:
    std::unordered_map<std::string_view, std::string_view> values_;
};

}  // namespace gctap::hotspot
