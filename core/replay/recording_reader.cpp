#include "replay/recording_reader.h"

#include <gctap/schema.h>

#include "events/old_events.h"
#include "recording/format.h"
#include "replay/playback.h"
#include "system/error.h"

namespace gctap::recording {
namespace {

constexpr std::size_t most_varint_bytes = 10;
constexpr std::size_t most_processes = 10'000;
constexpr std::size_t most_periods = 1000;

struct Frame {
    std::uint64_t type = 0;
    std::uint64_t process = 0;
    std::string_view payload;
    std::string_view whole;
};

/// Takes the magic and the version, which is absent if the file ends first.
std::optional<std::uint64_t> eat_header(Bytes& bytes) {
    std::string_view rest = bytes.peek(magic.size() + most_varint_bytes);
    const std::size_t size = rest.size();
    rest.remove_prefix(std::min(size, magic.size()));
    const auto found = eat_varint(rest);
    bytes.skip(found ? size - rest.size() : size);
    return found;
}

/// Nothing if no whole frame comes next.
std::optional<Frame> eat_frame(Bytes& bytes) {
    std::string_view rest = bytes.peek(3 * most_varint_bytes);
    const std::size_t size = rest.size();
    const auto type = eat_varint(rest);
    const auto process = eat_varint(rest);
    const auto length = eat_varint(rest);
    if (!type || !process || !length || *type == 0 || *length > most_frame_bytes) return std::nullopt;
    const std::size_t head = size - rest.size();
    rest = bytes.peek(head + *length);
    if (rest.size() < head + *length) return std::nullopt;
    bytes.skip(head + *length);
    return Frame{*type, *process, rest.substr(head, *length), rest.substr(0, head + *length)};
}

/// Checks the frames of one part, in order.
class PartCheck {
public:
    /// Returns whether the frame is sound, and takes its checksum off.
    bool passes(Frame& frame) {
        if (!std::exchange(began_, true)) {
            std::string_view fields = frame.payload;
            if (frame.type != part_frame || !eat_varint(fields) || !eat_varint(fields)) return false;
            // The flags are not believed, as damage to them would turn the check off.
            if (!fields.empty()) checksum_.emplace();
        }
        if (!checksum_) return true;
        if (frame.payload.size() < Checksum::bytes) return false;
        frame.payload.remove_suffix(Checksum::bytes);
        return frame.whole.ends_with(checksum_->after(frame.whole.substr(0, frame.whole.size() - Checksum::bytes)));
    }

private:
    bool began_ = false;
    std::optional<Checksum> checksum_;
};

Opening opening_in(std::string_view part) {
    const auto number = [&] { return static_cast<std::int64_t>(eat_varint(part).value_or(0)); };
    const Ns began(number());
    return {.wall_clock = began, .serial = number()};
}

Opening opening_of(Bytes& bytes) {
    const auto frame = eat_header(bytes) == version ? eat_frame(bytes) : std::nullopt;
    return frame && frame->type == part_frame ? opening_in(frame->payload) : Opening{};
}

class RecordingReader : public Reader {
public:
    explicit RecordingReader(ReplayContext& context) : context_(context) {}

    void read(Bytes& bytes) override {
        // Parts that were joined into one file are read one after the other.
        do {
            const auto found = eat_header(bytes);
            if (found && *found != version) {
                throw Error("{} is a recording of format {}, and this gctap reads format {}; use a newer one",
                            bytes.name(), *found, version);
            }
            read_part(bytes);
        } while (at_magic(bytes));
    }

    void finish() override {
        ProcessEnd end;
        if (std::exchange(is_cut_off_, false)) end.problem("the recording is cut off or damaged");
        for (auto& entry : processes_) entry.second.playback.end(end);
        processes_.clear();
    }

private:
    struct Replayed {
        Playback playback;
        CycleSet missed;  ///< cycles that began in a part that is not here
        OldEvents old_events;
    };

    static bool at_magic(Bytes& bytes) { return bytes.peek(magic.size()).starts_with(magic); }

    void read_part(Bytes& bytes) {
        bool closed = false;
        damaged_ = 0;
        for (PartCheck check; !at_magic(bytes);) {
            auto frame = eat_frame(bytes);
            if (!frame) break;
            const bool sound = check.passes(*frame);
            closed = sound && frame->type == close_frame;
            if (!sound) break;
            if (frame->type == part_frame) begin_part(opening_in(frame->payload), bytes.name());
            if (frame->type == demand_frame) follow_demand(frame->payload);
            if (frame->type == resume_frame) resume(*frame);
            if (frame->type < hook_limit && gctap_schema_of(frame->type) != nullptr) play(*frame);
        }
        if (damaged_ > 0) context_.console.say("{} has {} damaged events, which are left out", bytes.name(), damaged_);
        const bool whole = closed && (bytes.peek(1).empty() || at_magic(bytes));
        if (!whole || damaged_ > 0) context_.console.note_missing_input();
        if (whole) return;
        context_.console.say("{} is cut off or damaged, and is replayed up to that point", bytes.name());
        // The next part does not go on from here.
        last_ = {};
        is_cut_off_ = true;
    }

