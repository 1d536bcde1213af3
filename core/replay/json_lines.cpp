#include "replay/json_lines.h"

#include <map>
#include <nlohmann/json.hpp>

#include "system/error.h"
#include "system/scan.h"

namespace gctap {
namespace {

struct Entry {
    std::string log;
    std::string stream;
};

std::optional<Entry> entry_in(std::string_view line) {
    // Grep puts a file's name and a colon before each line.
    line.remove_prefix(line.substr(0, std::min(line.find(' '), line.find('{'))).rfind(':') + 1);
    if (!trimmed(line).starts_with('{')) return std::nullopt;
    const auto object = nlohmann::json::parse(line, nullptr, false);
    const auto log = object.find("log");
    const auto stream = object.find("stream");
    if (log == object.end() || !log->is_string()) return std::nullopt;
    return Entry{log->get<std::string>(), stream != object.end() && *stream == "stderr" ? "stderr" : "stdout"};
}

class Unwrapper {
public:
    explicit Unwrapper(std::shared_ptr<Bytes> source) : source_(std::move(source)) {}

    std::size_t operator()(char* into, std::size_t size) {
        // It waits for more input only when it has nothing to give, as the source may be a pipe.
        while (ready_.size() < size && (ready_.empty() || contains(source_->peek(0), "\n"))) {
            if (!take_line()) break;
        }
        if (ready_.empty() && !source_->problem().empty()) throw Error("{}", source_->problem());
        const std::size_t count = ready_.copy(into, size);
        ready_.erase(0, count);
        return count;
    }

private:
    // Docker cuts a long line into entries, and the other stream's entries can come between them.
    bool take_line() {
        const auto line = source_->line();
        if (!line) {
            for (const auto& [stream, text] : std::exchange(unended_, {})) ready_ += text.empty() ? "" : text + '\n';
            return false;
        }
        const auto entry = entry_in(*line);
        if (!entry) {
            ready_.append(*line) += '\n';
            return true;
        }
        std::string& text = unended_[entry->stream] += entry->log;
        if (text.ends_with('\n') || text.size() > Bytes::most_line_bytes) ready_ += std::exchange(text, {});
        return true;
    }

    std::shared_ptr<Bytes> source_;
    std::string ready_;
    std::map<std::string, std::string> unended_;  ///< by stream
};

}  // namespace

bool is_json_log_line(std::string_view line) { return entry_in(line).has_value(); }

Bytes::Read from_json_lines(const std::shared_ptr<Bytes>& source) { return Unwrapper(source); }

}  // namespace gctap
