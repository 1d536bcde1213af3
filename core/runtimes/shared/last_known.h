#pragma once

#include "events/codec.h"
#include "runtimes/runtime.h"

namespace gctap {

/// For a probe that cannot always look at the heap as the process ends: what it saw last stands for the exit.
class LastKnown : public Adapter {
public:
    using Adapter::Adapter;

    static std::unique_ptr<Adapter> adapt(Context context) { return std::make_unique<LastKnown>(context.sink); }

    void on_event(const gctap_event& event) override;
    void finish(Ns now) override;

private:
    std::map<std::uint32_t, std::string> last_;  ///< encoded, by hook
};

}  // namespace gctap
