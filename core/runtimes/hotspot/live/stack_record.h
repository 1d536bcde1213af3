#pragma once

#include <optional>
#include <string>

#include "runtimes/hotspot/log/collection.h"
#include "runtimes/hotspot/probe/records.h"

namespace gctap::hotspot {

/// A stack record of the probe's, taken apart. All of its text is UTF-8.
struct StackRecord {
    StackHeader header;
    std::string thread;
    std::string subject;
    std::string frames;  ///< for frames_of()

    Ns time() const { return Ns(header.time); }
};

/// Empty if the record is malformed.
std::optional<StackRecord> read_stack_record(std::string_view bytes);

/// The frames point into `frames`.
Stack frames_of(std::string_view frames);

/// "[[Ljava/lang/String;" is "java.lang.String[][]".
std::string class_in_source(std::string_view signature);

}  // namespace gctap::hotspot
