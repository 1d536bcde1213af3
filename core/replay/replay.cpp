#include "replay/replay.h"

#include <list>
#include <thread>
#include <tuple>

#include "replay/followed_file.h"
#include "replay/json_lines.h"
#include "replay/parts.h"
#include "system/clock.h"
#include "system/error.h"

namespace gctap {
namespace {

/// A part whose format is known.
struct IdentifiedPart {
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

Contents identify(Bytes& bytes, std::span<const Format> formats) {
    Contents found;
    for (const Format& format : formats) {
        const std::string_view head = bytes.peek(format.magic.size()).substr(0, format.magic.size());
        if (head.empty() || !format.magic.starts_with(head)) continue;
        if (format.refusal.empty()) return {&format, nullptr, false};
        if (head == format.magic) return {nullptr, &format, false};
    }
    bytes.read_as_text();
    // A program may print any amount before its first collection.
    for (bool unwrapped = false; !bytes.peek(1).empty(); bytes.line()) {
        if (!unwrapped && is_json_log_line(bytes.peek_until('\n'))) {
            bytes.convert_rest(from_json_lines);
            unwrapped = true;
        }
        const std::string_view line = bytes.peek_until('\n');
        if (line.find_first_not_of(" \t") == std::string_view::npos) continue;
        found.empty = false;
        for (const Format& format : formats) {
            if (format.recognises == nullptr || !format.recognises(line)) continue;
            (format.refusal.empty() ? found.format : found.refused) = &format;
            if (found.format != nullptr) return found;
        }
    }
    return found;
}

std::string why_unreadable(const Bytes& bytes, const Contents& found) {
    if (found.refused != nullptr) return fmt::format("{} is {}", bytes.name(), found.refused->refusal);
    if (!bytes.problem().empty()) return fmt::format("cannot read {}: {}", bytes.name(), bytes.problem());
    if (found.empty) return bytes.name() + " is empty";
    return bytes.name() +
           " is not a recording, and holds no GC log of HotSpot (-Xlog:gc, -Xloggc), OpenJ9 (-verbose:gc), Node "
           "(--trace-gc) or Go (GODEBUG=gctrace=1)";
}

class Player {
public:
    Player(std::span<const Format> formats, Bus& bus, Console& console, const Window& window)
        : formats_(formats), context_{bus, console, 0, window} {}

    void play(const std::vector<Part>& parts) {
        play_once(parts);
        Window& window = context_.window;
        const bool again = std::none_of(parts.begin(), parts.end(), [](const Part& part) { return part.once; });
        if (window.is_missed() && again && window.move_to_other_day()) play_once(parts);
        if (window.is_missed()) throw Error("{}", window.why_missed());
    }

    std::int64_t processes() const { return context_.next_process; }

    /// The file as it grows, until `should_stop` or the end of the window.
    Part follow(const std::string& path, const std::function<bool()>& should_stop) {
        const auto file = std::make_shared<FollowedFile>(path);
        if (!file->exists()) context_.console.say("{} does not exist yet; waiting for it", path);
        on_terminal_ = false;
        Bytes::Read read = [this, file, should_stop](char* into, std::size_t size) -> std::size_t {
            for (Ns quiet{}; !context_.window.passed; quiet += poll_period) {
                // What was written before the user asked to stop still counts.
                const bool stops = should_stop();
                const std::size_t count = file->read(into, size);
                if (count > 0 || stops || file->ended()) return count;
                if (quiet == idle_after && reader_) reader_->idle();
                context_.bus.flush();
                std::this_thread::sleep_for(poll_period);
            }
            return 0;
        };
        return {.name = path == "-" ? "stdin" : path,
                .open = [read] { return Bytes::Read(read); },
                .once = true,
                .grows = true};
    }

private:
    static constexpr Ns poll_period = 50ms;
    static constexpr Ns idle_after = 10 * poll_period;

    void play_once(const std::vector<Part>& parts) {
        for (const Part& part : parts) examine(part, parts.size() == 1);
        if (inputs_.empty()) throw Error("none of the files is a recording or a GC log that can be read");
        count_ = inputs_.size();
        const auto key = [](const IdentifiedPart& input) {
            const Opening& at = input.opening;
            return std::tuple(input.format, input.part.grows, at.wall_clock, !at.begins_run, at.uptime, at.serial);
        };
        inputs_.sort([&](const IdentifiedPart& a, const IdentifiedPart& b) { return key(a) < key(b); });
        while (!inputs_.empty()) play_all_of(*inputs_.front().format);
    }

