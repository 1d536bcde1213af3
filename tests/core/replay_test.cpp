#include "replay/replay.h"

#include <gmock/gmock.h>

#include <boost/crc.hpp>
#include <filesystem>
#include <random>

#include "cli/formats.h"
#include "recording/recorder.h"
#include "system/clock.h"
#include "system/error.h"

namespace gctap {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using Lines = std::vector<std::string>;

/// Keeps what a plugin would see, and checks the order that the SDK promises.
class Witness : public Tracer {
public:
    Witness(Lines& events, Lines& told, Demand demand) : events_(events), told_(told), demand_(std::move(demand)) {}

    const std::string& name() const override { return name_; }
    const Demand& demand() const override { return demand_; }
    void join(const ProcessStart& process) override { times_[process.id()] = Ns::min(); }
    void leave(const ProcessStart& process) override { times_.erase(process.id()); }
    void flush() override {}
    void finish() override {}

    std::vector<Listener> listeners(const ProcessStart& /*process*/) override {
        std::vector<Listener> all;
        for (std::uint32_t hook = 0; hook < hook_limit; ++hook) {
            const auto call = [](void* self, const gctap_event* event) { static_cast<Witness*>(self)->take(*event); };
            if (demand_.wants_hook(hook)) all.push_back({hook, call, this});
        }
        return all;
    }

private:
    void take(const gctap_event& event) {
        const Ns time(event.time_ns);
        EXPECT_LE(std::exchange(times_.at(event.process->id), time), time);
        encode(event, events_.emplace_back(fmt::format("{} {} ", event.process->id, event.hook)));
        if (event.hook == Unavailable::hook) {
            const auto& news = event_cast<Unavailable>(event);
            told_.push_back(fmt::format("{}: {}", news.name(), news.reason()));
        }
        if (event.hook == PauseEnd::hook) told_.push_back(fmt::format("pause {}", event_cast<PauseEnd>(event).cycle()));
        if (event.hook == Tick::hook) told_.push_back(fmt::format("tick {}", time / 1ms));
    }

    const std::string name_ = "witness";
    Lines& events_;
    Lines& told_;
    Demand demand_;
    std::map<std::int64_t, Ns> times_;
};

template <Event... E>
Demand demand_for() {
    Demand demand;
    demand.add<ProcessStart, ProcessEnd, Unavailable, E...>();
    return demand;
}

const Demand pauses_and_cards = demand_for<CycleStart, CycleEnd, PauseEnd, CardCleaning, Lost>();

struct Replayed {
    Lines events;
    Lines told;
    std::string said;
};

Replayed replayed(std::string_view content, const Demand& demand = pauses_and_cards) {
    Replayed result;
    testing::internal::CaptureStderr();
    try {
        Console console(Pace::replay);
        Bus bus;
        bus.add(std::make_unique<Witness>(result.events, result.told, demand));
        replay_bytes(content, formats(), bus, console);
    } catch (const Error& error) {
        result.said = error.what();
    }
    result.said += testing::internal::GetCapturedStderr();
    return result;
}

/// Two processes side by side. One has a long cycle around its short ones, and loses its cards half way.
class Recording : public testing::Test {
protected:
    void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
    void TearDown() override { std::filesystem::remove_all(folder_); }

    /// Returns the parts, from the first.
    Lines record(std::optional<Rotation> rotation = {}) {
        Console console(Pace::replay);
        Bus bus;
        bus.add(std::make_unique<Witness>(live_.events, live_.told, pauses_and_cards));
        bus.add(std::make_unique<Recorder>(RecordingPlan{folder_ + "/run", rotation}, bus, console));
        std::vector<Capability> gives;
        for (const char* name : {"cycle_start", "cycle_end", "pause_end", "card_cleaning"}) {
            gives.push_back(Capability().name(name));
        }
        Channel& first = bus.open(ProcessStart().id(3).pid(30).capabilities(gives));
        Channel& second = bus.open(ProcessStart(1ms).id(4).pid(40).capabilities(gives));
        first.publish(CycleStart(1ms).cycle(100));
        for (int cycle = 0; cycle < 8; ++cycle) {
            Channel& channel = cycle % 2 == 0 ? first : second;
            const Ns time = 300ms * (cycle + 1);
            channel.publish(CycleStart(time).cycle(cycle).cause("größe"));
            channel.publish(PauseEnd(time).cycle(cycle).duration(1ms));
            channel.publish(CardCleaning(time).cycle(cycle).cards(cycle));
            channel.publish(CycleEnd(time).cycle(cycle));
            if (cycle == 2) first.publish(Unavailable(time).name("card_cleaning").reason("the log was turned off"));
        }
        first.publish(PauseEnd(3s).cycle(100));
        first.publish(CycleEnd(3s).cycle(100));
        bus.close(second, ProcessEnd(3s).ending(Ending::killed).signal(9));
        bus.close(first, ProcessEnd(3s).ending(Ending::exited));
        bus.finish();

        Lines parts;
        for (int age = 99; age >= 0; --age) {
            const auto part = read_file(folder_ + (age > 0 ? fmt::format("/run.{}", age) : "/run"));
            if (part) parts.push_back(*part);
        }
        return parts;
    }

