#pragma once

#include "replay/reader.h"

namespace gctap::go {

/// What a Go program prints on stderr under GODEBUG=gctrace=1.
Format gctrace_format();

}  // namespace gctap::go
