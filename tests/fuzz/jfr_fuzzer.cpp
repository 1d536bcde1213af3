// The input is a flight recording. It needs no plugin, so that it builds and runs quickly; replay_fuzzer.cpp has those.
#include <cstdlib>

#include "events/codec.h"
#include "runtimes/hotspot/jfr/flight_recording.h"
#include "system/error.h"

namespace gctap {
namespace {

/// Wants every event, reads all of each, and checks what plugins rely on.
class Checker : public Tracer {
public:
    const std::string& name() const override { return name_; }
    const Demand& demand() const override { return demand_; }
    void join(const ProcessStart& process) override { now_ = process.time(); }
    void leave(const ProcessStart&) override {}
    void flush() override {}
    void finish() override {}

    std::vector<Listener> listeners(const ProcessStart&) override {
        std::vector<Listener> all;
        for (std::uint32_t hook = 0; hook < hook_limit; ++hook) {
            all.push_back(
                {hook, [](void* self, const gctap_event* event) { static_cast<Checker*>(self)->check(*event); }, this});
        }
        return all;
    }

private:
    void check(const gctap_event& event) {
        bytes_.clear();
        encode(event, bytes_);
        if (Ns(event.time_ns) < std::exchange(now_, Ns(event.time_ns))) std::abort();
    }

    std::string name_ = "checker";
    Demand demand_{~std::uint64_t{0}, ~std::uint64_t{0}};
    std::string bytes_;
    Ns now_{};
};

}  // namespace
}  // namespace gctap

extern "C" int LLVMFuzzerTestOneInput(const unsigned char* data, std::size_t size) {
    using namespace gctap;
    static Console console{Pace::replay};
    static const Format format = hotspot::jfr::formats().back();
    Bus bus;
    bus.add(std::make_unique<Checker>());
    ReplayContext context{bus, console};
    Bytes bytes("the input", Bytes::from_memory({reinterpret_cast<const char*>(data), size}));
    format.opening(bytes);
    try {
        const auto reader = format.reader(context);
        reader->read(bytes);
        reader->finish();
    } catch (const Error& refusal) {
        console.say("{}", refusal.what());
    }
    return 0;
}
