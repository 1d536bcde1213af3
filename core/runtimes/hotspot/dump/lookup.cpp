#include "runtimes/hotspot/dump/lookup.h"

#include <algorithm>

namespace gctap::hotspot::hprof {
namespace {

constexpr std::size_t most_body_bytes = 4096;
constexpr std::size_t most_letters = 120;
constexpr std::uint8_t byte_type = 8;

enum class Encoding { latin1, big_endian, little_endian };

std::string utf8_of(std::string_view bytes, Encoding encoding) {
    const std::size_t width = encoding == Encoding::latin1 ? 1 : 2;
    std::vector<std::uint32_t> units;
    for (std::size_t at = 0; at + width <= bytes.size() && units.size() < most_letters; at += width) {
        const std::uint32_t first = static_cast<std::uint8_t>(bytes[at]);
        const std::uint32_t last = static_cast<std::uint8_t>(bytes[at + width - 1]);
        const std::uint32_t unit = width == 1                         ? first
                                   : encoding == Encoding::big_endian ? first << 8 | last
                                                                      : last << 8 | first;
        if (unit >> 10 == 0x37 && !units.empty() && units.back() >> 10 == 0x36) {
            units.back() = 0x10000 + ((units.back() & 0x3ff) << 10 | (unit & 0x3ff));
        } else {
            units.push_back(unit);
        }
    }
    std::string text;
    for (const std::uint32_t unit : units) {
        const std::uint32_t code = unit >> 11 == 0x1b ? 0xfffd : unit;
        const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
        text += static_cast<char>(more == 0 ? code : 0xff80 >> more | code >> 6 * more);
        for (int left = more; left-- > 0;) text += static_cast<char>(0x80 | (code >> 6 * left & 0x3f));
    }
    return text;
}

}  // namespace

void Lookup::find(std::vector<Id> objects, const Visit& visit) {
    std::erase_if(objects, [this](Id id) { return survey_.index.find(id) == heap::no_node; });
    std::ranges::sort(objects);
    heap::FlatMap wanted;
    for (const Id id : objects) wanted.number(id);
    std::uint32_t left = wanted.size();
    for (const Run& run : survey_.runs) {
        const auto first = std::ranges::lower_bound(objects, run.lowest);
        if (first == objects.end() || *first > run.highest) continue;
        for (in_.seek(run.begin); in_.offset() < run.end && left > 0;) {
            const std::uint8_t tag = in_.u8();
            const ObjectHead head = in_.object(tag);
            if (wanted.find(head.id) != heap::FlatMap::absent) {
                const std::size_t size = std::min<std::uint64_t>(head.body_bytes, most_body_bytes);
                visit(tag, head, in_.peek(size).substr(0, size));
                --left;
            }
            in_.skip(head.body_bytes);
        }
    }
}

std::map<Id, const JavaClass*> Lookup::classes_of(std::vector<Id> objects) {
    std::map<Id, const JavaClass*> found;
    find(std::move(objects), [&](std::uint8_t tag, const ObjectHead& head, std::string_view /*body*/) {
        if (const JavaClass* its = classes_.with_id(head.type); its != nullptr && tag == instance_dump)
            found[head.id] = its;
    });
    return found;
}

// A thread's name is a String, or before JDK 9 an array of chars.
std::map<Id, std::string> Lookup::names_of(const std::vector<Id>& threads) {
    std::map<Id, Id> next;
    std::map<Id, std::string> texts;
    std::map<Id, Encoding> encodings;
    std::vector<Id> wanted = threads;
    for (int step = 0; step < 3; ++step) {
        find(std::exchange(wanted, {}), [&](std::uint8_t tag, const ObjectHead& head, std::string_view body) {
            if (tag == primitive_array_dump && step > 0) {
                texts[head.id] = utf8_of(body, head.type == char_type ? Encoding::big_endian : encodings[head.id]);
            }
            const JavaClass* its = tag == instance_dump ? classes_.with_id(head.type) : nullptr;
            if (its == nullptr) return;
            const auto offset = step == 0 ? classes_.offset_of(*its, "java.lang.Thread", "name", reference_type)
                                          : classes_.offset_of(*its, "java.lang.String", "value", reference_type);
            if (!offset || *offset + in_.id_bytes > body.size()) return;
            wanted.push_back(next[head.id] = in_.id_at(body.data() + *offset));
            const auto coder = classes_.offset_of(*its, "java.lang.String", "coder", byte_type);
            if (coder && *coder < body.size() && body[*coder] != 0) encodings[wanted.back()] = Encoding::little_endian;
        });
    }
    std::map<Id, std::string> names;
    for (const Id thread : threads) {
        const Id name = next[thread];
        const auto text = texts.find(texts.contains(name) ? name : next[name]);
        if (text != texts.end()) names[thread] = text->second;
    }
    return names;
}

}  // namespace gctap::hotspot::hprof
