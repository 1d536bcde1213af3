#include "output/page_index.h"

#include <fcntl.h>

#include <charconv>
#include <filesystem>
#include <gctap/text.hpp>

#include "system/error.h"
#include "system/fd.h"
#include "system/files.h"

namespace gctap {
namespace {

constexpr std::string_view tag = "<script";
constexpr std::string_view entry_start = R"(<script type="application/json" data-gctap-entry=")";

}  // namespace

void PageIndex::note(const std::string& path, std::string_view record) {
    if (!record.starts_with(entry_start) || !is_regular_file(path)) return;
    std::int64_t weight = 0;
    std::from_chars(record.data() + entry_start.size(), record.data() + record.size(), weight);
    entries_.emplace(weight, Entry{++count_, path, std::string(record)});
    if (entries_.size() > most_entries) entries_.erase(std::prev(entries_.end()));
    pages_.emplace_back(path, FileId::of(path));
    if (pages_.size() > most_pages) pages_.pop_front();
}

std::string PageIndex::text_for(const std::string& folder) const {
    std::map<std::int64_t, const Entry*> in_order;
    for (const auto& [weight, entry] : entries_) in_order[entry.order] = &entry;
    std::string text;
    for (const auto& [order, entry] : in_order) {
        text.append(tag).append(" data-file=\"");
        append_escaped(text, GCTAP_FOR_XML, std::filesystem::absolute(entry->path).lexically_relative(folder).string());
        text += fmt::format(R"(" data-files="{}"{})", count_, entry->record.substr(tag.size()));
    }
    return text;
}

void PageIndex::append_to_pages(Console& console) {
    if (count_ < 2) return;
    std::string folder;
    std::string text;
    for (const auto& [page, id] : std::exchange(pages_, {})) {
        // A page may have been moved, removed or replaced since it was written.
        if (FileId::of(page) != id) continue;
        if (folder_of(page) != folder) text = text_for(folder = folder_of(page));
        const Fd file(open(page.c_str(), O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
        const off_t size = file ? lseek(file.get(), 0, SEEK_END) : 0;
        if (file && write_all(file.get(), text) == text.size()) continue;
        console.say("cannot add the index of the run to {}: {}", page, std::strerror(errno));
        // The page cannot be drawn with half an entry.
        if (file && ftruncate(file.get(), size) != 0) console.say("{} ends in half of its index", page);
    }
}

}  // namespace gctap
