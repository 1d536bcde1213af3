#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtimes/shared/jvmti/records.h"

namespace gctap::jvmti {

using Stack = std::vector<StackFrame>;

/// A stack record of the probe's, taken apart. All of its text is UTF-8.
struct StackRecord {
    StackHeader header;
    std::string thread;
    std::string subject;
    std::string frames;  ///< for frames_of()

    Ns time() const { return Ns(header.time); }
};

/// Whether a probe can have read this time from the clock.
bool is_plausible(std::int64_t time);

/// A JVM writes a character beyond the first 65,536 as its two surrogates, of three bytes each.
void append_utf8(std::string& out, std::string_view text);

/// Empty if the record is malformed.
std::optional<StackRecord> read_stack_record(std::string_view bytes);

/// The frames point into `frames`.
Stack frames_of(std::string_view frames);

/// "[[Ljava/lang/String;" is "java.lang.String[][]".
std::string class_in_source(std::string_view signature);

}  // namespace gctap::jvmti
