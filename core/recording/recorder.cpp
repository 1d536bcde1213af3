#include "recording/recorder.h"

#include <sys/stat.h>

#include "recording/format.h"
#include "system/clock.h"
#include "system/error.h"

namespace gctap {
namespace {

const std::string& plain_file(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
        throw Error("cannot record to {}, which is not a plain file", path);
    }
    return path;
}

}  // namespace

Recorder::Recorder(const RecordingPlan& plan, const Bus& bus, Console& console)
    : bus_(bus),
      console_(console),
      file_(plain_file(plan.path), plan.rotation),
      began_(read_clock(CLOCK_REALTIME).value_or(Ns{})) {
    demand_.add<ProcessStart, ProcessEnd, Unavailable, CycleStart, CycleEnd, PauseStart, PauseEnd, Stop, Stall, Threads,
                CpuSample, MemoryUse, OutOfMemory, Tick, Lost, Custom>();
    demand_.periods.insert(1s);
    if (file_.path() != plan.path) console_.say("{} is taken, so the recording goes to {}", plan.path, file_.path());
    open_part();
}

std::vector<Listener> Recorder::listeners(const ProcessStart& /*process*/) {
    const auto call = [](void* self, const gctap_event* event) { static_cast<Recorder*>(self)->take(*event); };
    std::vector<Listener> all;
    for (std::uint32_t hook = ProcessStart::hook; hook < hook_limit; ++hook) {
        if (hook != OutputOpen::hook && hook != OutputClose::hook) all.push_back({hook, call, this});
    }
    return all;
}

void Recorder::take(const gctap_event& event) {
    if (!healthy()) return;
    if (file_.full()) {
        write_frame(recording::close_frame, 0, "");
        file_.rotate();
        ++part_;
        open_part();
    }
    if (generation_ != bus_.generation()) write_demand();

    const ProcessStart& start = event_cast<ProcessStart>(event).process();
    Followed& process = processes_[start.id()];
    process.start = &start;
    process.time = Ns(event.time_ns);
    process.open_cycles.follow(event);
    if (event.hook == Unavailable::hook) {
        const auto& news = event_cast<Unavailable>(event);
        process.withdrawn.emplace(news.name(), news.reason());
    }

    payload_.clear();
    encode(event, payload_);
    if (payload_.size() <= recording::most_frame_bytes) return write_frame(event.hook, start.id(), payload_);
    payload_.clear();
    encode(Lost(process.time).what(Loss::events).count(1).where("too large to record").raw.event, payload_);
    write_frame(Lost::hook, start.id(), payload_);
}

void Recorder::open_part() {
    std::string bytes(recording::magic);
    append_varint(bytes, recording::version);
    file_.write(bytes);
    bytes.clear();
    append_varint(bytes, began_.count());
    append_varint(bytes, part_);
    write_frame(recording::part_frame, 0, bytes);
    if (part_ > 0) write_demand();
    for (const auto& entry : processes_) write_resume(entry.second);
    flush();
}

void Recorder::write_demand() {
    generation_ = bus_.generation();
    const Demand& demand = bus_.demand();
    std::string bytes;
    append_varint(bytes, demand.hooks);
    append_varint(bytes, demand.details);
    append_varint(bytes, demand.periods.size());
    for (const Ns period : demand.periods) append_varint(bytes, period.count());
    write_frame(recording::demand_frame, 0, bytes);
}

void Recorder::write_resume(const Followed& process) {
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

void Recorder::write_frame(std::uint32_t type, std::int64_t process, std::string_view payload) {
    if (!healthy()) return;
    frame_.clear();
    append_varint(frame_, type);
    append_varint(frame_, process);
    append_varint(frame_, payload.size());
    file_.write(frame_ += payload);
}

// A recording that went on after a hole would replay as if nothing were missing.
bool Recorder::healthy() {
    if (file_.dropped() > 0 && !std::exchange(stopped_, true)) {
        console_.say("cannot write {}: {}; the recording ends here", file_.path(), file_.problem());
    }
    return !stopped_;
}

void Recorder::flush() {
    file_.flush();
    if (!healthy()) account.records_dropped = file_.dropped();
}

void Recorder::finish() {
    write_frame(recording::close_frame, 0, "");
    flush();
}

}  // namespace gctap
