// Docker's json-file driver writes each line of a container's output as a JSON object.
#pragma once

#include "replay/bytes.h"

namespace gctap {

/// Whether the line is such an object.
bool is_json_log_line(std::string_view line);

/// The container's output, from text of such lines. Any other line stays as it is.
Bytes::Read from_json_lines(const std::shared_ptr<Bytes>& source);

}  // namespace gctap
