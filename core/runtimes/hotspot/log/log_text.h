// The figures in the messages of HotSpot's unified log. Some locales write decimal commas.
#pragma once

#include <vector>

#include "runtimes/hotspot/log/collection.h"
#include "system/scan.h"

namespace gctap::hotspot {

/// One line, without its decorators.
struct LogLine {
    Ns time{};
    std::optional<std::int64_t> tid;
    std::string_view message;
};

/// Reads "12.345" as that many `unit`s.
std::optional<Ns> eat_decimal(std::string_view& text, Ns unit);

/// Reads "64M" as bytes.
std::optional<std::int64_t> eat_size(std::string_view& text);

/// Takes a last word such as "1.234ms" or "0.012s" off the end.
std::optional<Ns> take_duration(std::string_view& text);

/// Takes a last word such as "6M->2M(64M)" or "8M(12%)->24M(38%)" off the end.
Occupancy take_occupancy(std::string_view& text);

/// "Pause Full (System.gc())" has the name "Pause Full" and the one remark "System.gc()".
struct Phrase {
    explicit Phrase(std::string_view text);
    bool has(std::string_view remark) const;

    std::string_view name;
    std::vector<std::string_view> remarks;
};

}  // namespace gctap::hotspot
