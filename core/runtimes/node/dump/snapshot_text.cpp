#include "runtimes/node/dump/snapshot_text.h"

#include <bit>

#include "heap/json_stream.h"
#include "heap/parallel.h"

namespace gctap::node {
namespace {

template <class Self>
using Handler = rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Self>;

/// Takes strings, and refuses all else but one level of array.
struct Strings : Handler<Strings> {
    static bool Default() { return false; }
    bool StartArray() { return !std::exchange(opened, true); }
    static bool EndArray(rapidjson::SizeType /*count*/) { return true; }
    bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
        (*take)(count++, {text, size});
        return true;
    }

    const std::function<void(std::uint64_t, std::string_view)>* take = nullptr;
    std::uint64_t count = 0;
    bool opened = false;
};

struct Header : Handler<Header> {
    bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
        key.assign(text, size);
        return true;
    }
    bool StartArray() { return ++depth < 8; }
    bool EndArray(rapidjson::SizeType /*count*/) { return depth-- > 0; }
    bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
        if (depth == (key.ends_with("_types") ? 2 : 1)) header.lists[key].emplace_back(text, size);
        return ++strings < 1000;
    }
    bool Uint(unsigned number) { return Uint64(number); }
    bool Uint64(std::uint64_t number) {
        if (key == "node_count") header.nodes = number;
        if (key == "edge_count") header.edges = number;
        return true;
    }

    SnapshotHeader header;
    std::string key;
    int depth = 0;
    int strings = 0;
};

bool is_blank(char letter) { return letter == '\n' || letter == ' ' || letter == '\r' || letter == '\t'; }

/// The number in the digits with which these eight bytes begin, and how many those are. It has no branch on that.
std::pair<std::uint64_t, int> leading_digits(const char* bytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    word = le64toh(word) ^ 0x3030303030303030;
    const int length = std::countr_zero(((word + 0x7676767676767676) | word) & 0x8080808080808080) / 8;
    word = word << (32 - 4 * length) << (32 - 4 * length);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    return {(word * 10000 + (word >> 32)) & 0xffffffff, length};
}

}  // namespace

char SnapshotText::next_letter() {
    char letter = ' ';
    while (is_blank(letter)) letter = *cursor_.take(1);
    return letter;
}

std::optional<std::string> SnapshotText::next_member() {
    const char letter = next_letter();
    if (letter == '}' && opened_) return std::nullopt;
    if (letter != (std::exchange(opened_, true) ? ',' : '{')) throw damaged("this is not valid JSON");
    std::string name;
    const std::function<void(std::uint64_t, std::string_view)> keep = [&](auto, std::string_view text) { name = text; };
    Strings handler{{}, &keep, 0, true};
    heap::JsonStream(cursor_).read(handler, "a name");
    if (next_letter() != ':') throw damaged("this is not valid JSON");
    return name;
}

SnapshotHeader SnapshotText::header() {
    Header handler;
    heap::JsonStream(cursor_).read(handler, "the header of a snapshot");
    return std::move(handler.header);
}

void SnapshotText::strings(const std::function<void(std::uint64_t, std::string_view)>& take) {
    Strings handler{{}, &take};
    heap::JsonStream(cursor_).read(handler, "a list of strings");
}

void SnapshotText::skip_value() {
    rapidjson::BaseReaderHandler<> anything;
    heap::JsonStream(cursor_).read(anything, "");
}

// Most of a snapshot is such numbers, and a JSON parser takes several times as long over them.
SnapshotText::Stop SnapshotText::read_numbers(std::vector<std::uint64_t>& numbers, std::size_t most) {
    constexpr int most_digits = 18;
    numbers.resize(most);
    std::size_t count = 0;
    std::uint64_t value = 0;
    int digits = 0;
    const auto stop = [&](Stop why, std::size_t consumed) {
        cursor_.skip(consumed);
        numbers.resize(count);
        return why;
    };
    for (std::string_view text; !(text = cursor_.peek(1)).empty(); cursor_.skip(text.size())) {
        for (std::size_t at = 0; at < text.size(); ++at) {
            if (digits == 0 && at + 8 < text.size()) {
                std::tie(value, digits) = leading_digits(text.data() + at);
                at += digits;
            }
            const char letter = text[at];
            if (const unsigned digit = letter - '0'; digit < 10) {
                value = 10 * value + digit;
                ++digits;
            } else if ((letter == ',' || letter == ']') && digits > 0 && digits <= most_digits) {
                numbers[count++] = std::exchange(value, 0);
                digits = 0;
                if (letter == ']' || count == most) return stop(letter == ']' ? Stop::closed : Stop::full, at + 1);
            } else if (letter == ']' && digits == 0) {
                return stop(Stop::closed, at + 1);
            } else if (!is_blank(letter)) {
                cursor_.skip(at);
                throw damaged("this is not a count or an index");
            }
        }
    }
    return stop(Stop::cut_off, 0);
}

void SnapshotText::numbers(std::size_t row_size,
                           const std::function<void(std::span<const std::uint64_t>, std::uint64_t)>& take) {
    if (next_letter() != '[') throw damaged("this is not a list of numbers");
    const std::size_t most = (std::size_t{1} << 18) / row_size * row_size;
    std::vector<std::uint64_t> ready;
    std::vector<std::uint64_t> next;
    std::uint64_t offset = cursor_.offset();
    Stop stop = read_numbers(ready, most);
    while (stop == Stop::full) {
        const std::uint64_t ready_offset = std::exchange(offset, cursor_.offset());
        auto reading = heap::in_background([&] { return read_numbers(next, most); });
        take(ready, ready_offset);
        stop = reading.get();
        ready.swap(next);
    }
    if (stop == Stop::closed && ready.size() % row_size != 0) throw damaged("this list ends in the middle of a row");
    take(std::span(ready).first(ready.size() / row_size * row_size), offset);
    if (stop == Stop::cut_off) throw heap::CutOff();
}

}  // namespace gctap::node
