#include "output/stream.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <atomic>
#include <climits>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "system/clock.h"
#include "system/files.h"

namespace gctap {

// The traced program shares stdout and stderr with us, so they cannot be made non-blocking. A thread does the
// blocking instead, and shares the queue so that it can be left behind when its reader never reads.
struct Stream::Queue {
    static constexpr std::size_t most_bytes = std::size_t{4} << 20;

    Fd fd;
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::string> records;
    std::size_t bytes = 0;
    std::uint64_t written = 0;
    bool started = false;
    bool closed = false;
    bool broken = false;
    bool stuck = false;
    std::atomic<int> error = 0;
    std::atomic<bool> leaves_room = false;
    std::size_t unread = 0;  ///< what we have written since the reader was last seen to read

    void await_reader(std::size_t next_bytes) {
        int before = 0;
        for (Ns pause = 100us; leaves_room && unread > 0 && unread + next_bytes > PIPE_BUF;) {
            int held = 0;
            if (ioctl(fd.get(), FIONREAD, &held) != 0 || held < std::max<std::int64_t>(before, unread)) unread = 0;
            before = held;
            if (unread > 0) std::this_thread::sleep_for(pause = std::min<Ns>(2 * pause, 20ms));
        }
        unread += next_bytes;
    }

    bool write_now(std::string_view record) {
        if (write_all(fd.get(), record) == record.size()) return true;
        if (errno != EPIPE) error = errno;
        return false;
    }

    void pump() {
        std::unique_lock lock(mutex);
        for (;;) {
            changed.wait(lock, [&] { return closed || !records.empty(); });
            if (closed) return;
            const std::string& record = records.front();
            lock.unlock();
            await_reader(record.size());
            const bool whole = write_now(record);
            lock.lock();
            broken = !whole;
            stuck = false;
            bytes -= record.size();
            ++written;
            records.pop_front();
            changed.notify_all();
        }
    }
};

Stream::Stream(Fd fd, Pace pace) : queue_(std::make_shared<Queue>()), pace_(pace) { queue_->fd = std::move(fd); }

Stream::~Stream() {
    drain();
    const std::lock_guard lock(queue_->mutex);
    queue_->closed = true;
    queue_->changed.notify_all();
}

int Stream::error() const { return queue_->error; }

bool Stream::write(std::string_view record, bool uses_reserve) {
    if (before_write) before_write();
    if (pace_ == Pace::replay) return queue_->write_now(record);
    const std::lock_guard lock(queue_->mutex);
    if (queue_->bytes > Queue::most_bytes * (uses_reserve ? 2 : 1)) return false;
    queue_->records.emplace_back(record);
    queue_->bytes += record.size();
    queue_->changed.notify_all();
    if (!std::exchange(queue_->started, true)) std::thread([queue = queue_] { queue->pump(); }).detach();
    return !queue_->broken;
}

void Stream::give_up_if_full() {
    pollfd room{queue_->fd.get(), POLLOUT, 0};
    const std::lock_guard lock(queue_->mutex);
    if (poll(&room, 1, 0) == 0) queue_->stuck = true;
}

void Stream::replace_descriptor(int fd) { dup3(fd, queue_->fd.get(), O_CLOEXEC); }

void Stream::leave_room() { queue_->leaves_room = fcntl(queue_->fd.get(), F_GETPIPE_SZ) > 0; }

std::size_t Stream::drain() {
    queue_->leaves_room = false;
    std::unique_lock lock(queue_->mutex);
    while (!queue_->records.empty() && !queue_->stuck) {
        const std::uint64_t before = queue_->written;
        queue_->stuck = !queue_->changed.wait_for(lock, 2s, [&] { return queue_->written != before; });
    }
    return queue_->records.size();
}

}  // namespace gctap
