#pragma once

#include "events/sink.h"
#include "runtimes/hotspot/probe/records.h"
#include "system/scan.h"

namespace gctap::hotspot {

/// Whether the bytes are a regions record that describes a heap of a believable size.
bool is_regions_record(std::string_view record);

/// Publishes `event` with the regions of such a record.
void publish_regions(std::string_view record, HeapRegions event, Sink& sink);

}  // namespace gctap::hotspot
