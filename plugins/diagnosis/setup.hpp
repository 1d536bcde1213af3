// A process's version, limits and settings: what remedies must fit.
#pragma once

#include <algorithm>
#include <charconv>
#include <gctap/events.hpp>
#include <map>

namespace diagnosis {

using namespace gctap;

inline constexpr std::int64_t megabyte = 1 << 20;

struct Version {
    int major = 0;  // 0 if it is unknown
    int minor = 0;

    explicit Version(std::string_view text) {
        const char* dot = std::from_chars(text.begin(), text.end(), major).ptr;
        if (dot != text.end()) std::from_chars(dot + 1, text.end(), minor);
    }
};

class Setup {
public:
    explicit Setup(const ProcessStart& process);

    void add(const List<GcSetting>& settings);

    std::optional<std::int64_t> number(std::string_view setting) const;
    Chooser chooser(std::string_view setting) const;

    std::optional<std::int64_t> pid;
    Version version;
    std::optional<std::int64_t> heap_max_bytes;
    std::optional<std::int64_t> memory_limit_bytes;
    std::optional<double> processors;

private:
    struct Value {
        std::optional<std::int64_t> number;
        Chooser chosen_by = Chooser::unknown;
    };

    std::map<std::string, Value, std::less<>> settings_;
};

}  // namespace diagnosis
