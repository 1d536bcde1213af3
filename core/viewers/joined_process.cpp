#include "viewers/joined_process.h"

#include <fcntl.h>
#include <gctap/source.h>

#include <array>

#include "recording/format.h"
#include "system/foreign_root.h"
#include "system/scan.h"
#include "viewers/protocol.h"

namespace gctap {
namespace {

/// For one poll, and for one frame.
constexpr std::size_t most_bytes = std::size_t{2} << 20;

}  // namespace

JoinedProcess::JoinedProcess(Bus& bus, pid_t pid, std::int64_t id, Fd request, bool follows_break)
    : bus_(bus),
      process_(pid),
      id_(id),
      service_(Service::of(process_)),
      began_(process_.began().value_or(monotonic_now())),
      request_(std::move(request)),
      follows_break_(follows_break) {
    if (!request_) fail("its gctap cannot be reached");
}

JoinedProcess::~JoinedProcess() { end(ProcessEnd().ending(process_.gone() ? Ending::unknown : Ending::detached)); }

bool JoinedProcess::poll() {
    if (request_ && !pipe_) read_answer();
    if (request_ && pipe_) share_.run([this] { read_stream(); });
    return static_cast<bool>(request_);
}

void JoinedProcess::read_answer() {
    char answer = 0;
    int received = -1;
    errno = 0;
    if (gctap_pass(request_.get(), 0, &answer, 1, &received) == 0 && errno == EAGAIN) return;
    const Fd pipe(received);
    // The sender could make its own descriptor block, so the pipe is opened anew.
    if (fcntl(pipe.get(), F_GETPIPE_SZ) > 0)
        pipe_ = Fd(open(path_through(pipe).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!pipe_)
        fail(answer == viewers::full ? "its gctap takes no more viewers" : "its gctap did not let this one join");
}

void JoinedProcess::read_stream() {
    std::array<char, 16384> block;
    for (std::size_t total = 0; request_ && total < most_bytes; total += block.size()) {
        const ssize_t count = read(pipe_.get(), block.data(), block.size());
        if (count < 0) return;
        if (count == 0) {
            if (channel_ != nullptr && !process_.gone()) report_break();
            return fail("the stream from its gctap broke off");
        }
        unread_.append(block.data(), count);
        play_frames();
    }
}

void JoinedProcess::play_frames() {
    constexpr const char* unreadable = "its gctap sent what this one cannot read";
    std::string_view rest = unread_;
    if (!has_header_) {
        if (rest.size() <= recording::magic.size()) return;
        has_header_ = eat(rest, recording::magic) && eat_varint(rest) == recording::version;
        if (!has_header_) return fail(unreadable);
    }
    while (request_) {
        std::string_view frame = rest;
        const auto type = eat_varint(frame);
        const auto length = type && eat_varint(frame) ? eat_varint(frame) : std::nullopt;
        if (!type || !length || *length > frame.size()) break;
        play(*type, frame.substr(0, *length));
        rest = frame.substr(*length);
    }
    unread_.erase(0, unread_.size() - rest.size());
    if (unread_.size() > most_bytes) fail(unreadable);
}

void JoinedProcess::play(std::uint64_t type, std::string_view payload) {
    // A pipe damages nothing, so checksums are only taken off.
    if (type == recording::part_frame && eat_varint(payload) && eat_varint(payload))
        checksum_bytes_ = payload.empty() ? 0 : recording::Checksum::bytes;
    if (type >= hook_limit || type == OutputOpen::hook || type == OutputClose::hook) return;
    payload.remove_suffix(std::min(payload.size(), checksum_bytes_));
    gctap_event* event = decoder_.decode(type, payload);
    if (event == nullptr) return;
    now_ = std::max(now_, std::min(Ns(event->time_ns), monotonic_now() - began_ + 1min));
    event->time_ns = now_.count();
    if ((channel_ == nullptr) != (type == ProcessStart::hook)) return;
    if (type == ProcessStart::hook) return start(event_cast<ProcessStart>(*event));
    if (type == ProcessEnd::hook) return end(event_cast<ProcessEnd>(*event));
    old_events_.upgrade(*event);
    channel_->publish(*event);
}

void JoinedProcess::start(ProcessStart start) {
    start.id(id_).pid(process_.pid());
    if (const auto parent = process_.parent()) start.parent_pid(*parent);
    service_.describe(start);
    channel_ = &bus_.open(start);
    has_started_ = true;
    if (follows_break_) report_break();
}

void JoinedProcess::end(ProcessEnd end) {
    end.raw.event.time_ns = now_.count();
    if (channel_ != nullptr) bus_.close(*std::exchange(channel_, nullptr), end);
    request_ = Fd();
}

void JoinedProcess::report_break() {
    channel_->publish(
        Lost(now_).what(Loss::events).count(1).where("a stream broke off; this counts for all that it missed"));
}

void JoinedProcess::fail(const char* problem) {
    problem_ = problem;
    request_ = Fd();
}

}  // namespace gctap
