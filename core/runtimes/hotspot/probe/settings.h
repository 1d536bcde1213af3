#pragma once

#include <gctap/events.hpp>

#include "runtimes/hotspot/collector.h"
#include "vm_structs.h"

namespace gctap::hotspot {

/// The flags that bear on the collector, with their values now and who chose them.
class Settings {
public:
    Settings(const VmStructs& vm, int jdk, Collector collector);

    std::span<const GcSetting> list() const { return {settings_, count_}; }

private:
    void add(const VmStructs& vm, const char* name);

    int jdk_;
    GcSetting settings_[40];
    std::size_t count_ = 0;
};

}  // namespace gctap::hotspot
