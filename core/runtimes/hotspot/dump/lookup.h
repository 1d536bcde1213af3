// Reads a few objects again, for what the graph does not keep.
#pragma once

#include "runtimes/hotspot/dump/java_classes.h"

namespace gctap::hotspot::hprof {

class Lookup {
public:
    Lookup(heap::DumpFile& file, const Survey& survey, const JavaClasses& classes)
        : in_(file, survey.id_bytes), survey_(survey), classes_(classes) {}

    /// The class of each of these objects that is an instance.
    std::map<Id, const JavaClass*> classes_of(std::vector<Id> objects);

    /// The name of each of these threads that has one. No other text is ever read from an object.
    std::map<Id, std::string> names_of(const std::vector<Id>& threads);

private:
    /// Gets the head, and the first bytes of the body.
    using Visit = std::function<void(std::uint8_t tag, const ObjectHead& head, std::string_view body)>;

    void find(std::vector<Id> objects, const Visit& visit);

    Input in_;
    const Survey& survey_;
    const JavaClasses& classes_;
};

}  // namespace gctap::hotspot::hprof
