// From the names that a user gives to the files behind them, unpacked.
#pragma once

#include <vector>

#include "replay/bytes.h"

namespace gctap {

/// One file, or one member of an archive.
struct Part {
    std::string name;
    /// Gives the content from its start. Throws Error.
    std::function<Bytes::Read()> open;
    bool once = false;   ///< it is a pipe, which cannot be opened again
    bool found = false;  ///< in a folder or an archive, rather than named by the user
    bool grows = false;  ///< it is followed, and so comes after all others
    /// How much of its file has been read, from 0 to 1; negative if that is not known.
    std::shared_ptr<double> progress = std::make_shared<double>(-1);
};

/// Each path is a file, an archive, a folder of these, or "-" for stdin. Throws Error if one cannot be read.
std::vector<Part> parts_of(const std::vector<std::string>& paths);

}  // namespace gctap
