#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "system/fd.h"

namespace gctap {

/// What to do when a reader is slower than we are.
enum class Pace {
    live,    ///< drop records and count them, as the traced process does not wait
    replay,  ///< wait
};

/// Writes whole records to a terminal, pipe or socket.
class Stream {
public:
    Stream(Fd fd, Pace pace);
    /// Waits for what is queued, for as long as the reader takes some of it.
    ~Stream();

    /// False if the record was dropped. A record that `uses_reserve` is still queued when others no longer are.
    bool write(std::string_view record, bool uses_reserve = false);

    /// The errno of the latest write that failed, or 0. A reader that has left is no error.
    int error() const;

    /// Live, gives up on a reader that takes nothing for two seconds. Returns how many records it left unwritten.
    std::size_t drain();

    /// Another stream has given up on this one's reader, so drain() need not wait while there is still no room.
    void give_up_if_full();

    /// From now on it writes to a copy of this descriptor.
    void replace_descriptor(int fd);

    /// Until drain(), it takes little of a pipe that nobody reads, so that others who write there do not wait for it.
    void leave_room();

    /// Called before each write.
    std::function<void()> before_write;

private:
    struct Queue;
    std::shared_ptr<Queue> queue_;
    Pace pace_;
};

}  // namespace gctap