    std::string folder_ = testing::TempDir() + "gctap-XXXXXX";
    Replayed live_;
};

TEST_F(Recording, GivesTheEventsOfTheLiveRun) {
    const Replayed again = replayed(record().at(0));
    EXPECT_EQ(again.events, live_.events);
    EXPECT_THAT(again.told, Contains("card_cleaning: the log was turned off"));
    EXPECT_EQ(again.said, "");
}

TEST_F(Recording, CutAnywhereReplaysUpToTheCutAndSaysSo) {
    const std::string whole = record().at(0);
    std::size_t most = 0;
    for (std::size_t size = 1; size < whole.size(); ++size) {
        const Replayed cut = replayed(whole.substr(0, size));
        EXPECT_THAT(cut.said, HasSubstr("is cut off")) << size;
        ASSERT_GE(cut.told.size(), std::exchange(most, cut.told.size()));
        EXPECT_EQ(cut.told, Lines(live_.told.begin(), live_.told.begin() + most));
    }
    EXPECT_EQ(most, live_.told.size());
}

TEST_F(Recording, AnyFlippedBitIsToldAndChangesNoEvent) {
    const std::string whole = record().at(0);
    for (std::size_t bit = 0; bit < 8 * whole.size(); ++bit) {
        std::string bytes = whole;
        bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ (1 << bit % 8));
        Replayed damaged = replayed(bytes);
        ASSERT_NE(damaged.said, "") << bit;
        // The reader itself ends the processes that are left.
        const auto is_end = [](const std::string& event) { return std::stoul(event.substr(2)) == ProcessEnd::hook; };
        std::erase_if(damaged.events, is_end);
        ASSERT_LE(damaged.events.size(), live_.events.size()) << bit;
        ASSERT_TRUE(std::equal(damaged.events.begin(), damaged.events.end(), live_.events.begin())) << bit;
    }
}

/// The frames of one part with those of `more` before the last, as docs/recording-format.md lays them out.
std::string rewritten(std::string_view part, bool checksums, const Lines& more = {}) {
    std::string bytes(part.substr(0, 9));
    part.remove_prefix(bytes.size());
    boost::crc_32_type crc;
    const auto add = [&](std::uint64_t type, std::uint64_t process, std::string_view payload) {
        std::string frame;
        for (const std::uint64_t each : {type, process, payload.size() + (checksums ? 4 : 0)})
            append_varint(frame, each);
        bytes += frame += payload;
        crc.process_bytes(frame.data(), frame.size());
        for (int shift = 0; checksums && shift < 32; shift += 8) bytes += static_cast<char>(crc.checksum() >> shift);
    };
    while (const auto type = eat_varint(part)) {
        const std::uint64_t process = eat_varint(part).value_or(0);
        const std::size_t size = eat_varint(part).value_or(0);
        for (std::size_t at = 0; *type == 123 && at < more.size(); ++at) add(at == 0 ? 63 : 1000, 3, more[at]);
        add(*type, process, part.substr(0, size - (*type == 120 && !checksums ? 5 : 4)));
        part.remove_prefix(size);
    }
    return bytes;
}

TEST_F(Recording, HasTheChecksumsOfItsSpecification) {
    const std::string whole = record().at(0);
    EXPECT_EQ(rewritten(whole, true), whole);
}

TEST_F(Recording, SkipsUnknownEventsAndRefusesUnknownVersions) {
    std::string whole = record().at(0);
    for (const bool checksums : {false, true}) {
        const Replayed again = replayed(rewritten(whole, checksums, {"hi", "ho"}));
        EXPECT_EQ(again.events, live_.events);
        EXPECT_EQ(again.said, "");
    }
    whole[8] = 2;
    EXPECT_THAT(replayed(whole).said, HasSubstr("is a recording of format 2"));
}

