// What `gctap tune` needs to know of a runtime. It is a part of that runtime's descriptor.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace gctap::compare {

/// Variables to set, beyond our own.
using Environment = std::map<std::string, std::string>;

/// A runtime's flags, or the code or the variables that tune a runtime without flags.
struct Change {
    std::vector<std::string> flags;
    std::string code;
    Environment environment;

    bool operator==(const Change&) const = default;
};

struct Tunable {
    std::string_view runtime;  ///< as its processes name it
    /// The change that the text of a --try stands for; empty if the text is not for this runtime.
    Change (*read)(std::string_view text);
    /// Makes every process of this runtime take the change. Without it, they used `collectors`.
    Environment (*apply)(const Change& change, const std::set<std::string>& collectors);
};

/// The flags, each followed by a line end, as the probes take them.
std::string lines_of(const std::vector<std::string>& flags);

/// Splits at white space, except inside quotes, which it removes. Throws Error if a quote is not closed.
std::vector<std::string> split_flags(std::string_view text);

/// For Tunable::read. The change is empty unless each word is NAME=VALUE, and some name begins with one of `prefixes`.
Change read_variables(std::string_view text, std::initializer_list<std::string_view> prefixes);

/// For Tunable::apply, where a change is variables alone.
Environment apply_variables(const Change& change, const std::set<std::string>& collectors);

/// Each variable as NAME=VALUE.
std::vector<std::string> assignments_of(const Environment& environment);

}  // namespace gctap::compare
