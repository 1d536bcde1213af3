// BEFORE or AFTER: a file, or a folder of repeated runs.
#pragma once

#include "compare/differences.h"
#include "compare/runner.h"

namespace gctap::compare {

/// A file, or the parts of a rotated one.
using Files = std::vector<std::string>;

/// The runs of the processes that have one title.
struct Program {
    Runs runs;
    std::vector<Files> sources;  ///< of each run
};

/// By title.
using Programs = std::map<std::string, Program>;

struct Side {
    Programs programs;
    std::size_t runs = 0;
    std::vector<std::string> left_out;  ///< files that could not be read as a run
    std::vector<std::string> cut_off;   ///< files of which only a part could be
};

/// Groups the names in a folder, so that "gc.log", "gc.log.0" and "gc.log.1.gz" are read together.
std::vector<Files> group_rotated(const std::vector<std::string>& names);

class Replayer {
public:
    /// `window` holds the flags --from and --to, for each replay.
    explicit Replayer(std::vector<std::string> window) : window_(std::move(window)) {}

    /// Throws Error if no process can be read from `path`.
    Side read_side(const std::string& path);

    /// Returns the file that holds what `gctap replay FLAGS FILES` wrote, until the next call. Throws Error if it
    /// fails.
    std::string replay(const std::vector<std::string>& flags, const Files& files);

private:
    void add_runs(Side& side, const Files& files);
    void say_once(const std::string& line);

    Runner runner_;
    std::vector<std::string> window_;
    std::set<std::string> said_;
    bool was_whole_ = true;  // the input of the last replay
};

}  // namespace gctap::compare
