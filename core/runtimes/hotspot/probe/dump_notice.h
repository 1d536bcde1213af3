#pragma once

#include <string_view>

#include "runtimes/shared/jvmti/link.h"

namespace gctap::hotspot {

/// Takes what the JVM itself prints, and tells gctap of a dump that it has written as memory ran out. Only those lines
/// say which name the file got, and that it is whole and not one from an earlier run.
void notice_dump(jvmti::Link& link, std::string_view printed);

}  // namespace gctap::hotspot
