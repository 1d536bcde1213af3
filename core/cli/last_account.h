// The kernel kills the tracing child before the command. So the child keeps its last account of memory where its parent
// can print it.
#pragma once

#include <array>
#include <map>

#include "bus/tracer.h"
#include "system/fd.h"

namespace gctap {

/// Make it before the fork.
class LastAccount {
public:
    LastAccount();

    void keep(const std::string& text) const;

    /// Empty if none was kept.
    std::string text() const;

private:
    /// The child can die in the middle of writing one, which leaves the other whole.
    struct Shared {
        std::array<std::array<char, 2000>, 2> texts;
        std::size_t current;
    };

    Mapping shared_;
};

/// Keeps the account of the largest process, from the events that others have asked for. It asks for none itself.
class LastAccountTracer : public Tracer {
public:
    explicit LastAccountTracer(const LastAccount& kept) : kept_(kept) {}

    const std::string& name() const override { return name_; }
    const Demand& demand() const override { return demand_; }
    void join(const ProcessStart& /*process*/) override {}
    std::vector<Listener> listeners(const ProcessStart& process) override;
    void leave(const ProcessStart& process) override { processes_.erase(process.id()); }
    void flush() override {}
    void finish() override {}

private:
    struct Known {
        std::int64_t resident_bytes = 0;
        std::string parts;
    };

    void take(const ResidentMemory& memory);

    const LastAccount& kept_;
    const std::string name_ = "last account";
    const Demand demand_;
    std::map<std::int64_t, Known> processes_;
};

}  // namespace gctap