    void begin_part(const Opening& part, const std::string& name) {
        const bool same_run = part.wall_clock == last_.wall_clock;
        const bool next = same_run && part.serial > last_.serial && part.serial.value_or(0) - 1 == last_.serial;
        if (same_run && !next) context_.console.say("{} does not follow the part before it, so it starts afresh", name);
        if (same_run && !next) context_.console.note_missing_input();
        if (!next) finish();
        last_ = part;
    }

    void follow_demand(std::string_view payload) {
        recorded_ = {};
        recorded_.hooks = eat_varint(payload).value_or(0);
        recorded_.details = eat_varint(payload).value_or(0);
        for (auto count = std::min<std::uint64_t>(eat_varint(payload).value_or(0), most_periods); count > 0; --count) {
            const Ns period(eat_varint(payload).value_or(0));
            if (period > Ns{}) recorded_.periods.insert(period);
        }
        for (auto& entry : processes_) {
            Playback& playback = entry.second.playback;
            playback.expect_ticks(recorded_.periods);
            for (const Capability& capability : playback.process().capabilities()) {
                if (was_recorded(capability.name())) continue;
                playback.publish(Unavailable().name(capability.raw.name).reason(not_recorded).raw.event);
            }
        }
        for (const Detail detail : {Detail::local_cycles, Detail::residency}) {
            if (!context_.bus.demand().wants(detail) || recorded_.wants(detail) || noted_.wants(detail)) continue;
            noted_.add(detail);
            context_.console.say("the detail {} is unavailable: {}", name_of(detail), not_recorded);
        }
    }

    bool was_recorded(std::string_view name) const {
        if (const auto hook = hook_named(name)) return recorded_.wants_hook(*hook);
        const auto detail = detail_named(name);
        return !detail || recorded_.wants(*detail);
    }

    Replayed* start(std::uint64_t id, ProcessStart process) {
        if (processes_.size() == most_processes || processes_.contains(id)) return nullptr;
        std::vector<Capability> capabilities(process.capabilities().begin(), process.capabilities().end());
        for (Capability& capability : capabilities) {
            if (capability.reason().empty() && !was_recorded(capability.name())) capability.reason(not_recorded);
        }
        // The live run's number is kept, unless an earlier run has used it.
        if (id < (std::uint64_t{1} << 32)) context_.next_process = std::max<std::int64_t>(context_.next_process, id);
        const auto added = processes_.emplace(id, Replayed{{context_, process.capabilities(capabilities)}}).first;
        added->second.playback.expect_ticks(recorded_.periods);
        return &added->second;
    }

    void resume(Frame frame) {
        if (processes_.contains(frame.process)) return;
        CycleSet open;
        for (auto count = eat_varint(frame.payload).value_or(0); count > 0; --count) {
            const auto cycle = eat_varint(frame.payload);
            if (!cycle) break;
            open.add(static_cast<std::int64_t>(*cycle));
        }
        const gctap_event* event = decoder_.decode(ProcessStart::hook, frame.payload);
        if (event == nullptr) return;
        Replayed* process = start(frame.process, ProcessStart(event_cast<ProcessStart>(*event)).joined_late(true));
        if (process != nullptr) process->missed = open;
    }

    void play(const Frame& frame) {
        if (frame.type == OutputOpen::hook || frame.type == OutputClose::hook) return;
        gctap_event* event = decoder_.decode(frame.type, frame.payload);
        if (event != nullptr && event->hook == ProcessStart::hook) {
            if (start(frame.process, event_cast<ProcessStart>(*event)) == nullptr) ++damaged_;
            return;
        }
        const auto found = processes_.find(frame.process);
        if (event == nullptr || found == processes_.end()) ++damaged_;
        if (found == processes_.end()) return;
        Playback& playback = found->second.playback;
        if (event == nullptr) {
            playback.publish(Lost().what(Loss::events).count(1).where("damaged in the recording").raw.event);
        } else if (event->hook == ProcessEnd::hook) {
            playback.end(event_cast<ProcessEnd>(*event));
            processes_.erase(found);
        } else if (!found->second.missed.claims(*event)) {
            found->second.old_events.upgrade(*event);
            playback.publish(*event);
        }
    }

    static constexpr const char* not_recorded = "it was not recorded; record with a plugin that asks for it";

    ReplayContext& context_;
    bool is_cut_off_ = false;
    Decoder decoder_;
    Opening last_;
    Demand recorded_;
    Demand noted_;
    std::map<std::uint64_t, Replayed> processes_;
    std::int64_t damaged_ = 0;
};

}  // namespace

Format format() {
    const auto reader = [](ReplayContext& context) -> std::unique_ptr<Reader> {
        return std::make_unique<RecordingReader>(context);
    };
    return {.magic = magic, .opening = opening_of, .reader = reader};
}

}  // namespace gctap::recording
