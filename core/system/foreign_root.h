// Opens the files of another process, which may have laid links for us. The kernel would follow one that is absolute,
// or climbs too high, out of that process's root and into ours.
#pragma once

#include <string>

#include "system/fd.h"

namespace gctap {

/// A descriptor of O_PATH for what `path` means to a process whose root is `root`. Nothing outside that is reached.
Fd find_in_root(const Fd& root, std::string_view path);

/// The same, open for reading, if it is a regular file. No device or FIFO is ever opened.
Fd open_in_root(const Fd& root, std::string_view path);

/// A path to what this descriptor stands for, and on from there.
std::string path_through(const Fd& descriptor, std::string_view rest = "");

}  // namespace gctap
