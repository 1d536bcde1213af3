#include "runtimes/hotspot/legacy/legacy_log.h"

#include <utility>

#include "replay/markup.h"
#include "runtimes/hotspot/legacy/figures.h"
#include "runtimes/hotspot/legacy/run.h"
#include "runtimes/hotspot/legacy/scanner.h"
#include "runtimes/hotspot/reader/unified_log.h"

namespace gctap::hotspot::legacy {
namespace {

constexpr std::string_view part_begins = " GC log file created ";
constexpr std::string_view part_ends = " GC log file has reached the maximum size";
constexpr std::string_view flags_line = "CommandLine flags: ";
constexpr std::string_view stopped_time = "Total time for which application threads were stopped";

/// The stamp before the first pause or stop in the line.
Stamp stamp_in(std::string_view line, DateReader& dates) {
    const std::size_t at = std::min({line.find("[GC"), line.find("[Full GC"), line.find(stopped_time)});
    return at == std::string_view::npos ? Stamp{} : stamp_ending(line.substr(0, at), dates);
}

bool is_legacy_line(std::string_view line) {
    std::string plain;
    line = without_markup(line, plain);
    if (!version_in(line).empty() || contains(line, part_begins)) return true;
    if (after(line, flags_line).starts_with("-XX:") || contains(line, "[CMS-concurrent-")) return true;
    DateReader dates;
    // Later JDKs write this line too, without such a stamp.
    if (!contains(line, "[GC") && !contains(line, "[Full GC")) return stamp_in(line, dates).time.timed();
    if (stamp_in(line, dates).time.timed() || contains(line, " secs]")) return true;
    constexpr std::string_view starts[] = {"[GC (",      "[GC [",           "[GC pause", "[Full GC",
                                           "[GC remark", "[GC concurrent-", "[ParNew",   "[DefNew"};
    return trimmed(line).ends_with("[GC") ||
           std::any_of(std::begin(starts), std::end(starts), [&](auto each) { return contains(line, each); });
}

/// The time in "2016-04-14 22:37:22 GC log file ...", which is local and has no zone.
std::optional<Ns> time_of_rotation(std::string_view line) {
    constexpr std::size_t time_bytes = 19;
    const std::size_t end = line.find(" GC log file ");
    if (end < time_bytes) return std::nullopt;
    std::tm parts{};
    const std::string text(line.substr(end - time_bytes, time_bytes));
    if (strptime(text.c_str(), "%Y-%m-%d %H:%M:%S", &parts) == nullptr) return std::nullopt;
    if (parts.tm_year < 70 || parts.tm_year > 200) return std::nullopt;
    return std::chrono::seconds(timegm(&parts));
}

class LegacyReader : public Reader, private Scanner::Listener {
public:
    explicit LegacyReader(ReplayContext& context)
        : context_(context),
          scanner_(*this, context.bus.demand().wants(Detail::phases) || context.bus.demand().wants<CardCleaning>()),
          reads_output_(context.bus.demand().wants<OutOfMemory>()) {}

    void read(Bytes& file) override {
        file_ = &file;
        first_of_file_ = true;
        while (!file.peek(1).empty()) {
            const std::string_view line = file.peek_until('\n');
            if (!scanner_.skips(line)) {
                if (is_of_later_jdk(line)) return read_rest_as_unified(file);
                read_line(trimmed_end(without_markup(line, plain_)));
            }
            file.skip(std::min(line.size() + 1, file.peek(line.size() + 1).size()));
        }
        scanner_.finish();
    }

    bool continues_with(const Opening& next) const override { return run_ && run_->continues_with(next); }

    void idle() override {
        scanner_.flush();
        if (run_) run_->idle();
    }

    void finish() override {
        if (run_ && (run_->has_records() || !reported_)) run_->end();
    }

private:
    static std::string_view trimmed_end(std::string_view line) {
        while (line.ends_with(' ') || line.ends_with('\r') || line.ends_with('\t')) line.remove_suffix(1);
        return line;
    }

    /// A service's output can go on in the same file after its JDK has been replaced.
    static bool is_of_later_jdk(std::string_view line) {
        if (line.ends_with(']') || line.ends_with("] ")) return false;
        return (contains(line, "GC(") || contains(line, "Using ")) && unified_format().recognises(line);
    }

    void read_rest_as_unified(Bytes& file) {
        scanner_.finish();
        end_run();
        const std::unique_ptr<Reader> reader = unified_format().reader(context_);
        reader->read(file);
        reader->finish();
    }

