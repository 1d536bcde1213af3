#include "runtimes/hotspot/counters/counters_file.h"

#include <cstring>

namespace gctap::hotspot {
namespace {

// Version 2 of the format, which every HotSpot since 1.5 writes, in the machine's own byte order.
struct Prologue {
    char magic[4];
    std::uint8_t byte_order, major_version, minor_version, accessible;
    std::uint32_t used, overflow;
    std::int64_t modified;
    std::uint32_t first_entry, entries;
};

struct Entry {
    std::uint32_t length, name_offset, vector_length;
    char type, flags, units, variability;
    std::uint32_t data_offset;
};

template <class T>
std::optional<T> read_at(std::string_view bytes, std::size_t offset) {
    if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) return std::nullopt;
    T value;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
}

std::string_view up_to_nul(std::string_view bytes) { return bytes.substr(0, bytes.find('\0')); }

}  // namespace

std::optional<CountersFile> CountersFile::parse(std::string_view bytes) {
    const auto prologue = read_at<Prologue>(bytes, 0);
    if (!prologue || !bytes.starts_with("\xca\xfe\xc0\xc0") || prologue->major_version != 2 ||
        prologue->accessible == 0)
        return std::nullopt;
    CountersFile file;
    std::size_t offset = prologue->first_entry;
    for (std::uint32_t index = 0; index < prologue->entries; ++index) {
        const auto entry = read_at<Entry>(bytes, offset);
        if (!entry || entry->length < sizeof(Entry) || entry->length > bytes.size() - offset ||
            entry->name_offset >= entry->length || entry->data_offset > entry->length) {
            return std::nullopt;
        }
        const std::string_view whole = bytes.substr(offset, entry->length);
        file.values_.emplace(up_to_nul(whole.substr(entry->name_offset)), whole.substr(entry->data_offset));
        offset += entry->length;
    }
    return file;
}

std::optional<std::int64_t> CountersFile::number(std::string_view name) const {
    const auto found = values_.find(name);
    const auto value = found != values_.end() ? read_at<std::int64_t>(found->second, 0) : std::nullopt;
    return value >= 0 && value < std::int64_t{1} << 58 ? value : std::nullopt;
}

std::string_view CountersFile::text(std::string_view name) const {
    const auto found = values_.find(name);
    return found != values_.end() ? up_to_nul(found->second) : "";
}

}  // namespace gctap::hotspot
