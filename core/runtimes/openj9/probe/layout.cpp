#include "layout.h"

#include <cstring>

namespace gctap::openj9 {
namespace {

#define GCTAP_J9_NAME(name, structure, member) {structure, member},
constexpr std::pair<std::string_view, std::string_view> names[] = {GCTAP_J9_NAMES(GCTAP_J9_NAME)};
#undef GCTAP_J9_NAME

// The file is a Header, each Structure followed by its Members, and then the names that those refer to by offset.
struct Header {
    std::uint32_t version;
    std::uint8_t bool_bytes;
    std::uint8_t word_bytes;
    std::uint16_t unused;
    std::uint32_t structure_bytes;
    std::uint32_t name_bytes;
    std::uint32_t structures;
};

struct Structure {
    std::uint32_t name;
    std::uint32_t base;
    std::uint32_t size;
    std::uint32_t fields;
    std::uint32_t constants;
};

/// A field has its type and its offset, and a constant the two halves of its value.
struct Member {
    std::uint32_t name;
    std::uint32_t words[2];
};

template <class T>
bool take(std::string_view& bytes, T& value) {
    if (bytes.size() < sizeof value) return false;
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes.remove_prefix(sizeof value);
    return true;
}

std::string_view name_at(std::string_view all, std::uint32_t offset) {
    all.remove_prefix(std::min<std::size_t>(offset, all.size()));
    std::uint16_t length = 0;
    return take(all, length) && length <= all.size() ? std::string_view(all.data(), length) : "?";
}

}  // namespace

void Layout::note(std::string_view structure, std::string_view member, std::uint32_t value) {
    // No structure of these is nearly as large.
    constexpr std::uint32_t most_offset = 1 << 20;
    const auto index = std::ranges::find(names, std::pair(structure, member)) - names;
    if (index == std::ssize(names) || value > most_offset) return;
    values_[index] = value;
    found_[index] = true;
}

bool Layout::read(std::string_view description) {
    Header header{};
    if (!take(description, header) || header.version != 1 || header.word_bytes != sizeof(void*) ||
        header.bool_bytes != 1 || std::uint64_t{header.structure_bytes} + header.name_bytes != description.size()) {
        return false;
    }
    const std::string_view all_names(description.data() + header.structure_bytes, header.name_bytes);
    std::string_view rest(description.data(), header.structure_bytes);
    for (Structure structure{}; take(rest, structure);) {
        const std::uint64_t members = std::uint64_t{structure.fields} + structure.constants;
        if (members > rest.size() / sizeof(Member)) return false;
        const std::string_view name = name_at(all_names, structure.name);
        if (std::ranges::none_of(names, [&](const auto& each) { return each.first == name; })) {
            rest.remove_prefix(members * sizeof(Member));
            continue;
        }
        note(name, "", structure.size);
        Member member{};
        for (std::uint64_t index = 0; index < members && take(rest, member); ++index)
            note(name, name_at(all_names, member.name), member.words[index < structure.fields ? 1 : 0]);
    }
    return rest.empty();
}

}  // namespace gctap::openj9
