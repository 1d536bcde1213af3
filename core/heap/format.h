// What `gctap heap` needs to know of a runtime's dumps. Its descriptor has one of these.
#pragma once

#include <cstdint>
#include <string_view>

namespace gctap::heap {

struct Graph;
class Reading;

struct DumpFormat {
    std::string_view name;  ///< for messages, after "is"
    /// How such a file begins, once it is decompressed.
    std::string_view magic;
    /// Trusts nothing in the file. Throws Error if it is damaged.
    void (*read)(Reading& reading, Graph& graph) = nullptr;
};

}  // namespace gctap::heap
