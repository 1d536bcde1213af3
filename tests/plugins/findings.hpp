// Feeds the doctor with made-up processes.
#pragma once

#include <nlohmann/json.hpp>

#include "shipped.hpp"

namespace gctap::test {

using nlohmann::json;
using testing::ElementsAre;
using testing::IsEmpty;

inline constexpr std::int64_t mb = 1 << 20;

inline const std::array cart{StackFrame().function("java.util.ArrayList.grow").builtin(true),
                             StackFrame().function("shop.Cart.add").file("Cart.java").line(42)};
inline const std::array page{StackFrame().function("shop.Page.render\x1b").file("Page.java").line(7)};

struct Findings : BothForms {
    Findings() : BothForms("doctor") {}

    void start(const char* collector, std::vector<GcSetting> settings = {}, std::int64_t memory = 8000 * mb) {
        const bool jvm = std::string_view(collector) != "V8" && std::string_view(collector) != "CPython";
        ProcessStart process = ProcessStart().id(1).pid(7).runtime(jvm ? "HotSpot" : collector).version("17.0.1");
        feed(process.collector(collector).processors(2).heap_max_bytes(1024 * mb).memory_limit_bytes(memory).settings(
                 settings),
             CpuSample());
    }

    PauseEnd pause(Ns end, Ns duration, Scope scope, std::int64_t before, std::int64_t after) {
        PauseEnd made = PauseEnd(end).cycle(cycles_++).duration(duration).scope(scope).trigger(Trigger::allocation);
        made.kind(scope == Scope::local ? "young" : "full").cause("Allocation Failure");
        return made.heap_before_bytes(before * mb).heap_used_bytes(after * mb).heap_committed_bytes(1024 * mb);
    }
    PauseEnd young(Ns end, Ns duration, std::int64_t before = 110, std::int64_t after = 10) {
        return pause(end, duration, Scope::local, before, after);
    }
    PauseEnd full(Ns end, Ns duration, std::int64_t before, std::int64_t after) {
        return pause(end, duration, Scope::global, before, after);
    }

    void collect(const PauseEnd& ended, std::span<const StackFrame> stack = {}) {
        CycleEnd cycle = CycleEnd(ended.time()).cycle(ended.cycle()).duration(ended.duration()).scope(ended.scope());
        feed(ended,
             cycle.kind(ended.raw.kind).trigger(ended.trigger()).requester(ended.raw.requester).requester_stack(stack));
    }

    void allocate(Ns time, const std::vector<std::pair<const char*, std::int64_t>>& megabytes) {
        std::vector<Thread> threads;
        threads.reserve(megabytes.size());
        for (const auto& [name, size] : megabytes)
            threads.push_back(Thread().id(std::ssize(threads)).name(name).allocated_bytes(size * mb));
        feed(Threads(time).threads(threads));
    }

    /// Ten megabytes a second stay alive, of one line, beside a larger table from start-up.
    void leak_for(int seconds) {
        for (int i = 1; i <= seconds; ++i) {
            collect(i % 10 == 0 ? full(i * 1s, 5ms, 10 * i + 100, 10 * i) : young(i * 1s, 1ms, 10 * i + 100, 10 * i));
            const std::array sites{AllocationSite().bytes(900 * mb).stack(page),
                                   AllocationSite().object_class("byte[]").bytes(10 * i * mb).stack(cart)};
            feed(Survivors(i * 1s).sites(sites));
        }
    }

    std::vector<json> all() { return records_of<json>(data.finish(), "finding"); }
    std::vector<std::string> names() {
        std::vector<std::string> list;
        for (const json& found : all()) list.push_back(found["finding"]);
        return list;
    }
    json flags() { return all().at(0).value("/remedy/flags"_json_pointer, json::array()); }

    std::int64_t cycles_ = 0;
};

}  // namespace gctap::test