    void open(IdentifiedPart& input) {
        input.bytes = std::make_unique<Bytes>(input.part.name, input.part.open());
        input.bytes->before_read = [this, progress = input.part.progress, name = input.part.name] {
            context_.bus.flush();
            show_progress(name, *progress);
        };
    }

    void examine(Part part, bool alone) {
        IdentifiedPart input{std::move(part)};
        open(input);
        const Contents found = identify(*input.bytes, formats_);
        if (found.format == nullptr) {
            // The newest of a rotated set is often empty.
            if (alone || !(input.part.found || found.empty)) throw Error("{}", why_unreadable(*input.bytes, found));
            return context_.console.say("{}; it is left out", why_unreadable(*input.bytes, found));
        }
        if (found.refused != nullptr) {
            context_.console.say("the start of {}; it is left out", why_unreadable(*input.bytes, found));
        }
        input.format = found.format;
        if (!alone) {
            constexpr std::size_t head_bytes = std::size_t{256} << 10;
            Bytes head("", Bytes::from_memory(input.bytes->peek(input.part.grows ? 1 : head_bytes)));
            input.opening = found.format->opening(head);
            if (!input.part.once) input.bytes.reset();
        }
        inputs_.push_back(std::move(input));
    }

    void play_all_of(const Format& format) {
        reader_ = format.reader(context_);
        while (!inputs_.empty() && inputs_.front().format == &format) {
            auto next = std::find_if(inputs_.begin(), inputs_.end(), [&](const IdentifiedPart& input) {
                return input.format == &format && !input.part.grows && reader_->continues_with(input.opening);
            });
            if (next == inputs_.end()) next = inputs_.begin();
            if (!next->bytes) {
                open(*next);
                identify(*next->bytes, formats_);
            }
            if (count_ > 1) reader_->begin_file(next->part.name, next->opening);
            reader_->read(*next->bytes);
            if (const std::string& problem = next->bytes->problem(); !problem.empty()) {
                context_.console.say("{} is replayed only as far as it can be read: {}", next->part.name, problem);
            }
            inputs_.erase(next);
        }
        std::exchange(reader_, nullptr)->finish();
    }

    void show_progress(const std::string& name, double share) {
        if (!on_terminal_ || monotonic_now() < next_progress_) return;
        next_progress_ = monotonic_now() + 200ms;
        std::string text = "reading";
        if (count_ > 1) text += fmt::format(" file {} of {}", count_ + 1 - inputs_.size(), count_);
        if (share >= 0) text += fmt::format(" {:.0f}%", 100 * std::min(share, 1.0));
        context_.console.show_progress(text + " " + name);
    }

    std::span<const Format> formats_;
    ReplayContext context_;
    std::list<IdentifiedPart> inputs_;
    std::unique_ptr<Reader> reader_;  ///< of the format that is being played
    std::size_t count_ = 0;
    bool on_terminal_ = isatty(STDERR_FILENO) != 0;
    Ns next_progress_ = monotonic_now() + 500ms;
};

/// The one of `files` that all the others are rotated parts of.
const std::string& file_to_follow(const std::vector<std::string>& files) {
    const std::string& first = *std::min_element(files.begin(), files.end());
    for (const std::string& file : files) {
        if (file == first || file.starts_with(first + ".")) continue;
        throw Error("--follow takes one file, with or without its rotated parts, and {} is no part of {}", file, first);
    }
    return first;
}

}  // namespace

std::int64_t replay_files(const ReplayRequest& request, std::span<const Format> formats, Bus& bus, Console& console) {
    Player player(formats, bus, console, Window(request.from, request.to));
    std::vector<std::string> files = request.files;
    const std::string followed = request.follow_until ? file_to_follow(files) : "";
    if (request.follow_until) std::erase(files, followed);
    std::vector<Part> parts = parts_of(files);
    if (request.follow_until) parts.insert(parts.begin(), player.follow(followed, request.follow_until));
    player.play(parts);
    return player.processes();
}

bool is_replayable(std::string_view head, std::span<const Format> formats) {
    Bytes bytes("the input", Bytes::from_memory(head));
    return identify(bytes, formats).format != nullptr;
}

void replay_bytes(std::string_view content, std::span<const Format> formats, Bus& bus, Console& console,
                  const Window& window) {
    const Part part{"the input", [content] { return Bytes::from_memory(content); }};
    Player(formats, bus, console, window).play({part});
}

}  // namespace gctap
