#include "recording/writer.h"

#include "system/clock.h"

namespace gctap {

RecordingWriter::RecordingWriter(const Bus& bus) : bus_(bus), began_(read_clock(CLOCK_REALTIME).value_or(Ns{})) {}

std::vector<Listener> RecordingWriter::listeners(const ProcessStart& /*process*/) {
    const auto call = [](void* self, const gctap_event* event) { static_cast<RecordingWriter*>(self)->take(*event); };
    std::vector<Listener> all;
    for (std::uint32_t hook = ProcessStart::hook; hook < hook_limit; ++hook) {
        if (hook != OutputOpen::hook && hook != OutputClose::hook) all.push_back({hook, call, this});
    }
    return all;
}

void RecordingWriter::take(const gctap_event& event) {
    if (!healthy()) return;
    if (part_is_full()) {
        write_frame(recording::close_frame, 0, "");
        next_part();
        ++part_;
        open_part();
    }
    if (generation_ != bus_.generation(only_pid())) write_demand();

    const ProcessStart& start = event_cast<ProcessStart>(event).process();
    Followed& process = processes_[start.id()];
    process.start = &start;
    process.time = Ns(event.time_ns);
    process.open_cycles.follow(event);
    if (event.hook == Unavailable::hook) {
        const auto& notice = event_cast<Unavailable>(event);
        process.withdrawn.emplace(notice.name(), notice.reason());
    }

    payload_.clear();
    encode(event, payload_);
    if (payload_.size() + recording::Checksum::bytes <= recording::most_frame_bytes)
        return write_frame(event.hook, start.id(), payload_);
    payload_.clear();
    encode(Lost(process.time).what(Loss::events).count(1).where("too large to record").raw.event, payload_);
    write_frame(Lost::hook, start.id(), payload_);
}

void RecordingWriter::open_part() {
    std::string bytes(recording::magic);
    append_varint(bytes, recording::version);
    write(bytes);
    bytes.clear();
    append_varint(bytes, began_.count());
    append_varint(bytes, part_);
    append_varint(bytes, recording::has_checksums);
    checksum_ = {};
    write_frame(recording::part_frame, 0, bytes);
    if (part_ > 0) write_demand();
    for (const auto& entry : processes_) write_resume(entry.second);
    flush();
}

void RecordingWriter::write_demand() {
    generation_ = bus_.generation(only_pid());
    const Demand& demand = bus_.demand(only_pid());
    std::string bytes;
    append_varint(bytes, demand.hooks);
    append_varint(bytes, demand.details);
    append_varint(bytes, demand.periods.size());
    for (const Ns period : demand.periods) append_varint(bytes, period.count());
    write_frame(recording::demand_frame, 0, bytes);
}

void RecordingWriter::write_resume(const Followed& process) {
    std::string bytes;
    append_varint(bytes, process.open_cycles.cycles().size());
    for (const std::int64_t cycle : process.open_cycles.cycles()) append_varint(bytes, cycle);

    ProcessStart start = *process.start;
    std::vector<Capability> capabilities(start.capabilities().begin(), start.capabilities().end());
    for (Capability& capability : capabilities) {
        const auto found = process.withdrawn.find(std::string(capability.name()));
        if (found != process.withdrawn.end()) capability.reason(found->second);
    }
    start.raw.event.time_ns = process.time.count();
    encode(start.capabilities(capabilities).raw.event, bytes);
    write_frame(recording::resume_frame, start.id(), bytes);
}

void RecordingWriter::write_frame(std::uint32_t type, std::int64_t process, std::string_view payload) {
    if (!healthy()) return;
    frame_.clear();
    append_varint(frame_, type);
    append_varint(frame_, process);
    append_varint(frame_, payload.size() + recording::Checksum::bytes);
    frame_ += payload;
    write(frame_ += checksum_.after(frame_));
}

void RecordingWriter::finish() {
    write_frame(recording::close_frame, 0, "");
    flush();
}

}  // namespace gctap
