#include "runtimes/hotspot/reader/error_report.h"

#include <utility>

#include "runtimes/shared/java/libraries.h"

namespace gctap::hotspot {
namespace {

constexpr std::size_t most_frames = 64;
constexpr int most_interruptions = 100;
constexpr std::string_view error_class = "java.lang.OutOfMemoryError";
constexpr std::string_view uncaught = "Exception in thread \"";

/// The first whose text is part of the error's message, in lower case.
constexpr std::pair<std::string_view, MemoryKind> kinds[] = {
    {"java heap space", MemoryKind::heap},
    {"gc overhead limit", MemoryKind::heap},
    {"metaspace", MemoryKind::metadata},
    {"permgen", MemoryKind::metadata},
    {"compressed class space", MemoryKind::metadata},
    {"direct buffer memory", MemoryKind::direct},
    {"native thread", MemoryKind::native},
    {"map failed", MemoryKind::native},
};

MemoryKind kind_in(std::string_view message) {
    const std::string lower = lower_case(message);
    for (const auto& [text, kind] : kinds) {
        if (contains(lower, text)) return kind;
    }
    return MemoryKind::unknown;
}

bool is_builtin(std::string_view function) {
    return function.starts_with("java.") || function.starts_with("javax.") || function.starts_with("jdk.") ||
           function.starts_with("sun.") || function.starts_with("com.sun.");
}

std::string thread_after(std::string_view text, std::string_view label) {
    text = after(text, label);
    return std::string(text.substr(0, std::min(text.find("\" "), text.rfind('"'))));
}

}  // namespace

void ErrorReports::read_output(Ns time, std::string_view line) {
    line = trimmed(line);
    if (line.empty()) return;
    if (const std::string_view frame = line.starts_with("at ") ? line.substr(3) : after(line, "\tat ");
        report_ && !frame.empty()) {
        if (report_->frames.size() < most_frames) report_->frames.push_back(frame_in(frame));
        return;
    }
    flush();
    const std::optional<std::string> dying = std::exchange(dying_thread_, std::nullopt);
    const std::size_t at = line.find(error_class);
    if (at == std::string_view::npos) return;
    const std::string_view lead = line.substr(0, at);
    std::string_view rest = line.substr(at + error_class.size());
    if (rest.starts_with(" thrown from the UncaughtExceptionHandler")) {
        report_ = Report{time, "", thread_after(rest, "in thread \""), true};
    } else if (rest.empty() || eat(rest, ": ")) {
        const bool ends_thread = contains(lead, uncaught) || (dying && lead.empty());
        const bool ends_process = lead.ends_with("Terminating due to ") || lead.ends_with("Aborting due to ");
        const std::string thread = dying && lead.empty() ? *dying : thread_after(lead, uncaught);
        report_ = Report{time, std::string(rest), thread, ends_thread || ends_process};
    }
}

void ErrorReports::interrupt(std::string_view line) {
    if (line.starts_with(uncaught)) dying_thread_ = thread_after(line, uncaught);
    if (report_ && ++report_->interruptions > most_interruptions) flush();
}

// "java.base/java.util.Arrays.copyOf(Arrays.java:3512)" or "Shop.fill(Native Method)".
ErrorReports::Frame ErrorReports::frame_in(std::string_view text) {
    std::string_view function = eat_until(text, '(');
    // A module comes before a slash, whereas a hidden class has its address after one.
    function.remove_prefix(function.substr(0, function.find("/0x")).rfind('/') + 1);
    std::string_view place = eat_until(text, ')');
    const std::string_view file = eat_until(place, ':');
    return {std::string(function), std::string(contains(file, " ") ? "" : file), eat_integer(place)};
}

void ErrorReports::flush() {
    const std::optional<Report> report = std::exchange(report_, std::nullopt);
    if (!report) return;
    Stack stack;
    for (const Frame& frame : report->frames) {
        StackFrame& added = stack.emplace_back().function(frame.function).file(frame.file);
        added.line(frame.line).builtin(is_builtin(frame.function));
        if (!added.builtin()) added.library(jvmti::library_of(frame.function));
    }
    OutOfMemory failure(report->time);
    failure.memory(kind_in(report->message)).message(report->message).fatal(report->fatal).thread(report->thread);
    if (!stack.empty()) failure.stack(stack);
    log_.add(failure);
}

}  // namespace gctap::hotspot
