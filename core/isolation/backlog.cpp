#include "isolation/backlog.h"

#include "isolation/shedder.h"

namespace gctap {

Backlog::Frame Backlog::frame_of(const gctap_event& event, std::int64_t process, Ns deadline) {
    Frame frame{{event.hook, 0, process, Ns(event.time_ns), deadline}};
    if (event.hook == CycleStart::hook) frame.cycle = event_cast<CycleStart>(event).cycle();
    if (event.hook == CycleEnd::hook) frame.cycle = event_cast<CycleEnd>(event).cycle();
    encode(event, frame.payload);
    return frame;
}

void Backlog::push(const gctap_event& event, std::int64_t process, Ns deadline) {
    bytes_ += sizeof(Frame) + frames_.emplace_back(frame_of(event, process, deadline)).payload.capacity();
}

void Backlog::push_finish() {
    bytes_ += sizeof(Frame) + frames_.emplace_back(Frame{{finish_frame}}).payload.capacity();
}

void Backlog::take_unsent(std::string& out, std::size_t size) {
    for (; sent_ < frames_.size() && out.size() < size; ++sent_) {
        Frame& frame = frames_[sent_];
        frame.header.size = frame.payload.size();
        out.append(reinterpret_cast<const char*>(&frame.header), sizeof frame.header).append(frame.payload);
    }
}

void Backlog::acknowledge(std::uint64_t count) {
    for (; acknowledged_ < count && sent_ > 0; ++acknowledged_) pop();
}

void Backlog::pop() {
    bytes_ -= sizeof(Frame) + frames_.front().payload.capacity();
    Frame frame = std::move(frames_.front());
    frames_.pop_front();
    sent_ -= sent_ > 0 ? 1 : 0;
    if (frame.header.kind == finish_frame) return;
    Past& past = past_[frame.header.process];
    past.time = frame.header.time;
    switch (frame.header.kind) {
        case ProcessStart::hook:
        case Unavailable::hook: past.standing.push_back(std::move(frame)); break;
        case ProcessEnd::hook: past_.erase(frame.header.process); break;
        case skip_frame:
        case CycleStart::hook: past.open.add(frame.cycle); break;
        case CycleEnd::hook: past.open.remove(frame.cycle); break;
        default: break;
    }
}

std::int64_t Backlog::abandon(std::size_t count, std::uint64_t hooks) {
    const Demand wanted{hooks & ~(Demand::bit(ProcessStart::hook) | Demand::bit(Unavailable::hook))};
    std::int64_t lost = 0;
    for (; count > 0 && !frames_.empty(); --count) {
        const FrameHeader& header = frames_.front().header;
        if (wanted.wants_hook(header.kind)) {
            ++past_[header.process].lost;
            ++lost;
        }
        pop();
    }
    return lost;
}

void Backlog::rewind() {
    std::vector<Frame> first;
    for (auto& [id, past] : std::exchange(past_, {})) {
        for (Frame& frame : past.standing) first.emplace_back(std::move(frame)).header.time = past.time;
        for (const std::int64_t cycle : past.open.cycles()) {
            append_varint(first.emplace_back(Frame{{skip_frame, 0, id, past.time}, cycle}).payload, cycle);
        }
        const Lost loss = Lost(past.time).what(Loss::events).count(past.lost).where(Shedder::where);
        if (past.lost > 0) first.push_back(frame_of(loss.raw.event, id, Ns::max()));
    }
    for (const Frame& frame : first) bytes_ += sizeof(Frame) + frame.payload.capacity();
    frames_.insert(frames_.begin(), std::make_move_iterator(first.begin()), std::make_move_iterator(first.end()));
    sent_ = 0;
    acknowledged_ = 0;
}

}  // namespace gctap
