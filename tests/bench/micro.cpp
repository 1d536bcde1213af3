// The bus and the ring beside their peers. micro.py runs this, and makes the ratios.
#include <benchmark/benchmark.h>
#include <gctap/source.h>

#include <boost/signals2/signal.hpp>

#include "bus/bus.h"
#include "ring/ring_reader.h"

extern "C" int tracepoint_is_enabled();
extern "C" void hit_tracepoint(long cycle);

namespace gctap {
namespace {

constexpr int plugins = 5;

[[gnu::noinline]] void add_up(void* total, const gctap_event* event) {
    *static_cast<std::int64_t*>(total) += event->time_ns;
}

class Adder : public Tracer {
public:
    Adder() { demand_.add<PauseEnd>(); }
    const std::string& name() const override { return name_; }
    const Demand& demand() const override { return demand_; }
    void join(const ProcessStart& /*process*/) override {}
    std::vector<Listener> listeners(const ProcessStart& /*process*/) override {
        return {{PauseEnd::hook, add_up, &total_}};
    }
    void leave(const ProcessStart& /*process*/) override {}
    void flush() override {}
    void finish() override {}

private:
    std::string name_ = "adder";
    Demand demand_;
    std::int64_t total_ = 0;
};

/// Unrolled, as the loop around one step can take longer than the step.
[[gnu::flatten]] void repeat(benchmark::State& state, auto step) {
    const auto steps = [&](auto... each) { ((each(), benchmark::ClobberMemory()), ...); };
    while (state.KeepRunningBatch(8)) steps(step, step, step, step, step, step, step, step);
}

template <Event E>
void publish(benchmark::State& state) {
    Bus bus;
    for (int count = 0; count < plugins; ++count) bus.add(std::make_unique<Adder>());
    Channel& channel = bus.open(ProcessStart());
    E event;
    benchmark::DoNotOptimize(event);
    repeat(state, [&] { channel.publish(event.raw.event); });
}
BENCHMARK(publish<Stall>)->Name("unwanted");
BENCHMARK(publish<PauseEnd>)->Name("bus");

void raw_calls(benchmark::State& state) {
    std::array<std::int64_t, plugins> totals{};
    std::vector<Listener> calls;
    calls.reserve(plugins);
    for (std::int64_t& total : totals) calls.push_back({PauseEnd::hook, add_up, &total});
    benchmark::DoNotOptimize(calls);
    const PauseEnd event;
    repeat(state, [&] {
        for (const Listener& listener : calls) listener.call(listener.instance, &event.raw.event);
    });
}
BENCHMARK(raw_calls);

void signals2(benchmark::State& state) {
    std::array<std::int64_t, plugins> totals{};
    boost::signals2::signal<void(const gctap_event*)> signal;
    for (std::int64_t& total : totals) signal.connect([&total](const gctap_event* event) { add_up(&total, event); });
    const PauseEnd event;
    for ([[maybe_unused]] auto step : state) signal(&event.raw.event);
}
BENCHMARK(signals2);

// As a probe does it, the clock included. The reader is another process's work, and is not timed.
void ring(benchmark::State& state) {
    RingReader reader;
    const Mapping mapping =
        map_shared(reader.take_memory().get(), GCTAP_RING_HEADER_BYTES + reader.capacity(), PROT_READ | PROT_WRITE);
    auto* shared = reinterpret_cast<gctap_ring*>(mapping.get());
    std::int64_t cycle = 0;
    for ([[maybe_unused]] auto step : state) {
        auto* room = static_cast<std::int64_t*>(gctap_ring_reserve(shared, reader.capacity(), 3 * sizeof cycle));
        room[0] = gctap_now();
        room[1] = room[2] = ++cycle;
        gctap_ring_commit(room, GCTAP_RECORD_PRIVATE);
        if (cycle % 100'000 != 0) continue;
        state.PauseTiming();
        reader.drain(false, [](std::uint32_t, std::string_view) {});
        state.ResumeTiming();
    }
}
BENCHMARK(ring);

void lttng(benchmark::State& state) {
    if (tracepoint_is_enabled() == 0) state.SkipWithError("no LTTng session has enabled it");
    long cycle = 0;
    for ([[maybe_unused]] auto step : state) hit_tracepoint(++cycle);
}
BENCHMARK(lttng);

}  // namespace
}  // namespace gctap

BENCHMARK_MAIN();
