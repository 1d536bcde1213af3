#include "runtimes/shared/java/stack_record.h"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>

#include "runtimes/shared/java/libraries.h"
#include "runtimes/shared/sent_frame.h"
#include "system/clock.h"
#include "system/scan.h"

namespace gctap::jvmti {

bool is_plausible(std::int64_t time) { return time > 0 && Ns(time) < monotonic_now() + 1min; }

void append_utf8(std::string& out, std::string_view text) {
    const auto unit = [&](std::size_t at) {
        return static_cast<char16_t>(0xd000U | (text[at + 1] & 0x3fU) << 6U | (text[at + 2] & 0x3fU));
    };
    for (std::size_t at = text.find('\xed'); at != std::string_view::npos && at + 6 <= text.size();
         at = text.find('\xed')) {
        const bool is_pair = text[at + 3] == '\xed' && unit(at) >> 10U == 0x36 && unit(at + 3) >> 10U == 0x37;
        out += text.substr(0, is_pair ? at : at + 1);
        if (is_pair) out += boost::locale::conv::utf_to_utf<char>(std::u16string{unit(at), unit(at + 3)});
        text.remove_prefix(is_pair ? at + 6 : at + 1);
    }
    out += text;
}

namespace {

bool eat_text(std::string_view& bytes, std::string& out) {
    if (bytes.find('\0') == std::string_view::npos) return false;
    append_utf8(out, eat_until(bytes, '\0'));
    return true;
}

}  // namespace

std::optional<StackRecord> read_stack_record(std::string_view bytes) {
    const auto header = eat_struct<StackHeader>(bytes);
    if (!header || bytes.size() > most_stack_bytes) return std::nullopt;
    if (header->memory < MemoryKind::unknown || header->memory > MemoryKind::system) return std::nullopt;
    if (header->reason < StackReason::sample || header->reason > StackReason::terminal_failure) return std::nullopt;
    StackRecord record{*header};
    if (!eat_text(bytes, record.thread) || !eat_text(bytes, record.subject)) return std::nullopt;
    record.frames.reserve(bytes.size());
    while (!bytes.empty()) {
        record.frames += bytes.substr(0, sizeof(probe_frame));
        const auto sent = eat_frame(bytes);
        if (!sent) return std::nullopt;
        for (const std::string_view name : {sent->function, sent->file}) {
            append_utf8(record.frames, name);
            record.frames += '\0';
        }
    }
    return record;
}

Stack frames_of(std::string_view frames) {
    Stack stack;
    while (const auto sent = eat_frame(frames)) {
        // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a zero byte follows each.
        StackFrame& frame = stack.emplace_back().function(sent->function.data()).file(sent->file.data());
        frame.builtin(sent->head.builtin != 0).library(sent->head.builtin != 0 ? "" : library_of(sent->function));
        if (sent->head.line > 0) frame.line(static_cast<std::int64_t>(sent->head.line));
    }
    return stack;
}

std::string class_in_source(std::string_view signature) {
    constexpr std::pair<std::string_view, std::string_view> primitives[] = {
        {"B", "byte"}, {"C", "char"}, {"D", "double"}, {"F", "float"},
        {"I", "int"},  {"J", "long"}, {"S", "short"},  {"Z", "boolean"},
    };
    std::string brackets;
    while (eat(signature, "[")) brackets += "[]";
    for (const auto& [letter, name] : primitives) {
        if (signature == letter) return std::string(name) + brackets;
    }
    eat(signature, "L");
    // The name of a hidden class, such as a lambda's, goes on with a dot and its address.
    std::string name(signature.substr(0, signature.find_first_of(".;")));
    std::replace(name.begin(), name.end(), '/', '.');
    return name + brackets;
}

}  // namespace gctap::jvmti
