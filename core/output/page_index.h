#pragma once

#include <deque>
#include <map>

#include "output/console.h"
#include "output/file_id.h"

namespace gctap {

/// The index of the HTML pages that one plugin writes in a run. A page is written when its process ends, and cannot
/// know those that end later. So it ends with its own entry, and all entries are copied to every page in the end.
///
/// An entry is one record: <script type="application/json" data-gctap-entry="WEIGHT">...</script>
/// Each copy also has data-file, the path of its page as seen from this one, and data-files, the number of pages.
class PageIndex {
public:
    /// Keeps a record that was written to `path`, if it is an entry and that is a file.
    void note(const std::string& path, std::string_view record);

    /// Appends the heaviest entries to each page, in the order in which they came, if there are several.
    void append_to_pages(Console& console);

private:
    static constexpr std::size_t most_entries = 200;
    static constexpr std::size_t most_pages = 10'000;

    struct Entry {
        std::int64_t order;
        std::string path;
        std::string record;
    };

    std::string text_for(const std::string& folder) const;

    std::multimap<std::int64_t, Entry, std::greater<>> entries_;       ///< by weight
    std::deque<std::pair<std::string, std::optional<FileId>>> pages_;  ///< the latest
    std::int64_t count_ = 0;
};

}  // namespace gctap
