// What HotSpot and OpenJ9 share: the JDK's libraries, and the flags that size the heap.
#pragma once

#include "sizes.hpp"
#include "sizing.hpp"

namespace diagnosis {

/// A size as a JVM's flag takes it, rounded to a figure that a person would write: "64m", "3g".
std::string flag_size(std::int64_t bytes);

class Jvm : public Runtime {
public:
    /// Adds the traits of every JVM to these.
    Jvm(const ProcessStart& process, const Traits& own_traits);

    std::optional<Layout> heap_layout(double size, double live) const override;
    Remedy heap_settings(const Case& c, std::int64_t size) const override;
    std::optional<std::int64_t> memory_limit() const override;
    const char* class_memory_name(const Memory& /*memory*/) const override { return "Metaspace"; }

    void advise_larger_heap(Finding& finding, const Case& c) const override;
    void advise_smaller_heap(Finding& finding, const Case& c, std::int64_t size) const override;
    void advise_room_to_evacuate(Finding& finding, const Case& c) const override;
    void advise_room_for_garbage(Finding& finding, const Case& c) const override;
    void advise_larger_young(Finding& finding, const Case& c) const override;
    void advise_cheaper_explicit_gc(Finding& finding, const Case& c) const override;
    void advise_on_growing_part(Finding& finding, MemoryPart part) const override;

protected:
    /// Advises the flag for explicit calls in code that cannot be changed.
    virtual void advise_on_library_calls(Finding& finding, const Case& c) const = 0;
    static void advise_ignoring_calls(Finding& finding, const Case& c, const std::string& flag);

    /// Of a setting under which the heap is collected less often, and so is used up to its size.
    static Price price_of_fewer_collections(const Case& c);

    /// Makes each survivor space a sixth of the young generation, if the JVM does not size them by itself.
    virtual void widen_survivor_spaces(Remedy& /*remedy*/) const {}

    /// The heap above which references take twice the room; absent if they do already.
    virtual std::optional<std::int64_t> largest_compressed_heap() const { return std::nullopt; }

    bool young_is_fixed() const;

    /// Advises a heap of about `wanted` bytes.
    void raise_heap(Finding& finding, const Case& c, std::int64_t wanted) const;

    /// The young generation's share of the heap, if its flags tell that.
    std::optional<double> young_share() const;

    /// What that much of today's live data would take in a heap of this size.
    double live_in(double size, double live) const;

private:
    /// Sets the young generation, and raises the heap if the old one would be left too little. Returns whether it fits.
    bool set_young(Finding& finding, const Case& c, std::int64_t young) const;
    void set_heap(Remedy& remedy, std::int64_t size, bool also_at_start) const;
    std::optional<std::int64_t> next_heap(Finding& finding, const Case& c, std::int64_t wanted) const;
};

}  // namespace diagnosis
