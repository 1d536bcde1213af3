// The rows of `gctap top`: their order, and their text and JSON.
#pragma once

#include <gctap/json.hpp>
#include <map>
#include <span>

#include "viewers/status.h"

namespace gctap {

/// A process's totals, and what they did since the reading before.
struct StatusRow : ProcessStatus {
    std::optional<double> stopped_percent;  ///< of all its time
    std::optional<double> recent_stopped_percent;
    std::optional<double> allocation_rate;

    Json json() const;
};

struct StatusColumn {
    char key;  ///< that sorts by it
    const char* heading;
    int width;
    std::optional<double> (*value)(const StatusRow&);
    std::string (*text)(double);
};

/// All but the title, which comes last and takes the rest of the line.
std::span<const StatusColumn> status_columns();

class StatusTable {
public:
    void update(std::vector<ProcessStatus> statuses);

    /// Returns whether the key is a column's.
    bool sort_by(char key);
    char sort_key() const { return key_; }

    const std::vector<StatusRow>& rows() const { return rows_; }

    /// On a narrow screen, the less important columns are left out.
    static std::string heading(int width = 0);
    static std::string line(const StatusRow& row, int width = 0);

private:
    std::vector<StatusRow> rows_;
    char key_ = 's';
};

}  // namespace gctap