    void read_line(std::string_view line) {
        if (!line.ends_with(']') && !line.ends_with(" seconds") && read_header(line)) return;
        if (reads_output_ && contains(line, "OutOfMemoryError")) scanner_.flush();
        const bool of_log = scanner_.read(line);
        if (!reads_output_ || !run_) return;
        of_log ? run_->error_reports().read_log_line(line) : run_->read_output(line);
    }

    bool read_header(std::string_view line) {
        constexpr std::size_t shortest_header_bytes = 40;
        if (line.size() < shortest_header_bytes) return false;
        if (const std::string_view version = version_in(line); !version.empty()) {
            scanner_.finish();
            const bool rotated = std::exchange(part_began_, false);
            if (!rotated) end_run();
            header_ = {std::string(version), !rotated};
            run().read_version(version, !rotated);
        } else if (const auto memory = memory_in(line)) {
            run().read_memory(*(header_.memory_bytes = memory));
        } else if (const std::string_view flags = after(line, flags_line); flags.starts_with("-XX:")) {
            run().read_flags(header_.flags.emplace(flags));
        } else if (contains(line, part_ends)) {
            part_ended_at_ = time_of_rotation(line);
        } else if (contains(line, part_begins)) {
            begin_part(time_of_rotation(line));
        } else {
            return false;
        }
        return true;
    }

    // Nothing says how many cycles a missing part held, and a report across the gap would take it for idle time.
    void begin_part(std::optional<Ns> time) {
        constexpr Ns most_time_to_rotate = std::chrono::seconds(5);
        scanner_.finish();
        part_began_ = first_of_file_ = true;
        const auto ended = std::exchange(part_ended_at_, std::nullopt);
        if (!run_ || !ended || !time || *time <= *ended + most_time_to_rotate) return;
        context_.console.say("a rotated part is missing before {}, so what follows is reported apart", file_->name());
        end_run();
    }

    /// A JVM of which there are only the first lines gives nothing to report.
    void end_run() {
        if (run_ && run_->has_records()) {
            run_->end();
            reported_ = true;
        }
        run_.reset();
    }

    Run& run() { return run_ ? *run_ : run_.emplace(context_, *file_); }

    Run& run_of(const Stamp& stamp) {
        if (run_ && run_->is_ended_by(stamp, first_of_file_)) {
            end_run();
            // The header of a rotated part has been read before its stamps could show that it is another JVM's.
            if (!header_.version.empty()) run().read_version(header_.version, header_.at_start);
            if (header_.memory_bytes) run().read_memory(*header_.memory_bytes);
            if (header_.flags) run().read_flags(*header_.flags);
        }
        if (stamp.time.timed()) {
            first_of_file_ = false;
            if (!header_.version.empty()) header_ = {};
        }
        return run();
    }

    void pause(PauseRecord& record) override { run_of(record.stamp).read_pause(record); }
    void concurrent_cycle_ended(const Stamp& stamp) override { run().end_concurrent_cycle(stamp); }
    void stop_line(const Stamp& stamp, std::string_view message) override {
        run_of(stamp).read_stop_line(stamp, message, *file_);
    }
    void shenandoah_pause(std::string_view line) override { run().read_shenandoah_pause(line, *file_); }
    void unparsed(std::string_view line) override { run().unparsed(*file_, line); }

    /// The header that has been read since the last record.
    struct Header {
        std::string version;
        bool at_start = false;
        std::optional<std::int64_t> memory_bytes;
        std::optional<Flags> flags;
    };

    ReplayContext& context_;
    Scanner scanner_;
    bool reads_output_;
    std::optional<Run> run_;
    const Bytes* file_ = nullptr;
    std::string plain_;
    Header header_;
    bool first_of_file_ = true;
    bool reported_ = false;
    bool part_began_ = false;  ///< until the line with the version that follows
    std::optional<Ns> part_ended_at_;
};

Opening opening_of(Bytes& bytes) {
    Opening opening;
    DateReader dates;
    bool rotated = false;
    while (const auto line = bytes.line()) {
        rotated = rotated || contains(*line, part_begins);
        opening.begins_run = opening.begins_run || (!rotated && !version_in(*line).empty());
        if (const Stamp stamp = stamp_in(*line, dates); stamp.time.timed() && !stamp.glued) {
            opening.wall_clock = stamp.time.wall_clock;
            opening.uptime = stamp.time.uptime;
            break;
        }
    }
    return opening;
}

}  // namespace

Format format() {
    const auto reader = [](ReplayContext& context) -> std::unique_ptr<Reader> {
        return std::make_unique<LegacyReader>(context);
    };
    return {.recognises = is_legacy_line, .opening = opening_of, .reader = reader};
}

}  // namespace gctap::hotspot::legacy
