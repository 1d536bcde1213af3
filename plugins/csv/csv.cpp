#include <fmt/format.h>

#include <gctap/plugin.hpp>
#include <gctap/reports.hpp>

namespace csv {

using namespace gctap;

/// A spreadsheet takes text that begins with one of "=+-@" for a formula, unless an apostrophe comes first.
static std::string cell(std::string_view text) {
    std::string safe = printable(text);
    if (safe.find_first_of("=+-@") == safe.find_first_not_of(' ') && safe.find_first_of("=+-@") != std::string::npos) {
        safe.insert(0, "'");
    }
    if (safe.find_first_of(",;\"") == std::string::npos) return safe;
    std::string quoted = "\"";
    for (const char c : safe) quoted.append(c == '"' ? 2 : 1, c);
    return quoted + '"';
}

static std::string cell(std::optional<std::int64_t> number) { return number ? std::to_string(*number) : ""; }
static std::string cell(std::optional<Ns> duration) { return duration ? ms(*duration) : ""; }

struct Row {
    static constexpr auto header =
        "type,started,duration_ms,uptime_ms,pid,title,cycle,kind,cause,thread,stopped_ms,time_to_stop_ms,last_thread,"
        "heap_before_bytes,heap_after_bytes,promoted_bytes,missed\n";

    const char* type;
    Ns started;
    std::optional<Ns> duration;
    std::optional<std::int64_t> cycle;
    std::string_view kind;
    std::string_view cause;
    std::string_view thread;
    std::optional<Ns> stopped;
    std::optional<Ns> time_to_stop;
    std::string_view last_thread;
    std::optional<std::int64_t> heap_before;
    std::optional<std::int64_t> heap_after;
    std::optional<std::int64_t> promoted;
    std::optional<std::int64_t> missed;

    std::string text(const ProcessStart& process) const {
        const std::array cells{std::string(type),   utc_time(process, started).value_or(""),
                               cell(duration),      cell(started),
                               cell(process.pid()), cell(process.title()),
                               cell(cycle),         cell(kind),
                               cell(cause),         cell(thread),
                               cell(stopped),       cell(time_to_stop),
                               cell(last_thread),   cell(heap_before),
                               cell(heap_after),    cell(promoted),
                               cell(missed)};
        return fmt::format("{}\n", fmt::join(cells, ","));
    }
};

class Csv {
public:
    static constexpr auto instances = GCTAP_PER_OUTPUT;
    static constexpr auto extension = "csv";
    static constexpr auto output_kind = GCTAP_OUTPUT_FILE;
    static constexpr Option threads{"threads", true, "Name the thread that asked for each stop, and the last to stop"};

    explicit Csv(Host& host) : host_(host), out_(host.output()) {
        if (!host.get(threads)) return;
        host.want(Detail::requester);
        host.want(Detail::last_thread);
    }

    void on(const OutputOpen& /*open*/) { out_.write(Row::header); }

    void on(const Unavailable& event) {
        if (event.name() == PauseEnd::hook_name) host_.log(unavailable_text(event));
    }

    void on(const PauseEnd& pause) {
        out_.write(Row{"pause", work_of(pause).from, pause.duration(), pause.cycle(), pause.kind(), pause.cause(),
                       pause.requester(), standstill_of(pause).length(), pause.time_to_stop(), pause.last_thread(),
                       pause.heap_before_bytes(), pause.heap_used_bytes(), pause.promoted_bytes()}
                       .text(pause.process()));
    }

    void on(const Stop& stop) {
        out_.write(Row{.type = "stop",
                       .started = standstill_of(stop).from,
                       .duration = stop.duration(),
                       .kind = stop.operation(),
                       .thread = stop.requester(),
                       .stopped = stop.duration(),
                       .time_to_stop = stop.time_to_stop(),
                       .last_thread = stop.last_thread()}
                       .text(stop.process()));
    }

    void on(const Stall& stall) {
        out_.write(Row{.type = "stall",
                       .started = stall.time() - stall.duration(),
                       .duration = stall.duration(),
                       .kind = stall.kind(),
                       .thread = stall.thread()}
                       .text(stall.process()));
    }

    void on(const Lost& lost) {
        out_.write(
            Row{.type = "lost", .started = lost.time(), .kind = name_of(lost.what()), .missed = lost.count()}.text(
                lost.process()));
    }

private:
    Host host_;
    Output out_;
};

}  // namespace csv

GCTAP_PLUGIN(csv::Csv, "csv", PLUGIN_VERSION, "A row for each pause, other stop and stall, for a spreadsheet",
             csv::Csv::threads)
