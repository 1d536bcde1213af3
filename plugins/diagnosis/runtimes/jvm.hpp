// What HotSpot and OpenJ9 share: the JDK's libraries, and the flags that size the heap.
#pragma once

#include "case.hpp"

namespace diagnosis {

/// A size as a JVM's flag takes it, rounded to a figure that a person would write: "64m", "3g".
std::string flag_size(std::int64_t bytes);

class Jvm : public Runtime {
public:
    /// Adds the traits of every JVM to these.
    Jvm(const ProcessStart& process, const Traits& own_traits);

    const char* class_memory_name(const Memory& /*memory*/) const override { return "Metaspace"; }

    void advise_larger_heap(Finding& finding, const Case& c, std::int64_t wanted) const override;
    void advise_room_to_evacuate(Finding& finding, const Case& c) const override;
    void advise_room_for_garbage(Finding& finding, const Case& c) const override;
    void advise_larger_young(Finding& finding, const Case& c, std::int64_t eden) const override;
    void advise_cheaper_explicit_gc(Finding& finding, const Case& c) const override;

protected:
    /// Advises the flag for explicit calls in code that cannot be changed.
    virtual void advise_on_library_calls(Finding& finding, const Case& c) const = 0;
    static void advise_ignoring_calls(Finding& finding, const std::string& flag);

    bool young_is_fixed() const;
};

}  // namespace diagnosis
