#pragma once

#include <cstdint>

#include "replay/bytes.h"
#include "system/fd.h"

namespace gctap {

/// A nameless temporary file that keeps the members of archives. A compressed archive can only be read from its start,
/// so without it each member would cost a pass over all those before it.
class Spool {
public:
    /// Keeps all that `content` gives, and returns what opens it again. The result is empty if the content is damaged,
    /// is very large, or would take more than half of the space that the disk had.
    std::function<Bytes::Read()> keep(const Bytes::Read& content);

private:
    void create();

    std::shared_ptr<const Fd> file_;
    std::uintmax_t size_ = 0;
    std::uintmax_t room_ = 0;
};

}  // namespace gctap
