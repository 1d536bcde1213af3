#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

#include "events/codec.h"
#include "samplers/cpu_history.h"
#include "samplers/cpu_sampler.h"
#include "samplers/glibc_malloc.h"
#include "samplers/memory_limits.h"
#include "samplers/numa_sampler.h"
#include "samplers/placement.h"
#include "samplers/tasks.h"
#include "system/clock.h"

namespace gctap {
namespace {

TEST(MappedChunks, AWordOfABitmapThatLooksLikeAHeaderIsNoChunk) {
    const Process process(getpid());
    const AddressSpace space(process);
    const std::uint64_t page = space.page_bytes;
    auto* words = static_cast<std::uint64_t*>(
        mmap(nullptr, 1000 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_NE(words, MAP_FAILED);
    using Pages = std::vector<std::pair<std::uint64_t, std::uint64_t>>;
    const Pages headers{{10, 100}, {200, 50}, {250, 60}, {900, 100}};
    for (const auto& [first, count] : headers) words[first * page / 8 + 1] = count * page | 2;
    const auto found = [&](bool may_be_bitmap) {
        const auto from = reinterpret_cast<std::uint64_t>(words);
        int reads_left = 1000;
        Pages chunks;
        for (const auto& each :
             glibc_malloc::mapped_chunks_in(space, {from, from + 1000 * page}, may_be_bitmap, reads_left))
            chunks.emplace_back((each.from - from) / page, (each.to - each.from) / page);
        return chunks;
    };
    EXPECT_EQ(found(false), headers);
    EXPECT_EQ(found(true), Pages(headers.begin() + 1, headers.end()));
    munmap(words, 1000 * page);
}

TEST(NumaSampler, KeepsItsCountOfGcThreadsWhenTheLastOfThemEndsBeforeTheProcess) {
    std::atomic<pid_t> tid = 0;
    std::thread collector([&] {
        prctl(PR_SET_NAME, "collector");
        tid = gettid();
        while (tid != 0) std::this_thread::yield();
    });
    while (tid == 0) std::this_thread::yield();
    const Process process(getpid());
    const std::string folder = process.path("task/" + std::to_string(tid));
    Tasks tasks(process, [](std::string_view name) { return name == "collector"; });
    NumaSampler sampler(process, tasks);
    sampler.place_threads(false);
    tid = 0;
    collector.join();
    while (std::filesystem::exists(folder)) std::this_thread::yield();
    std::int64_t gc_threads = 0;
    for (const auto& [group, count] : sampler.place(HeapRegions(), false).threads)
        gc_threads += group.first ? count : 0;
    EXPECT_EQ(gc_threads, 1);
}

TEST(CpuHistory, PutsGcWorkBeforeACyclesEndAndAfterItsStart) {
    const auto split_at_4ms = [](Moment at) {
        CpuHistory history;
        history.add(0ms, {100ms, 300ms});
        history.add(10ms, {103ms, 313ms});
        const auto split = history.split(4ms, at, 2).value_or(CpuHistory::Split{});
        return std::pair(split.gc, split.mutator);
    };
    EXPECT_THAT(split_at_4ms(Moment::end), testing::Pair(103ms, 204ms));
    EXPECT_THAT(split_at_4ms(Moment::start), testing::Pair(100ms, 204ms));
}

TEST(CpuHistory, NeverDecreasesWhenAReadingLags) {
    CpuHistory history;
    history.add(1ms, {50ms, 90ms});
    history.add(2ms, {48ms, 86ms});
    history.split(1ms, Moment::end, 2);
    const auto later = history.split(2ms, Moment::end, 2).value_or(CpuHistory::Split{});
    EXPECT_EQ(later.gc, 50ms);
    EXPECT_EQ(later.mutator, 40ms);
}

TEST(CpuSampler, DoesNotPassOffAnOldReadingAsThatOfALaterMoment) {
    const Process gone(1 << 23);
    Tasks tasks(gone, [](std::string_view) { return false; });
    const CpuLimits limits(gone);
    CpuSampler sampler(gone, tasks, limits);
    sampler.add(CpuSample(1s).gc_cpu(10ms).mutator_cpu(500ms));
    sampler.add(CpuSample(2s).at(Moment::exit).mutator_cpu(900ms));
    const CpuSample last = sampler.sample(2s, Moment::exit).value_or(CpuSample());
    EXPECT_EQ(last.gc_cpu(), 10ms);
    EXPECT_EQ(last.mutator_cpu(), 890ms);
    sampler.read_from_outside();
    EXPECT_FALSE(sampler.sample(3s, Moment::tick));
    EXPECT_FALSE(sampler.sample(3s, Moment::exit));
}

TEST(Tasks, TheTimeOfAGcThreadThatHasEndedIsNotChargedToTheMutators) {
    const Process self(getpid());
    Tasks tasks(self, [](std::string_view name) { return name == "collector"; });
    std::atomic<bool> seen = false;
    std::thread collector([&] {
        prctl(PR_SET_NAME, "collector");
        while (!seen) continue;
    });
    while (tasks.gc_cpu() < 20ms) std::this_thread::sleep_for(1ms);
    seen = true;
    collector.join();
    while (tasks.refresh().size() > 1) std::this_thread::sleep_for(1ms);
    EXPECT_GE(tasks.gc_cpu(), 20ms);
}

class CpuQuota : public testing::Test {
protected:
    void SetUp() override { std::filesystem::create_directories(root / "pod/app"); }
    void TearDown() override { std::filesystem::remove_all(root); }
    void write(const std::string& file, const std::string& text) const { std::ofstream(root / file) << text << '\n'; }
    std::string mount_of(const std::string& group) const {
        return "30 1 0:26 " + group + " " + root.string() + " rw - cgroup2 cgroup2 rw\n";
    }
    static Cgroup find(std::string_view cgroups, std::string_view mounts) {
        return Cgroup::find(getpid(), "cpu", cgroups, mounts);
    }

    std::filesystem::path root = testing::TempDir() + "cgroup-" + std::to_string(getpid());
};

TEST_F(CpuQuota, IsTheTightestAboveTheProcessInVersion2) {
    write("pod/app/cpu.max", "max 100000");
    write("pod/cpu.max", "25000 100000");
    write("pod/cpu.stat", "nr_throttled 3\nthrottled_usec 1500");
    const CpuLimits limits(getpid(), find("0::/pod/app\n", mount_of("/")));
    EXPECT_EQ(limits.processors(), 0.25);
    EXPECT_EQ(limits.throttled(), 1500us);
}

TEST_F(CpuQuota, IsFoundInAContainersViewOfVersion1) {
    write("cpu.cfs_quota_us", "50000");
    write("cpu.cfs_period_us", "100000");
    const std::string mounts = "30 1 0:26 /docker/x /nowhere rw - cgroup cgroup rw,cpuset\n31 1 0:27 /docker/x " +
                               root.string() + " rw - cgroup cgroup rw,cpu,cpuacct\n";
    EXPECT_EQ(CpuLimits(getpid(), find("3:cpuset:/docker/x\n2:cpu,cpuacct:/docker/x\n0::/\n", mounts)).processors(),
              0.5);
}

TEST_F(CpuQuota, OfAnotherContainerIsNeverOurOwn) {
    write("cpu.max", "20000 100000");
    EXPECT_EQ(CpuLimits(getpid(), find("0::/../app\n", mount_of("/"))).processors(), std::nullopt);
    EXPECT_EQ(CpuLimits(getpid(), find("0::/../app\n", mount_of("/../app"))).processors(), 0.2);
    EXPECT_EQ(CpuLimits(getpid(), find("0::/../apple\n", mount_of("/../app"))).processors(), std::nullopt);
}

TEST_F(CpuQuota, IsSearchedForInAMountAboveOurNamespace) {
    write("pod/app/cpu.max", "30000 100000");
    write("pod/app/cgroup.procs", std::to_string(getpid()));
    EXPECT_EQ(CpuLimits(getpid(), find("0::/../app\n", mount_of("/../.."))).processors(), 0.3);
}

TEST_F(CpuQuota, MemoryHasTheLeastLimitAndTheNearestCountOfKills) {
    write("pod/app/memory.max", "max");
    write("pod/memory.max", "1048576");
    write("pod/memory.events", "low 0\noom 9\noom_kill 4\noom_group_kill 0");
    const MemoryLimits limits(find("0::/pod/app\n", mount_of("/")));
    EXPECT_EQ(limits.bytes(), 1048576);
    EXPECT_EQ(limits.oom_kills(), 4);
}

TEST_F(CpuQuota, MemoryHasTheLimitOfAnAncestorThatAContainerOfVersion1CannotSee) {
    write("memory.limit_in_bytes", "9223372036854771712");
    write("memory.stat", "cache 0\nhierarchical_memory_limit 2097152\nhierarchical_memsw_limit 4194304");
    const std::string mount = "31 1 0:27 /pod/app " + root.string() + " rw - cgroup cgroup rw,memory\n";
    EXPECT_EQ(MemoryLimits(Cgroup::find(getpid(), "memory", "4:memory:/pod/app\n", mount)).bytes(), 2097152);
}

template <Event E>
struct Last : Sink {
    void take(const gctap_event& taken) override { event = Kept(event_cast<E>(taken)); }
    Kept<E> event{E()};
};

/// Nodes 0 and 250. The mutators may run on node 0 alone, and one GC thread on both.
class TwoNodes : public testing::Test {
protected:
    const Region eden = Region().space("eden").state("full").committed(true).for_mutators(true);
    const std::vector<Region> regions{eden,    eden, eden, eden, Region().space("free").committed(true).free(true),
                                      Region()};
    const HeapRegions heap = HeapRegions().regions(regions);
    const Placement placement{{0, 250}, {0, 250, 250, {}, {}, {}}, {{{false, {0}}, 3}, {{true, {0, 250}}, 1}}};
};

TEST_F(TwoNodes, NodeZeroIsNotNoAffinityAndNumbersMayHaveGaps) {
    Last<NumaPlacement> last;
    publish_nodes(heap, placement, last);
    std::vector<std::vector<std::optional<std::int64_t>>> rows;
    for (const Node& n : last.event->nodes()) {
        rows.push_back({n.node(), n.regions(), n.committed(), n.free(), n.unknown(), n.threads(), n.gc_threads()});
    }
    EXPECT_EQ(rows, (decltype(rows){{0, 1, 1, 0, 0, 3, 0}, {250, 2, 2, 0, 0, 0, 0}, {std::nullopt, 3, 2, 1, 1, 1, 1}}));
}

TEST_F(TwoNodes, RegionsWhereNoMutatorRunsAreForeign) {
    Last<AllocContexts> last;
    publish_contexts(heap, placement, last);
    const Context& context = last.event->contexts()[1];
    EXPECT_EQ(context.name(), "eden");
    EXPECT_EQ((std::vector{context.node(), context.local(), context.foreign(), context.mutators()}),
              (std::vector<std::optional<std::int64_t>>{0, 1, 2, 3}));
}

}  // namespace
}  // namespace gctap
