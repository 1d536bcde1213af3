// `gctap heap` is a module of its own, so that no other command loads its readers or their libraries.
#pragma once

#include <string>

namespace gctap {

struct HeapFlags {
    std::string source;  ///< a file, or a pid
    std::string baseline;
    std::string html;
    std::string keep;
    std::string folder = "/tmp";
    bool json = false;
    /// For a gctap that traces: write the event `heap_holders`, with this as the dump's name.
    std::string event_for;
};

/// The module's entry. Returns the exit status, or throws Error.
extern "C" __attribute__((visibility("default"))) int gctap_heap(const HeapFlags& flags);

}  // namespace gctap
