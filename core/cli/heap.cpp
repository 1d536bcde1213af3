#include "cli/heap.h"

#include <fcntl.h>

#include <filesystem>
#include <gctap/named_file.hpp>

#include "cli/heap_formats.h"
#include "cli/heap_live.h"
#include "cli/module.h"
#include "heap/reading.h"
#include "heap/report.h"
#include "heap/room.h"
#include "system/scan.h"
#include "viewers/heap_requests.h"

namespace gctap {
namespace {

using namespace heap;

constexpr NamedFile page_kind{"a page that gctap heap wrote", "<!DOCTYPE html>", "<title>gctap heap</title>"};

/// A file whose name is a number can be given as ./NUMBER.
std::optional<pid_t> pid_in(std::string_view source) {
    const auto number = source.starts_with('-') ? std::nullopt : eat_integer(source);
    return number && source.empty() && *number <= std::numeric_limits<pid_t>::max() ? std::optional<pid_t>(*number)
                                                                                    : std::nullopt;
}

Error unknown_format(DumpFile& file) {
    Cursor cursor(file);
    const std::string_view head = cursor.peek(Cursor::block_bytes);
    if (head.empty()) return Error("{} is empty", file.name());
    if (module_entry<bool(std::string_view)>("replay", "gctap_replay_reads")(head)) {
        return Error("{} is a recording or a GC log, and not a heap dump; `gctap replay` reads it", file.name());
    }
    std::string known;
    for (const DumpFormat& each : dump_formats()) {
        if (each.read != nullptr) known += fmt::format("{}{}", known.empty() ? "" : ", ", each.name);
    }
    return Error("{} is none of these, plain or gzipped: {}", file.name(), known);
}

Analysis analyse_file(DumpFile file, const Analysis* baseline, Progress& progress) {
    const DumpFormat* format = format_of(file, dump_formats());
    if (format == nullptr) throw unknown_format(file);
    Reading reading(file, progress, free_memory_of(getpid()));
    const Graph graph = read_graph(reading, *format);
    if (baseline != nullptr && baseline->runtime != graph.runtime) {
        throw Error("{} is a heap of {}, and the baseline one of {}", file.name(), graph.runtime, baseline->runtime);
    }
    return analyse(graph, baseline, progress);
}

/// Before the work, so that a wrong name costs nothing.
void check_page(const HeapFlags& flags) {
    if (flags.html.empty()) return;
    for (const std::string& dump : {flags.source, flags.baseline, flags.keep}) {
        std::error_code unknown;
        if (dump == flags.html || std::filesystem::equivalent(dump, flags.html, unknown)) {
            throw Error("--html {} would overwrite the dump", flags.html);
        }
    }
    const bool exists = access(flags.html.c_str(), F_OK) == 0;
    if (access(exists ? flags.html.c_str() : folder_of(flags.html).c_str(), W_OK) != 0)
        throw system_failure("write " + flags.html);
    if (!std::filesystem::is_other(flags.html)) page_kind.require_replaceable(flags.html);
}

void write_page(const std::string& path, const std::string& page) {
    if (!std::filesystem::is_other(path)) return page_kind.replace(path, page);
    const Fd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file || write_all(file.get(), page) != page.size()) throw system_failure("write " + path);
}

/// The kernel should take this process, and not the one whose memory has run out.
void yield_to_the_program() { write_all(Fd(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)).get(), "1000"); }

}  // namespace

int gctap_heap(const HeapFlags& flags) {
    const std::optional<pid_t> pid = pid_in(flags.source);
    if (!pid && !flags.keep.empty())
        throw Error("--keep is for the dump of a running process, and {} is a file", flags.source);
    check_page(flags);
    yield_to_the_program();
    Progress progress(flags.event_for.empty());
    std::optional<Analysis> baseline;
    if (!flags.baseline.empty()) baseline = analyse_file(DumpFile::open(flags.baseline), nullptr, progress);
    const Analysis* earlier = baseline ? &*baseline : nullptr;

    LiveDump live = pid ? take_dump(*pid, flags) : LiveDump();
    const Analysis analysis = analyse_file(pid ? DumpFile("the dump of " + live.who, std::move(live.file))
                                           : flags.source == "-" ? DumpFile("the standard input", Fd(dup(STDIN_FILENO)))
                                                                 : DumpFile::open(flags.source),
                                           earlier, progress);
    const std::string& file = pid ? flags.keep : flags.source;
    if (pid && live.tracing) {
        hand_over_holders(live.tracing->address, *pid,
                          holders_event(analysis, file.empty() ? "" : std::filesystem::absolute(file).string()));
    }
    const std::string report = !flags.event_for.empty() ? holders_event(analysis, flags.event_for)
                               : flags.json             ? json_report(analysis, file)
                                                        : text_report(analysis);
    std::fwrite(report.data(), 1, report.size(), stdout);
    if (!flags.html.empty()) write_page(flags.html, html_report(analysis, pid ? live.who : name_of_file(file)));
    return 0;
}

}  // namespace gctap
