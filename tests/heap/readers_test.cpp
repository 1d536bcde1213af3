#include <gmock/gmock.h>
#include <zlib.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "heap/address_index.h"
#include "heap/room.h"
#include "in_memory.h"

namespace gctap::heap {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::string gzipped(std::string_view content) {
    z_stream stream{};
    deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
    std::string packed(deflateBound(&stream, content.size()), '\0');
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(content.data()));
    stream.avail_in = content.size();
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = packed.size();
    deflate(&stream, Z_FINISH);
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    return packed;
}

std::string big_endian(std::uint64_t value, int bytes) {
    std::string text;
    while (bytes-- > 0) text += static_cast<char>(value >> 8 * bytes);
    return text;
}

/// Of a 32-bit JVM: the class Link, whose static field `first` begins a list of three.
std::string small_hprof() {
    const auto u4 = [](std::uint32_t value) { return big_endian(value, 4); };
    const auto record = [&](char tag, const std::string& body) { return tag + u4(0) + u4(body.size()) + body; };
    std::string heap = '\x20' + u4(0x100) + std::string(32, '\0') + big_endian(0, 2) + big_endian(1, 2) + u4(2) + '\2' +
                       u4(0x200) + big_endian(1, 2) + u4(3) + '\2';
    for (const std::uint32_t id : {0x200, 0x210, 0x220})
        heap += '\x21' + u4(id) + u4(0) + u4(0x100) + u4(4) + u4(id + 0x10);
    return std::string("JAVA PROFILE 1.0.2") + '\0' + u4(4) + u4(0) + u4(0) + record(1, u4(1) + "Link") +
           record(1, u4(2) + "first") + record(1, u4(3) + "next") + record(2, u4(1) + u4(0x100) + u4(0) + u4(1)) +
           record(0x1c, heap) + record(0x2c, "");
}

constexpr std::string_view small_snapshot =
    R"({"snapshot":{"meta":{"node_fields":["type","name","self_size","edge_count"],
"node_types":[["synthetic","object","string"],"string"],"edge_fields":["type","name_or_index","to_node"],
"edge_types":[["element","property","weak"],"node"]},"node_count":4,"edge_count":3},
"nodes":[0,0,0,1,1,1,16,2,2,2,1000,0,1,1,50,0],"edges":[0,1,4,1,3,8,2,3,12],"strings":["","Shop","hunter2","note"]})";

constexpr std::string_view small_ruby = R"({"type":"ROOT", "root":"vm", "references":["0x28"]}
{"address":"0x28", "type":"ARRAY", "class":"0x78", "references":["0x50"], "memsize":40}
{"address":"0x50", "type":"STRING", "value":"hunter2", "memsize":1000}
{"address":"0x78", "type":"CLASS", "name":"Array", "memsize":400}
)";

std::string replaced(std::string_view content, std::string_view part, std::string_view by) {
    return std::string(content).replace(content.find(part), part.size(), by);
}

