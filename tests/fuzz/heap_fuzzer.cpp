// The input is a heap dump of any runtime.
#include "../heap/in_memory.h"

extern "C" int LLVMFuzzerTestOneInput(const unsigned char* data, std::size_t size) {
    using namespace gctap::heap;
    static Analysis baseline;
    try {
        const Analysis analysis =
            analyse_bytes({reinterpret_cast<const char*>(data), size}, size % 4 == 0 ? &baseline : nullptr);
        std::uint64_t held = 0;
        for (const HolderFigures& holder : analysis.holders) held += holder.retained_bytes;
        if (held > analysis.census.reachable_bytes || analysis.census.reachable_bytes > analysis.census.bytes)
            std::abort();
        text_report(analysis);
        json_report(analysis, "");
        html_report(analysis, "");
        holders_event(analysis, "");
        if (size % 4 == 1) baseline = analysis;
    } catch (const gctap::Error&) {
        return 0;
    }
    return 0;
}
