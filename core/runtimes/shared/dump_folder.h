#pragma once

#include <functional>

#include "runtimes/shared/heap_dumps.h"

namespace gctap {

/// A private folder among a live process's files, for one dump. It goes with this object, and while this exists, a
/// signal to stop makes wait() throw, so that a dump is not left behind.
class DumpFolder {
public:
    /// `parent` is as the process sees it. Throws Error if the folder cannot be made.
    DumpFolder(const RunningProcess& target, const std::string& parent, bool will_be_kept);
    DumpFolder(const DumpFolder&) = delete;
    ~DumpFolder();

    std::uint64_t number() const { return number_; }
    /// As the process sees it.
    std::string path_of(std::string_view name) const { return path_ + "/" + std::string(name); }
    /// Of the folder itself.
    int descriptor() const { return folder_.get(); }

    /// Makes the folder known under its number in /tmp, wherever it is.
    void link_from_tmp();
    Fd create(const char* name);

    /// Returns once `done` holds, which it asks when `readable` is, and every few milliseconds. Throws Error if the
    /// process ends, or the user interrupts.
    void wait(const std::function<bool()>& done, int readable = -1);
    void require_no_interrupt() const;
    /// Call it once the process has opened the dump. Unless that is to be kept it then loses its name, and so goes
    /// away even if gctap is killed.
    void hold_dump();
    /// Throws Error if there is none.
    Fd take_dump();

private:
    std::string ours(const std::string& path) const;

    const RunningProcess& target_;
    bool will_be_kept_;
    std::uint64_t number_ = 0;
    std::string path_;
    std::string link_;
    Fd root_;
    Fd folder_;
    Fd dump_;
};

}  // namespace gctap
