#include "runtimes/hotspot/jfr/flight_recording.h"

#include "runtimes/hotspot/jfr/recorded_run.h"

namespace gctap::hotspot::jfr {
namespace {

using namespace std::string_view_literals;

class FlightRecordingReader : public Reader {
public:
    explicit FlightRecordingReader(ReplayContext& context) : context_(context) {}

    void read(Bytes& bytes) override {
        std::uint64_t place = 0;
        std::int64_t damaged_events = 0;
        try {
            for (bool finished = true; finished && !context_.window.passed && !bytes.peek(1).empty();) {
                const Header header = load_chunk(bytes);
                const Chunk chunk(header, buffer_);
                play(chunk, bytes.name());
                damaged_events += chunk.damaged_events();
                place += header.size;
                // What follows is what the JVM has written since it last brought the header up to date.
                finished = header.finished;
                if (!finished)
                    context_.console.say("{} was still being written, and is read up to the JVM's last flush",
                                         bytes.name());
            }
        } catch (const Unreadable& fault) {
            const std::string text =
                place == 0 ? fmt::format("the flight recording {} {}", bytes.name(), fault.what())
                           : fmt::format("{}: the chunk at byte {} {}", bytes.name(), place, fault.what());
            if (!has_played_) throw Error("{}", text);
            context_.console.say("{}; {}", text, place == 0 ? "it is left out" : "the chunks before it are replayed");
            context_.console.note_missing_input();
        }
        if (damaged_events == 0) return;
        context_.console.say("{} has {} damaged events, which are left out", bytes.name(), damaged_events);
        context_.console.note_missing_input();
    }

    bool continues_with(const Opening& next) const override {
        return run_ && next.wall_clock && run_->ends_at(*next.wall_clock);
    }

    void finish() override {
        if (run_) std::exchange(run_, nullptr)->end();
    }

private:
    /// The buffer grows with what the file holds, and not with what a header claims.
    Header load_chunk(Bytes& bytes) {
        const std::string_view head = bytes.peek(Header::bytes);
        if (head.size() < Header::bytes) {
            if (!magic.starts_with(head.substr(0, magic.size()))) damaged("it does not begin as a chunk does");
            throw Unreadable("is cut off in its header");
        }
        const Header header(head);
        constexpr std::size_t usual_bytes = std::size_t{32} << 20;
        buffer_.clear();
        buffer_.reserve(std::min(header.size, usual_bytes));
        while (buffer_.size() < header.size) {
            const std::string_view more = bytes.peek(1).substr(0, header.size - buffer_.size());
            if (more.empty()) throw Unreadable("is cut off after {} of its {} bytes", buffer_.size(), header.size);
            buffer_ += more;
            bytes.skip(more.size());
        }
        return header;
    }

    void play(const Chunk& chunk, const std::string& file) {
        const auto place = run_ ? run_->place_of(chunk) : RecordedRun::Place::elsewhere;
        if (place == RecordedRun::Place::repeated) {
            if (std::exchange(repeating_file_, file) != file) {
                context_.console.say("{} repeats a stretch that has been read, which counts once", file);
            }
            return;
        }
        if (place == RecordedRun::Place::elsewhere) {
            finish();
            run_ = std::make_unique<RecordedRun>(context_, chunk, file);
        }
        run_->read(chunk);
        has_played_ = true;
    }

    ReplayContext& context_;
    std::string buffer_;
    std::unique_ptr<RecordedRun> run_;
    std::string repeating_file_;
    bool has_played_ = false;
};

Opening opening_of(Bytes& bytes) {
    try {
        return {.wall_clock = Header(bytes.peek(Header::bytes)).wall_clock};
    } catch (const Unreadable&) {
        // It comes last, so that the others are replayed before it is refused.
        return {.wall_clock = Ns::max()};
    }
}

}  // namespace

std::vector<Format> formats() {
    const auto older = [](std::string_view start, const char* writers) {
        return Format{.magic = start,
                      .refusal = fmt::format("a flight recording in the older format of {}; gctap reads those of "
                                             "OpenJDK 8u262 and of JDK 11 and later, and the GC logs of these JVMs",
                                             writers)};
    };
    return {older("FLR\0\0\0"sv, "Oracle's JDK 7 and 8 and of JRockit (0.9)"),
            older("FLR\0\0\1"sv, "JDK 9 and 10 (1.0)"),
            {.magic = magic, .opening = opening_of, .reader = [](ReplayContext& context) -> std::unique_ptr<Reader> {
                 return std::make_unique<FlightRecordingReader>(context);
             }}};
}

}  // namespace gctap::hotspot::jfr
