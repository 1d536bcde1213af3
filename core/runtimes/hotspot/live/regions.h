#pragma once

#include "events/sink.h"
#include "runtimes/hotspot/probe/records.h"

namespace gctap::hotspot {

/// Whether the bytes are a regions record that describes a heap of a believable size.
bool is_regions_record(std::string_view record);

/// Publishes `event` with the regions of such a record.
void publish_regions(std::string_view record, HeapRegions event, Sink& sink);

/// The record's head, if it is long enough; `bytes` keeps the rest.
template <class Head>
std::optional<Head> eat_struct(std::string_view& bytes) {
    if (bytes.size() < sizeof(Head)) return std::nullopt;
    Head head;
    bytes.copy(reinterpret_cast<char*>(&head), sizeof head);
    bytes.remove_prefix(sizeof head);
    return head;
}

}  // namespace gctap::hotspot
