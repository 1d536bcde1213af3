#include "viewers/viewer_stream.h"

#include <cerrno>

namespace gctap {

ViewerStream::ViewerStream(const Bus& bus, Fd pipe, std::int64_t pid, Demand demand)
    : RecordingWriter(bus), pipe_(std::move(pipe)), pid_(pid), demand_(std::move(demand)) {
    open_part();
}

void ViewerStream::leave(const ProcessStart& process) {
    RecordingWriter::leave(process);
    process_ended_ = true;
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
