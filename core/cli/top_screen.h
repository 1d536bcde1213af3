#pragma once

#include "viewers/status_table.h"

namespace gctap {

/// The table of `gctap top` on a terminal, which it gives back as it was when it is destroyed.
class TopScreen {
public:
    /// Whether both stdin and stdout are a terminal that can move its cursor.
    static bool is_possible();

    TopScreen();
    TopScreen(const TopScreen&) = delete;
    ~TopScreen();

    /// Draws the table, and follows keys and resizing until that time. Returns false if the user has quit.
    bool show_until(Ns time, StatusTable& table);

private:
    void draw(const StatusTable& table);

    int first_row_ = 0;
};

}  // namespace gctap
