#include "replay/bytes.h"

#include <iconv.h>

#include <cstdint>
#include <utility>

#include "system/error.h"

namespace gctap {
namespace {

/// Small enough to stay in a processor's cache between the read and the parse.
constexpr std::size_t block_bytes = std::size_t{64} << 10;

/// A log that was truncated under a running JVM begins with NULs.
void end_lines_with_newline(char* text, std::size_t size) {
    const std::string_view all(text, size);
    for (const char end : {'\r', '\0'}) {
        for (std::size_t at = all.find(end); at != std::string_view::npos; at = all.find(end, at + 1)) {
            text[at] = at + 1 < size && text[at + 1] == '\n' ? ' ' : '\n';
        }
    }
}

Bytes::Read from_utf16(const std::shared_ptr<Bytes>& source) {
    iconv_t opened = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<std::intptr_t>(opened) == -1) throw system_failure("read UTF-16");
    const std::shared_ptr<void> converter(opened, iconv_close);
    return [source, converter](char* into, std::size_t size) -> std::size_t {
        // Six bytes hold the byte-order mark and any one character.
        const std::string_view given = source->peek(6);
        char* from = const_cast<char*>(given.data());
        std::size_t left = given.size();
        std::size_t room = size;
        if (left > 0) iconv(converter.get(), &from, &left, &into, &room);
        source->skip(given.size() - left);
        if (room == size && !source->problem().empty()) throw Error("{}", source->problem());
        if (room == size && left > 0) throw Error("it is not valid UTF-16");
        return size - room;
    };
}

}  // namespace

Bytes::Read Bytes::from_memory(std::string_view content) {
    return [content](char* into, std::size_t size) mutable {
        const std::size_t count = content.copy(into, size);
        content.remove_prefix(count);
        return count;
    };
}

bool Bytes::fill() {
    if (ended_) return false;
    if (before_read) before_read();
    const std::size_t kept = rest_.size();
    if (kept > 0 && rest_.data() != buffer_.data()) std::memmove(buffer_.data(), rest_.data(), kept);
    if (buffer_.size() < kept + block_bytes) buffer_.resize(kept + 2 * block_bytes);
    std::size_t count = 0;
    try {
        count = read_(buffer_.data() + kept, block_bytes);
    } catch (const Error& error) {
        problem_ = error.what();
    }
    if (text_) end_lines_with_newline(buffer_.data() + kept, count);
    rest_ = {buffer_.data(), kept + count};
    ended_ = count == 0;
    return !ended_;
}

std::string_view Bytes::fill_until(char separator, std::size_t from) {
    for (;;) {
        from = std::max(from, rest_.size());
        if (rest_.size() >= most_line_bytes || !fill()) return rest_;
        if (const std::size_t at = rest_.find(separator, from); at != std::string_view::npos)
            return rest_.substr(0, at);
    }
}

void Bytes::convert_rest(Read (*convert)(const std::shared_ptr<Bytes>& rest)) {
    const auto source = std::make_shared<Bytes>(name_, std::move(read_));
    source->buffer_ = std::exchange(rest_, {});
    source->rest_ = source->buffer_;
    source->problem_ = problem_;
    source->text_ = text_;
    source->ended_ = std::exchange(ended_, false);
    read_ = convert(source);
}

void Bytes::read_as_text() {
    const std::string_view head = peek(3);
    if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) {
        convert_rest(from_utf16);
    } else if (!head.empty()) {
        end_lines_with_newline(buffer_.data() + (head.data() - buffer_.data()), head.size());
        if (head.starts_with("\xef\xbb\xbf")) skip(3);
    }
    text_ = true;
}

}  // namespace gctap
