#pragma once

#include "replay/reader.h"

namespace gctap::node {

/// What V8 prints under --trace-gc or --trace-gc-nvp, and in Node's report that memory has run out.
Format gc_trace_format();

}  // namespace gctap::node
