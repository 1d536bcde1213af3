#include "runtimes/hotspot/log/z_table_log.h"

namespace gctap::hotspot {
namespace {

/// "-   4M (8%)   4M (8%)   14M (31%)", where a dash stands for nothing.
std::optional<ZTable::Row> row_of(std::string_view text) {
    ZTable::Row row{};
    for (std::int64_t& cell : row) {
        text = trimmed(text);
        if (eat(text, "- ")) continue;
        const auto size = eat_size(text);
        if (!size) return std::nullopt;
        cell = *size;
        eat_until(text, ')');
    }
    return row;
}

}  // namespace

bool ZTableLog::read(char generation, std::string_view text, std::optional<ZTable>& finished) {
    Rows& rows = generation == 'O' ? old_ : young_;
    if (text == "Heap Statistics:") {
        rows = {};
    } else if (text.ends_with(" Generation Statistics:")) {
        rows.of_generation = true;
    } else if (eat(text, "Max Capacity: ")) {
        heap_max_ = eat_size(text);
    } else if (eat(text, "Used: ")) {
        (rows.of_generation || generation == 0 ? rows.used : rows.heap_used) = row_of(text);
    } else if (eat(text, "Allocated: ")) {
        const auto allocated = row_of(text);
        if (rows.used && allocated)
            finished = ZTable{generation == 'O', *rows.used, *allocated, rows.heap_used, heap_max_};
        rows = {};
    } else {
        return false;
    }
    return true;
}

}  // namespace gctap::hotspot
