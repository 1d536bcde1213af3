#include "replay/replay.h"

#include <list>
#include <tuple>

#include "recording/recording_reader.h"
#include "replay/parts.h"
#include "runtimes/hotspot/unified_log.h"
#include "runtimes/openj9/verbose_log.h"
#include "system/clock.h"
#include "system/error.h"

namespace gctap {
namespace {

const std::vector<Format>& formats() {
    static const std::vector<Format> all{
        recording::format(),      hotspot::unified_format(), hotspot::old_format(),
        openj9::verbose_format(), openj9::old_format(),
    };
    return all;
}

/// A part whose format is known.
struct Piece {
    Part part;
    const Format* format = nullptr;
    Opening opening;
    std::unique_ptr<Bytes> bytes;  ///< while it is open
};

/// What a file holds. If `format` can be read, the bytes stand where it begins.
struct Contents {
    const Format* format = nullptr;
    const Format* refused = nullptr;
    bool empty = true;
};

Contents identify(Bytes& bytes) {
    Contents found;
    for (const Format& format : formats()) {
        const std::string_view head = bytes.peek(format.magic.size()).substr(0, format.magic.size());
        if (!head.empty() && format.magic.starts_with(head)) return {&format, nullptr, false};
    }
    bytes.read_as_text();
    // A program may print any amount before its first collection.
    for (; !bytes.peek(1).empty(); bytes.line()) {
        const std::string_view line = bytes.peek_until('\n');
        if (line.find_first_not_of(" \t") == std::string_view::npos) continue;
        found.empty = false;
        for (const Format& format : formats()) {
            if (format.recognises == nullptr || !format.recognises(line)) continue;
            (format.refusal.empty() ? found.format : found.refused) = &format;
            if (found.format != nullptr) return found;
        }
    }
    return found;
}

std::string complaint(const Bytes& bytes, const Contents& found) {
    if (found.refused != nullptr) return fmt::format("{} is {}", bytes.name(), found.refused->refusal);
    if (!bytes.problem().empty()) return fmt::format("cannot read {}: {}", bytes.name(), bytes.problem());
    if (found.empty) return bytes.name() + " is empty";
    return bytes.name() + " is not a recording, and holds no GC log of HotSpot (-Xlog:gc) or OpenJ9 (-verbose:gc)";
}

class Player {
public:
    Player(Bus& bus, Console& console) : stage_{bus, console} {}

    void play(std::vector<Part> parts) {
        for (Part& part : parts) examine(std::move(part), parts.size() == 1);
        if (pieces_.empty()) throw Error("none of the files is a recording or a GC log that can be read");
        count_ = pieces_.size();
        const auto key = [](const Piece& piece) {
            const Opening& at = piece.opening;
            return std::tuple(piece.format, at.wall_clock, !at.begins_run, at.uptime, at.serial);
        };
        pieces_.sort([&](const Piece& a, const Piece& b) { return key(a) < key(b); });
        while (!pieces_.empty()) play_all_of(*pieces_.front().format);
    }

private:
    void open(Piece& piece) {
        piece.bytes = std::make_unique<Bytes>(piece.part.name, piece.part.open());
        piece.bytes->before_read = [this, progress = piece.part.progress, name = piece.part.name] {
            stage_.bus.flush();
            show_progress(name, *progress);
        };
    }

    void examine(Part part, bool alone) {
        Piece piece{std::move(part)};
        open(piece);
        const Contents found = identify(*piece.bytes);
        if (found.format == nullptr) {
            // The newest of a rotated set is often empty.
            if (alone || !(piece.part.found || found.empty)) throw Error("{}", complaint(*piece.bytes, found));
            return stage_.console.say("{}; it is left out", complaint(*piece.bytes, found));
        }
        if (found.refused != nullptr) {
            stage_.console.say("the start of {}; it is left out", complaint(*piece.bytes, found));
        }
        piece.format = found.format;
        if (!alone) {
            constexpr std::size_t head_bytes = std::size_t{256} << 10;
            Bytes head("", Bytes::from_memory(piece.bytes->peek(head_bytes)));
            piece.opening = found.format->opening(head);
            if (!piece.part.once) piece.bytes.reset();
        }
        pieces_.push_back(std::move(piece));
    }

    void play_all_of(const Format& format) {
        const std::unique_ptr<Reader> reader = format.reader(stage_);
        while (!pieces_.empty() && pieces_.front().format == &format) {
            auto next = std::find_if(pieces_.begin(), pieces_.end(), [&](const Piece& piece) {
                return piece.format == &format && reader->continues_with(piece.opening);
            });
            if (next == pieces_.end()) next = pieces_.begin();
            if (!next->bytes) {
                open(*next);
                identify(*next->bytes);
            }
            reader->read(*next->bytes);
            if (const std::string& problem = next->bytes->problem(); !problem.empty()) {
                stage_.console.say("{} is replayed only as far as it can be read: {}", next->part.name, problem);
            }
            pieces_.erase(next);
        }
        reader->finish();
    }

    void show_progress(const std::string& name, double share) {
        if (!on_terminal_ || monotonic_now() < next_progress_) return;
        next_progress_ = monotonic_now() + 200ms;
        std::string text = "reading";
        if (count_ > 1) text += fmt::format(" file {} of {}", count_ + 1 - pieces_.size(), count_);
        if (share >= 0) text += fmt::format(" {:.0f}%", 100 * std::min(share, 1.0));
        stage_.console.show_progress(text + " " + name);
    }

    Stage stage_;
    std::list<Piece> pieces_;
    std::size_t count_ = 0;
    bool on_terminal_ = isatty(STDERR_FILENO) != 0;
    Ns next_progress_ = monotonic_now() + 500ms;
};

}  // namespace

void gctap_replay_files(const std::vector<std::string>& paths, Bus& bus, Console& console) {
    std::vector<Part> parts;
    for (const std::string& path : paths) {
        for (Part& part : parts_of(path)) parts.push_back(std::move(part));
    }
    Player(bus, console).play(std::move(parts));
}

void replay_bytes(std::string_view content, Bus& bus, Console& console) {
    Player(bus, console).play({Part{"the input", [content] { return Bytes::from_memory(content); }}});
}

}  // namespace gctap
