#include "runtimes/shared/stack_adapter.h"

#include "runtimes/shared/sent_frame.h"

namespace gctap {
namespace {

constexpr std::size_t most_open_cycles = 64;
constexpr std::size_t most_leaves = 1024;

}  // namespace

std::optional<Frames> parse_frames(std::string_view bytes) {
    Frames frames;
    while (!bytes.empty()) {
        const auto sent = eat_frame(bytes);
        if (!sent || sent->head.line > std::uint64_t{1} << 48 || frames.size() == PROBE_MOST_FRAMES ||
            std::max(sent->function.size(), sent->file.size()) > PROBE_LONGEST_NAME) {
            return std::nullopt;
        }
        frames.push_back({std::string(sent->function), std::string(sent->file),
                          static_cast<std::int64_t>(sent->head.line), sent->head.builtin != 0});
    }
    return frames;
}

std::string package_in(std::string_view path, std::initializer_list<std::string_view> folders) {
    for (const std::string_view folder : folders) {
        const std::size_t at = path.rfind(folder);
        if (at == std::string_view::npos) continue;
        path.remove_prefix(at + folder.size());
        // npm's packages can have a scope, as in "@babel/core".
        return std::string(path.substr(0, path.find('/', path.starts_with('@') ? path.find('/') + 1 : 0)));
    }
    return "";
}

std::vector<StackFrame> listed(const Frames& frames) {
    std::vector<StackFrame> stack;
    for (const Frame& frame : frames) {
        StackFrame& added = stack.emplace_back();
        if (!frame.function.empty()) added.function(frame.function);
        if (!frame.file.empty()) added.file(frame.file);
        if (frame.line > 0) added.line(frame.line);
        added.builtin(frame.builtin).library(frame.library).function_line(frame.function_line && frame.line > 0);
    }
    return stack;
}

void StackAdapter::on_event(const gctap_event& event) {
    if (event.hook != CycleEnd::hook) return LastKnown::on_event(event);
    CycleEnd end = event_cast<CycleEnd>(event);
    const auto frames = by_cycle_.extract(end.cycle());
    if (!frames) return sink_.publish(end);
    const std::vector<StackFrame> stack = listed(frames.mapped());
    sink_.publish(end.requester_stack(stack));
}

bool StackAdapter::on_record(std::uint32_t type, std::string_view bytes) {
    const auto record = eat_struct<probe_stack_record>(bytes);
    auto frames = record && type == PROBE_RECORD_STACK ? parse_frames(bytes) : std::nullopt;
    if (!frames) return false;
    describe(*frames);
    if (frames->empty()) return true;
    complete(*frames, record->leaf_only != 0);
    if (by_cycle_.size() == most_open_cycles) by_cycle_.erase(by_cycle_.begin());
    by_cycle_[record->cycle] = std::move(*frames);
    return true;
}

void StackAdapter::complete(Frames& frames, bool leaf_only) {
    if (!leaf_only) {
        if (by_leaf_.size() == most_leaves) by_leaf_.clear();
        by_leaf_[frames.front()] = frames;
    } else if (const auto whole = by_leaf_.find(frames.front()); whole != by_leaf_.end()) {
        frames = whole->second;
    }
}

std::string_view StackAdapter::name_of_record(std::uint32_t type) const {
    return type == PROBE_RECORD_STACK ? "stack" : LastKnown::name_of_record(type);
}

}  // namespace gctap
