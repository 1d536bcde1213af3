#pragma once

#include <gctap/events.hpp>
#include <vector>

#include "replay/bytes.h"

namespace gctap::openj9 {

struct Element {
    std::string name;
    std::vector<std::pair<std::string, std::string>> attributes;
    std::vector<Element> children;

    /// Empty if the attribute is not there.
    const std::string& text(std::string_view key) const;
    std::optional<std::int64_t> count(std::string_view key) const;
    std::optional<Ns> milliseconds(std::string_view key) const;

    /// The first child of that name, or an empty element.
    const Element& child(std::string_view wanted) const;
};

/// Whether the line holds a tag that only a verbose GC log has.
bool has_stanza(std::string_view line);

/// Gives each element just under <verbosegc> as it closes, and <verbosegc> itself as it opens. A log is seldom one
/// well-formed document: it may lack its start or end, restart anywhere, and have the program's output mixed in.
/// `on_fault` gets each tag that is malformed, and the name of each stanza that never closes.
void read_stanzas(Bytes& bytes, const std::function<void(Element&)>& on_stanza,
                  const std::function<void(std::string_view)>& on_fault);

}  // namespace gctap::openj9
