#include "viewers/viewer_stream.h"

#include <cerrno>

namespace gctap {
namespace {

constexpr std::size_t most_unsent_bytes = std::size_t{8} << 20;

}  // namespace

ViewerStream::ViewerStream(const Bus& bus, Fd pipe, std::int64_t pid, Demand demand)
    : RecordingWriter(bus), pipe_(std::move(pipe)), pid_(pid), demand_(std::move(demand)) {
    open_part();
}

std::vector<Listener> ViewerStream::listeners(const ProcessStart& process) {
    return process.pid() == pid_ ? RecordingWriter::listeners(process) : std::vector<Listener>{};
}

void ViewerStream::leave(const ProcessStart& process) {
    RecordingWriter::leave(process);
    process_ended_ = process_ended_ || process.pid() == pid_;
}

void ViewerStream::write(std::string_view bytes) {
    unsent_ += bytes;
    if (unsent_.size() > most_unsent_bytes) pipe_ = Fd();
}

void ViewerStream::flush() {
    if (!pipe_ || unsent_.empty()) return;
    const ssize_t sent = ::write(pipe_.get(), unsent_.data(), unsent_.size());
    if (sent >= 0) unsent_.erase(0, sent);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) pipe_ = Fd();
}

}  // namespace gctap
