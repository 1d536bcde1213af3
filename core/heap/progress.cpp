#include "heap/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <gctap/text.hpp>

#include "system/files.h"

namespace gctap::heap {

Progress::Progress(bool shown)
    : on_terminal_(isatty(STDERR_FILENO) != 0), due_(shown ? monotonic_now() + (on_terminal_ ? 1s : 10s) : Ns::max()) {}

void Progress::begin(std::string stage) {
    const std::scoped_lock lock(lock_);
    stage_ = std::move(stage);
    if (drawn_ || monotonic_now() >= due_) show(stage_);
}

void Progress::advance(double share) {
    const std::scoped_lock lock(lock_);
    if (monotonic_now() >= due_) show(fmt::format("{}: {:.0f}%", stage_, 100 * share));
}

void Progress::show(const std::string& text) {
    due_ = monotonic_now() + (on_terminal_ ? 200ms : 10s);
    drawn_ = on_terminal_;
    write_all(STDERR_FILENO,
              on_terminal_ ? "\rgctap: " + printable(text) + "\x1b[K" : "gctap: " + printable(text) + "\n");
}

void Progress::clear() {
    const std::scoped_lock lock(lock_);
    if (std::exchange(drawn_, false)) write_all(STDERR_FILENO, "\r\x1b[K");
}

}  // namespace gctap::heap