TEST_F(Recording, PartsReplayAsOneRunAndEachStandsAlone) {
    const Lines parts = record(Rotation{400, 99});
    ASSERT_GE(parts.size(), 3);
    std::string joined;
    for (const std::string& part : parts) joined += part;
    EXPECT_EQ(replayed(joined).events, live_.events);

    const Replayed last = replayed(parts[parts.size() - 2] + parts.back());
    EXPECT_EQ(last.said, "");
    EXPECT_THAT(last.told, Contains("card_cleaning: the log was turned off"));
    EXPECT_THAT(last.told, Contains("pause 7"));
    EXPECT_THAT(last.told, testing::Not(Contains("pause 100"))) << "its cycle began in a part that is not here";
}

TEST_F(Recording, MakesTheTicksThatWereNotRecorded) {
    Demand demand = demand_for<Tick>();
    demand.periods.insert(1300ms);
    EXPECT_THAT(replayed(record().at(0), demand).told,
                testing::UnorderedElementsAre("tick 1300", "tick 1300", "tick 2600", "tick 2600"));
}

constexpr std::string_view unified_sample = R"([2024-02-03T04:05:06.007+0100][0.010s][77][78][info][gc] Using G1
[2024-02-03T04:05:06.008+0100][0.011s][77][78][info][gc,init] Heap Region Size: 1M
[2024-02-03T04:05:06.107+0100][0.110s][77][79][info][gc,heap] GC(0) Eden regions: 6->0(6)
[2024-02-03T04:05:06.107+0100][0.110s][77][79][info][gc] GC(0) Pause Young (Concurrent Start) (Cause) 6M->2M(9M) 2.500ms
[2024-02-03T04:05:06.108+0100][0.111s][77][79][info][safepoint] Safepoint "A", Reaching safepoint: 9 ns, Total: 2600000 ns
[2024-02-03T04:05:06.108+0100][0.111s][77][80][info][gc] GC(1) Concurrent Mark Cycle
[2024-02-03T04:05:06.207+0100][0.210s][77][79][info][gc] GC(1) Pause Remark 3M->3M(9M) 1.000ms
[2024-02-03T04:05:06.208+0100][0.211s][77][81][info][gc] Allocation Stall (main) 1.000ms
[2024-02-03T04:05:06.307+0100][0.310s][77][80][info][gc] GC(1) Concurrent Mark Cycle 199.000ms
)";

constexpr std::string_view verbose_sample = R"(<verbosegc version="1">
<exclusive-start id="2" timestamp="2024-02-03T04:05:06.007"><response-info timems="0.5" lastname="a"/></exclusive-start>
<cycle-start id="3" type="global"/><gc-start contextid="3"><mem-info free="1" total="9"/></gc-start>
<gc-op timems="1.5"><card-cleaning cardsCleaned="7"/></gc-op><cycle-end contextid="3"/>
<exclusive-end durationms="2.5"/>
<af timestamp="Feb 03 04:05:07 2024"><tenured freebytes="1" totalbytes="9"/><gc totalid="5"/><time totalms="3"/></af>
)";

TEST(LogReplay, ReadsLogsFromMemory) {
    EXPECT_THAT(replayed(unified_sample, demand_for<PauseEnd>()).told, ElementsAre("pause 0", "pause 1"));
    EXPECT_THAT(replayed(verbose_sample, demand_for<PauseEnd>()).told, ElementsAre("pause 3", "pause 5"));
}

TEST_F(Recording, DamagedFilesKeepEventsInOrderAndEveryProcessEnds) {
    const Demand all{~std::uint64_t{0}, 0};
    std::mt19937 random(1);
    for (const std::string& sample :
         {rewritten(record().at(0), false), std::string(unified_sample), std::string(verbose_sample)}) {
        for (int round = 0; round < 500; ++round) {
            std::string bytes = sample;
            for (int edit = 0; edit < 4; ++edit) {
                const std::size_t at = random() % bytes.size();
                const Lines patches{"", "99999999999", std::string(1, static_cast<char>(random())),
                                    sample.substr(random() % sample.size(), 120)};
                bytes.replace(at, random() % 3, patches[random() % patches.size()]);
            }
            std::map<std::uint32_t, int> counts;
            for (const std::string& event : replayed(bytes, all).events)
                ++counts[std::stoi(event.substr(event.find(' ')))];
            ASSERT_EQ(counts[ProcessStart::hook], counts[ProcessEnd::hook]);
        }
    }
}

}  // namespace
}  // namespace gctap
