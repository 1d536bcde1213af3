#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace gctap {

/// One file's content, read once from front to back. A view that it gives lives until it next has to read.
class Bytes {
public:
    /// Stores up to `size` bytes, and returns how many; 0 at the end. Throws Error if the rest cannot be had.
    using Read = std::function<std::size_t(char* into, std::size_t size)>;

    /// A longer line comes in pieces.
    static constexpr std::size_t most_line_bytes = std::size_t{1} << 20;

    Bytes(std::string name, Read read) : name_(std::move(name)), read_(std::move(read)) {}

    /// `content` must outlive the result.
    static Read from_memory(std::string_view content);

    /// What comes next: at least `size` bytes, unless it ends first.
    std::string_view peek(std::size_t size) {
        while (rest_.size() < size && fill()) continue;
        return rest_;
    }
    void skip(std::size_t size) { rest_.remove_prefix(size); }

    /// What comes next, up to a `separator` at or after offset `from`, or up to the end or the limit.
    std::string_view peek_until(char separator, std::size_t from = 0) {
        const std::size_t at = rest_.find(separator, from);
        return at != std::string_view::npos ? rest_.substr(0, at) : fill_until(separator, from);
    }

    /// Takes the next line, and gives it without its end.
    std::optional<std::string_view> line() {
        const std::string_view text = peek_until('\n');
        if (rest_.empty()) return std::nullopt;
        unended_ = text.size() == rest_.size();
        skip(text.size() + (unended_ ? 0 : 1));
        return text;
    }
    /// Whether the last line had no end, and so may have been cut short.
    bool unended() const { return unended_; }

    /// From here on the content is UTF-8, and every kind of line end holds a '\n'.
    void read_as_text();

    /// From here on the content is what `convert` makes of the rest.
    void convert_rest(Read (*convert)(const std::shared_ptr<Bytes>& rest));

    const std::string& name() const { return name_; }
    /// Why the content ended early; empty if it did not.
    const std::string& problem() const { return problem_; }

    /// Called before each read, which may wait.
    std::function<void()> before_read;

private:
    bool fill();
    std::string_view fill_until(char separator, std::size_t from);

    std::string name_;
    Read read_;
    std::string buffer_;
    std::string_view rest_;
    std::string problem_;
    bool text_ = false;
    bool ended_ = false;
    bool unended_ = false;
};

}  // namespace gctap
