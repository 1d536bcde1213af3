#pragma once

#include <mutex>
#include <string>

#include "system/clock.h"

namespace gctap::heap {

/// Says on stderr what long work has come to: on a terminal in one line, and elsewhere every ten seconds.
class Progress {
public:
    /// One that is not `shown` says nothing.
    explicit Progress(bool shown);
    Progress(const Progress&) = delete;
    ~Progress() { clear(); }

    void begin(std::string stage);
    /// From any thread.
    void advance(double share);
    void clear();

private:
    void show(const std::string& text);

    std::mutex lock_;
    bool on_terminal_;
    bool drawn_ = false;
    Ns due_;
    std::string stage_;
};

}  // namespace gctap::heap
