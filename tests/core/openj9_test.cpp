#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstring>
#include <random>

#include "events/codec.h"
#include "runtimes/openj9/live/adapter.h"
#include "runtimes/openj9/log/settings.h"
#include "runtimes/openj9/probe/heap_words.h"
#include "runtimes/openj9/probe/layout.h"
#include "runtimes/openj9/probe/records.h"
#include "system/clock.h"

namespace gctap::openj9 {
namespace {

template <class T>
std::string bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// In the form of j9ddr.dat: one structure that is not wanted, one with a field, and one with a constant.
std::string description() {
    std::string names;
    const auto name = [&](std::string_view text) {
        const auto offset = static_cast<std::uint32_t>(names.size());
        names += bytes_of(static_cast<std::uint16_t>(text.size())).append(text);
        return offset;
    };
    const std::array<std::uint32_t, 24> structures{name("Other"),      ~0U, 8,  1, 0, name("javaVM"),           0, 99,
                                                   name("J9VMThread"), ~0U, 64, 1, 0, name("javaVM"),           0, 8,
                                                   name("ThreadType"), ~0U, 4,  0, 1, name("GC_WORKER_THREAD"), 4, 0};
    const std::array<std::uint32_t, 5> header{1, 0x00'01'08'01, sizeof structures,
                                              static_cast<std::uint32_t>(names.size()), 3};
    return bytes_of(header) + bytes_of(structures) + names;
}

TEST(OpenJ9Layout, FindsFieldsAndConstantsByName) {
    Layout layout;
    ASSERT_TRUE(layout.read(description()));
    EXPECT_EQ(layout[Name::thread_vm], 8U);
    EXPECT_EQ(layout[Name::is_worker], 4U);
    EXPECT_TRUE(layout.has({Name::thread_vm, Name::is_worker}));
    EXPECT_FALSE(layout.has({Name::thread_vm, Name::thread_next}));
}

TEST(OpenJ9Layout, RefusesAFileThatIsCutAndSurvivesOneThatIsDamaged) {
    const std::string whole = description();
    for (std::size_t size = 0; size < whole.size(); ++size) EXPECT_FALSE(Layout().read(whole.substr(0, size)));
    for (std::size_t at = 0; at < whole.size(); ++at) {
        std::string damaged = whole;
        damaged[at] = '\xff';
        Layout layout;
        layout.read(damaged);
        EXPECT_LE(layout[Name::thread_vm], 1U << 20);
    }
}

std::string settings_of(std::string_view policy, std::initializer_list<std::string_view> options) {
    Settings settings;
    for (const std::string_view option : options) settings.add_option(option);
    settings.set("Xmx", 64 << 20);
    std::string text;
    for (const GcSetting& each : settings.list(policy)) {
        text.append(each.name()).append("=").append(std::to_string(each.number().value_or(0) >> 20));
        text += each.chosen_by() == Chooser::user ? "! " : " ";
    }
    return text;
}

TEST(OpenJ9Settings, TheLastOptionWinsAndOnlyGenconHasADefaultNursery) {
    EXPECT_EQ(settings_of("gencon", {"-Xmso1m", "-Xmx99999999999999g"}), "Xmx=64 Xmnx=16 ");
    EXPECT_EQ(settings_of("gencon", {"-Xmn8M", "-Xmnx10240k", "-Xmx63m"}), "Xmnx=10! Xmns=8! Xmx=64! ");
    EXPECT_EQ(settings_of("balanced", {"-Xms1g"}), "Xms=1024! Xmx=64 ");
    EXPECT_EQ(settings_of("optthruput", {"-Xmn8m"}), "Xmx=64 ");
}

class CheckedSink : public Sink {
public:
    void take(const gctap_event& event) override {
        std::string bytes;
        encode(event, bytes);
        EXPECT_NE(Decoder().decode(event.hook, bytes), nullptr) << "hook " << event.hook;
        open_cycles += event.hook == CycleStart::hook ? 1 : event.hook == CycleEnd::hook ? -1 : 0;
        pauses += event.hook == PauseEnd::hook ? 1 : 0;
    }

    int open_cycles = 0;
    int pauses = 0;
};

TEST(OpenJ9Adapter, EndsEachCycleThatItStartsWhateverComes) {
    constexpr std::array stanzas{
        "<exclusive-start id='1'><response-info timems='60' lastname='a'/></exclusive-start>",
        "<exclusive-end durationms='1'/>",
        "<cycle-start id='2' type='scavenge'/>",
        "<cycle-start id='3' type='global mark phase'/>",
        "<gc-start contextid='2'><mem-info free='1' total='9'><mem type='nursery'/></mem-info></gc-start>",
        "<gc-op type='syncgc'><syncgc-info reason='system GC'/></gc-op>",
        "<cycle-end contextid='2'/>",
        "<cycle-end contextid='3'/>",
        "<warning details='JNICritical' timems='55'/>",
        "<gc-end>"};
    std::mt19937_64 random(1);
    CheckedSink sink;
    RingReader ring;
    const Demand demand{~std::uint64_t{0}, ~std::uint64_t{0}};
    for (int round = 0; round < 200; ++round) {
        const auto adapter = adapt({sink, ring, demand, getpid()});
        ASSERT_TRUE(adapter->on_record(vm_record, bytes_of(VmFacts{.is_metronome = round % 2 == 0})));
        for (std::int64_t time = 1; time < 100; ++time) {
            std::string words;
            for (std::uint64_t count = random() % 9; count > 0; --count)
                words += bytes_of(random() % 3 << random() % 2 * 62);
            adapter->on_record(runs_record + random() % 6, words);
            if (random() % 9 == 0) adapter->on_record(edge_record, bytes_of(Edge{{time}, time % 2, 1, 2}));
            adapter->on_record(stanza_record, bytes_of(Instant{time}) + stanzas[random() % stanzas.size()]);
        }
        adapter->finish(1s);
        ASSERT_EQ(sink.open_cycles, 0) << "round " << round;
    }
    EXPECT_GT(sink.pauses, 200);
}

TEST(OpenJ9Adapter, TakesFromMallocWhatItCountsForClassesBeyondLowMemory) {
    constexpr std::uint64_t from = 1 << 30;
    constexpr std::int64_t touched = 2 << 20;
    void* low = mmap(reinterpret_cast<void*>(from), 4 * touched, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    ASSERT_NE(low, MAP_FAILED);
    std::memset(low, 1, touched);
    CheckedSink sink;
    RingReader ring;
    ring.share(class_bytes, 10 << 20);
    const Demand demand{};
    MemoryLayout layout{.mapped = {{MemoryPart::classes, 10 << 20}}};
    const std::vector areas = parse_areas("40000000-40800000 rw-p 00000000 00:00 0\n");
    adapt({sink, ring, demand, getpid()})->describe_memory(layout, areas, AddressSpace(Process(getpid())));
    munmap(low, 4 * touched);
    EXPECT_TRUE(layout.mapped.empty());
    ASSERT_EQ(layout.from_malloc.size(), 1U);
    EXPECT_EQ(layout.from_malloc[0].part, MemoryPart::classes);
    EXPECT_EQ(layout.from_malloc[0].bytes, (10 << 20) - touched);
}

}  // namespace
}  // namespace gctap::openj9
