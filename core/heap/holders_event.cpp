#include <algorithm>

#include "events/codec.h"
#include "heap/report.h"

namespace gctap::heap {

std::string holders_event(const Analysis& analysis, const std::string& file) {
    constexpr std::size_t most_holders = 5;
    constexpr std::size_t longest_name = 160;
    constexpr std::size_t longest_file = 1000;
    std::vector<HolderFigures> largest = analysis.holders;
    std::ranges::stable_sort(largest, std::greater(), &HolderFigures::retained_bytes);
    largest.resize(std::min(largest.size(), most_holders));
    std::vector<Holder> holders;
    for (HolderFigures& each : largest) {
        for (std::string* text : {&each.path.name, &each.short_class, &each.short_element_class}) {
            text->resize(std::min(text->size(), longest_name));
        }
        Holder& holder = holders.emplace_back().object_class(each.short_class);
        holder.retained_bytes(static_cast<std::int64_t>(each.retained_bytes));
        if (!each.path.name.empty()) holder.name(each.path.name);
        if (each.elements > 0) {
            holder.element_class(each.short_element_class).elements(static_cast<std::int64_t>(each.elements));
        }
    }
    HeapHolders event;
    event.holders(holders).reachable_bytes(static_cast<std::int64_t>(analysis.census.reachable_bytes));
    if (!file.empty() && file.size() <= longest_file) event.file(file);
    std::string bytes;
    encode(event.raw.event, bytes);
    return bytes;
}

}  // namespace gctap::heap
