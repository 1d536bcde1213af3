#pragma once

#include <cstdint>

namespace gctap::jvmti {

/// A heap whose large objects begin a region each, which only a pause can free, as G1's humongous ones do.
class LargeObjects {
public:
    virtual bool starts_large_object(const char* address) const = 0;
    virtual std::int64_t large_object_bytes() const = 0;

protected:
    ~LargeObjects() = default;
};

}  // namespace gctap::jvmti
