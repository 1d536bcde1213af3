#pragma once

#include <functional>
#include <gctap/events.hpp>
#include <string>
#include <vector>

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

/// Gives each element just under <verbosegc> as it closes, and <verbosegc> itself as it opens.
///
/// A log is seldom one well-formed document, which is why no XML library reads it: it may lack its start or end,
/// restart anywhere, have the program's output mixed in, and hold thread names that are cut through a character.
class Stanzas {
public:
    /// `on_fault` gets each tag that is malformed, and the name of each stanza that never closes.
    Stanzas(std::function<void(Element&)> on_stanza, std::function<void(std::string_view)> on_fault)
        : on_stanza_(std::move(on_stanza)), on_fault_(std::move(on_fault)) {}

    /// The text must end between two tags.
    void read(std::string_view text);
    /// Nothing more comes of the stanza that is open.
    void abandon();

private:
    void take(std::string_view text);
    void close();

    std::function<void(Element&)> on_stanza_;
    std::function<void(std::string_view)> on_fault_;
    std::vector<Element> open_;
    std::size_t stanza_bytes_ = 0;
};

}  // namespace gctap::openj9