TEST(Cursor, GivesTheSameFromAnyOffsetOfAPlainOrAGzippedFile) {
    std::mt19937 random(1);
    std::string content;
    while (content.size() < 10 << 20) content += std::string(random() % 300, static_cast<char>(random()));
    const std::string members = gzipped(content.substr(0, 1000)) + gzipped("") + gzipped(content.substr(1000));
    for (const std::string& stored : {content, members}) {
        DumpFile file = file_of(stored);
        Cursor cursor(file);
        for (int count = 0; count < 40; ++count) {
            const std::size_t size = random() % (count % 2 == 0 ? 100 : 300'000);
            const std::size_t offset = count % 3 == 0 ? cursor.offset() / 2 : random() % (content.size() - 300'000);
            cursor.seek(offset);
            ASSERT_TRUE(std::string_view(cursor.take(size), size) == std::string_view(content).substr(offset, size));
            ASSERT_EQ(cursor.offset(), offset + size);
        }
        cursor.skip(content.size() - cursor.offset());
        EXPECT_THROW(cursor.take(1), CutOff);
    }
}

TEST(AddressIndex, GivesEachAddressANumberOfItsOwn) {
    std::mt19937_64 random(2);
    AddressIndex index;
    std::set<std::uint64_t> addresses;
    const auto any = [&] { return (random() % 4 << 44) + (random() % 40'000 << random() % 4); };
    for (int count = 0; count < 20'000; ++count) {
        const std::uint64_t address = any();
        ASSERT_EQ(index.add(address), addresses.insert(address).second);
    }
    ASSERT_EQ(index.finish(), addresses.size());
    std::set<Node> numbers;
    for (const std::uint64_t address : addresses) numbers.insert(index.find(address));
    EXPECT_EQ(numbers.size(), addresses.size());
    EXPECT_EQ(*numbers.rbegin(), addresses.size() - 1);
    for (int count = 0; count < 20'000; ++count) {
        const std::uint64_t address = any();
        ASSERT_EQ(index.find(address) != no_node, addresses.contains(address));
    }
}

TEST(Readers, ReadSmallDumps) {
    const Analysis java = analyse_bytes(small_hprof());
    EXPECT_THAT(text_report(java), HasSubstr("Link.first, a Link that begins a chain of 3 Link objects, retains 48 B"));
    const Analysis v8 = analyse_bytes(gzipped(small_snapshot));
    EXPECT_EQ(std::tuple(v8.census.objects, v8.census.reachable_bytes, v8.census.weakly_kept_bytes[1]),
              std::tuple(3, 1016, 50));
    const Analysis ruby = analyse_bytes(small_ruby);
    EXPECT_EQ(std::tuple(ruby.census.objects, ruby.census.reachable_bytes), std::tuple(3, 1440));
    for (const Analysis* each : {&v8, &ruby}) {
        EXPECT_THAT(text_report(*each) + json_report(*each, "") + html_report(*each, ""),
                    testing::Not(HasSubstr("hunter2")));
    }
}

TEST(Readers, SayThatADumpWasCutOffWhereverThatWas) {
    for (const std::string& whole : {small_hprof(), std::string(small_snapshot), std::string(small_ruby)}) {
        int with_answer = 0;
        // Only the last brace of a snapshot is not missed, and Ruby marks no end.
        for (std::size_t size = 20; size + 1 < whole.size(); ++size) {
            if (whole == small_ruby && whole[size - 1] == '\n') continue;
            try {
                ASSERT_TRUE(analyse_bytes(whole.substr(0, size)).cut_off) << size;
                ++with_answer;
            } catch (const Error& error) {
                ASSERT_THAT(error.what(), HasSubstr("was cut off before its first object")) << size;
            }
        }
        EXPECT_GT(with_answer, 50);
    }
}

TEST(Readers, ReadASegmentWhoseLengthWasNeverFilledIn) {
    std::string dump = small_hprof();
    dump.resize(dump.size() - 9);
    dump.replace(dump.find('\x1c') + 5, 4, 4, '\0');
    const Analysis analysis = analyse_bytes(dump);
    EXPECT_TRUE(analysis.cut_off);
    EXPECT_EQ(analysis.census.objects, 4);
}

TEST(Readers, SayWhereADumpIsDamaged) {
    const auto fails = [](const std::string& content, const std::string& message) {
        EXPECT_THAT([&] { analyse_bytes(content); }, ThrowsMessage<Error>(HasSubstr(message)));
    };
    std::string java = small_hprof();
    const std::size_t object = java.find('\x21');
    java[object] = '\x77';
    fails(java, fmt::format("the dump is damaged at offset {}: there is no part of a heap with the tag 0x77", object));
    fails(replaced(small_snapshot, "1000", "1x00"),
          fmt::format("offset {}: this is not a count", small_snapshot.find("1000") + 1));
    fails(replaced(small_snapshot, "3,12]", "3,16]"), "an edge of node 1, soon after, leads nowhere");
    fails(replaced(small_snapshot, ",\"note\"", ""), "there are fewer strings than are used");
    fails(replaced(small_ruby, "\"address\":\"0x50", "\"address\":\"0x28"),
          fmt::format("offset {}: this object has no address of its own", small_ruby.find("{\"address\":\"0x50")));
    std::string packed = gzipped(small_snapshot);
    packed[packed.size() - 6] ^= 1;
    fails(packed, "of its compressed data: incorrect data check");
}

TEST(Readers, RefuseByItsHeaderASnapshotThatIsTooLarge) {
    const auto with_nodes = [](const char* count) {
        analyse_bytes(replaced(small_snapshot, "\"node_count\":4", count));
    };
    EXPECT_THAT([&] { with_nodes("\"node_count\":4000000001"); },
                ThrowsMessage<Error>(HasSubstr("which is the limit")));
    EXPECT_THAT([&] { with_nodes("\"node_count\":100000000"); },
                ThrowsMessage<Error>(HasSubstr("needs at least 3.4 GB of memory to analyse, and 64.0 MB is free")));
}

TEST(Room, IsWhatTheTightestCgroupHasLeftWithoutItsCache) {
    const std::filesystem::path top = testing::TempDir() + "gctap-room-" + std::to_string(getpid());
    std::filesystem::create_directories(top / "inner");
    std::ofstream(top / "inner/memory.max") << "max\n";
    std::ofstream(top / "inner/memory.current") << "100\n";
    std::ofstream(top / "memory.max") << "10000\n";
    std::ofstream(top / "memory.current") << "9000\n";
    std::ofstream(top / "memory.stat") << "anon 6000\ninactive_file 2000\nactive_file 500\n";
    EXPECT_EQ(free_memory(Cgroup{{top / "inner", top}}), 3500);
    // Under version 1, a limit that a container cannot see still counts.
    std::ofstream(top / "inner/memory.limit_in_bytes") << "9223372036854771712\n";
    std::ofstream(top / "inner/memory.usage_in_bytes") << "700\n";
    std::ofstream(top / "inner/memory.stat") << "hierarchical_memory_limit 2000\ntotal_active_file 100\n";
    EXPECT_EQ(free_memory(Cgroup{{top / "inner"}}), 1400);
    std::filesystem::remove_all(top);
}

}  // namespace
}  // namespace gctap::heap
