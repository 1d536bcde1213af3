#pragma once

#include <memory>

#include "runtimes/shared/attachment.h"

namespace gctap::openj9 {

bool is_in(std::string_view maps);

/// Sends the JVM nothing yet. Throws Error with the reason if it cannot be attached.
std::unique_ptr<Attachment> prepare_attachment(const RunningProcess& target);

}  // namespace gctap::openj9
