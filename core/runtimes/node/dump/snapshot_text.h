// The text of a V8 snapshot: one JSON object with a header, two long arrays of numbers, and at the end the strings to
// which those refer.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "heap/dump_file.h"

namespace gctap::node {

struct SnapshotHeader {
    std::uint64_t nodes = 0;
    std::uint64_t edges = 0;
    /// "node_fields" and "edge_fields"; and the names of the types, under "node_types" and "edge_types".
    std::map<std::string, std::vector<std::string>, std::less<>> lists;
};

/// Every call throws heap::CutOff at an early end, and Error at anything else that is wrong.
class SnapshotText {
public:
    explicit SnapshotText(heap::DumpFile& file) : cursor_(file) {}

    /// The name of the next member, one of whose readers must be called next; nothing after the last.
    std::optional<std::string> next_member();

    SnapshotHeader header();
    /// Gives an array's numbers in whole rows, and with them the offset of about where they are.
    void numbers(std::size_t row_size, const std::function<void(std::span<const std::uint64_t>, std::uint64_t)>& take);
    void strings(const std::function<void(std::uint64_t index, std::string_view text)>& take);
    void skip_value();

    Error damaged(std::string_view what) const { return cursor_.damaged(what); }

private:
    enum class Stop { full, closed, cut_off };

    char next_letter();
    Stop read_numbers(std::vector<std::uint64_t>& numbers, std::size_t most);

    heap::Cursor cursor_;
    bool opened_ = false;
};

}  // namespace gctap::node
