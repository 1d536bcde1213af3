#pragma once

#include <gctap/events.hpp>
#include <string>
#include <vector>

namespace gctap::openj9 {

/// The sizes of the heap and its nursery, named after the options that set them: Xmx, Xms, Xmnx and Xmns.
class Settings {
public:
    /// Takes the JVM's options in their order. It ignores those that size nothing.
    void add_option(std::string_view option);
    /// A value that the JVM itself tells, which counts for more than the option that asked for it.
    void set(const char* name, std::optional<std::int64_t> number);

    /// With the nursery's maximum that this policy has by default.
    std::vector<GcSetting> list(std::string_view policy) const;

    std::optional<std::int64_t> number_of(std::string_view name) const;

private:
    GcSetting& named(const char* name);

    std::vector<GcSetting> all_;
    bool knows_options_ = false;
};

}  // namespace gctap::openj9
