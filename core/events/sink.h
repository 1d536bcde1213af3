#pragma once

#include <gctap/events.hpp>

namespace gctap {

/// Takes one process's events. It keeps no pointer past the call.
class Sink {
public:
    virtual ~Sink() = default;
    virtual void take(const gctap_event& event) = 0;

    void publish(const Event auto& event) { take(event.raw.event); }
};

}  // namespace gctap
