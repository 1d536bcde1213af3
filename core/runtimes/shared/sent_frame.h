#pragma once

#include "runtimes/shared/stack_record.h"
#include "system/scan.h"

namespace gctap {

/// A frame as a probe has sent it. Its names lie in the record, where a zero byte follows each.
struct SentFrame {
    probe_frame head;
    std::string_view function;
    std::string_view file;
};

/// Takes a frame off the front of a record. Nothing if no whole one is there.
inline std::optional<SentFrame> eat_frame(std::string_view& bytes) {
    const auto head = eat_struct<probe_frame>(bytes);
    if (!head || bytes.find('\0') == bytes.rfind('\0')) return std::nullopt;
    return SentFrame{*head, eat_until(bytes, '\0'), eat_until(bytes, '\0')};
}

}  // namespace gctap
