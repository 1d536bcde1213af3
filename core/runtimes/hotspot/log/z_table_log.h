#pragma once

#include "runtimes/hotspot/log/log_text.h"

namespace gctap::hotspot {

/// Reads the tables that ZGC logs under `gc+heap` after each collection of a generation, or of the whole heap.
class ZTableLog {
public:
    /// Takes a message without its "GC(n)" and its generation's letter, which is 0 if it had none. Returns whether it
    /// was one of these. `finished` is set by the last row that is needed.
    bool read(char generation, std::string_view text, std::optional<ZTable>& finished);

private:
    /// Minor and major collections run side by side, so the rows of the two generations can be mixed.
    struct Rows {
        std::optional<ZTable::Row> heap_used;
        std::optional<ZTable::Row> used;
        bool of_generation = false;
    };

    Rows young_;
    Rows old_;
    std::optional<std::int64_t> heap_max_;
};

}  // namespace gctap::hotspot
