#pragma once

#include <functional>
#include <map>

#include "events/codec.h"
#include "events/sink.h"

namespace gctap {

/// Puts events that arrive by different routes in time order. Those of one time keep the order they came in.
class Timeline : public Sink {
public:
    void take(const gctap_event& event) override;

    /// Hands on every event up to `time`. One that came after its turn is moved up to the latest time handed on.
    /// Returns how many held figures that no event can have, and were left out.
    std::int64_t release(Ns time, const std::function<void(gctap_event&)>& deliver);

    bool empty() const { return waiting_.empty(); }
    std::size_t bytes() const { return bytes_; }

private:
    struct Waiting {
        std::uint32_t hook;
        std::string bytes;
    };

    std::multimap<Ns, Waiting> waiting_;
    std::size_t bytes_ = 0;
    Ns released_ = Ns::min();
    std::string scratch_;
    Decoder decoder_;
};

}  // namespace gctap
