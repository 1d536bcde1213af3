#include "cli/heap_formats.h"

#include <algorithm>

#include "runtimes/descriptors.h"

namespace gctap {
namespace {

// The module refers to nothing else of a runtime, so it links no adapter.
constexpr auto dumps = [] {
    std::array<HeapDumps, descriptors.size()> all;
    std::ranges::transform(descriptors, all.begin(), &Runtime::dumps);
    return all;
}();

constexpr auto formats = [] {
    std::array<heap::DumpFormat, dumps.size()> all;
    std::ranges::transform(dumps, all.begin(), &HeapDumps::format);
    return all;
}();

}  // namespace

std::span<const HeapDumps> heap_dumps() { return dumps; }
std::span<const heap::DumpFormat> dump_formats() { return formats; }

}  // namespace gctap
