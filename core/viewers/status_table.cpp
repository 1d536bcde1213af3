#include "viewers/status_table.h"

#include <fmt/core.h>

#include <algorithm>

namespace gctap {
namespace {

template <auto member>
std::optional<double> value_of(const StatusRow& row) {
    return std::optional<double>(row.*member);
}

std::string count_text(double count) { return fixed(count, 0); }
std::string percent_text(double percent) { return fixed(percent, 1); }

constexpr StatusColumn columns[] = {
    {'p', "PID", 7, value_of<&StatusRow::pid>, count_text},
    {'s', "STOP%", 5, value_of<&StatusRow::recent_stopped_percent>, percent_text},
    {'v', "AVG%", 5, value_of<&StatusRow::stopped_percent>, percent_text},
    {'n', "PAUSES", 7, value_of<&StatusRow::pauses>, count_text},
    {'h', "HEAP", 9, value_of<&StatusRow::heap_used_bytes>, size_text},
    {'r', "RESIDENT", 9, value_of<&StatusRow::resident_bytes>, size_text},
    {'a', "ALLOC/s", 9, value_of<&StatusRow::allocation_rate>, size_text},
    {'y', "YOUNG", 9, value_of<&StatusRow::young_used_bytes>, size_text},
    {'o', "OLD", 9, value_of<&StatusRow::old_used_bytes>, size_text},
    {'c', "COMMITTED", 9, value_of<&StatusRow::heap_committed_bytes>, size_text},
    {'k', "PEAK", 9, value_of<&StatusRow::peak_resident_bytes>, size_text},
    {'l', "LIMIT", 9, value_of<&StatusRow::memory_limit_bytes>, size_text},
};

/// Fills a line from the left with the columns that leave room for the title.
std::string join_cells(int width, const auto& cell_of, const std::string& last) {
    constexpr int least_title_width = 20;
    std::string text;
    for (const StatusColumn& column : columns) {
        if (width > 0 && !text.empty() && std::ssize(text) + column.width + 2 > width - least_title_width) break;
        text += fmt::format("{:>{}} ", cell_of(column), column.width);
    }
    return text + " " + last;
}

std::optional<double> percent(std::optional<Ns> part, Ns whole) {
    if (!part || whole <= Ns{}) return std::nullopt;
    return std::clamp(100 * in_ms(*part) / in_ms(whole), 0.0, 100.0);
}

}  // namespace

std::span<const StatusColumn> status_columns() { return columns; }

Json StatusRow::json() const {
    Json record = Json().add("type", "process").add("pid", pid).add("title", title).add("runtime", runtime);
    record.add("collector", collector)
        .add("heap_used_bytes", heap_used_bytes)
        .add("heap_committed_bytes", heap_committed_bytes);
    record.add("young_used_bytes", young_used_bytes).add("old_used_bytes", old_used_bytes);
    record.add("allocation_bytes_per_s", allocation_rate).add("pauses", pauses).add("stopped_ms", stopped);
    record.add("stopped_percent", stopped_percent).add("recent_stopped_percent", recent_stopped_percent);
    record.add("resident_bytes", resident_bytes).add("peak_resident_bytes", peak_resident_bytes);
    record.add("memory_limit_bytes", memory_limit_bytes);
    return record.add("traced", traced).add("reason", problem);
}

void StatusTable::update(std::vector<ProcessStatus> statuses) {
    std::map<std::int64_t, ProcessStatus> before;
    for (StatusRow& row : rows_) before[row.pid] = std::move(row);
    rows_.clear();
    for (ProcessStatus& status : statuses) {
        StatusRow& row = rows_.emplace_back(StatusRow{std::move(status)});
        row.stopped_percent = percent(row.stopped, row.watched);
        const auto earlier = before.find(row.pid);
        if (earlier == before.end() || earlier->second.watched >= row.watched) continue;
        const ProcessStatus& then = earlier->second;
        if (row.stopped && then.stopped)
            row.recent_stopped_percent = percent(*row.stopped - *then.stopped, row.watched - then.watched);
        if (row.allocated_bytes && then.allocated_bytes) {
            row.allocation_rate = static_cast<double>(*row.allocated_bytes - *then.allocated_bytes) /
                                  in_seconds(row.watched - then.watched);
        }
    }
    sort_by(key_);
}

bool StatusTable::sort_by(char key) {
    const auto* column =
        std::find_if(std::begin(columns), std::end(columns), [&](const StatusColumn& each) { return each.key == key; });
    if (column == std::end(columns)) return false;
    key_ = key;
    std::sort(rows_.begin(), rows_.end(), [&](const StatusRow& a, const StatusRow& b) {
        if (key == 'p') return a.pid < b.pid;
        return std::tuple(column->value(a), a.stopped_percent, b.pid) >
               std::tuple(column->value(b), b.stopped_percent, a.pid);
    });
    return true;
}

std::string StatusTable::heading(int width) {
    return join_cells(
        width, [](const StatusColumn& column) { return column.heading; }, "PROGRAM");
}

std::string StatusTable::line(const StatusRow& row, int width) {
    std::string notes;
    for (const std::string& note : {row.runtime, row.collector, std::string(row.traced ? "traced" : ""), row.problem}) {
        if (!note.empty()) notes += (notes.empty() ? "" : ", ") + note;
    }
    const auto cell = [&](const StatusColumn& column) {
        const auto value = column.value(row);
        return value ? column.text(*value) : "-";
    };
    return join_cells(width, cell, printable(fmt::format("{} ({})", row.title, notes)));
}

}  // namespace gctap
