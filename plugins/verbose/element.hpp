// An XML element, written as it is built. Unknown values (empty optionals, empty text) are left out.
#pragma once

#include <gctap/text.hpp>
#include <vector>

namespace verbose {

using namespace gctap;

class Element {
public:
    explicit Element(std::string name) : name_(std::move(name)) {}

    Element& set(std::string_view key, std::string_view text) {
        if (text.empty()) return *this;
        attributes_.append(" ").append(key).append("=\"");
        // GCViewer takes a file with a "[" for another format.
        for (const char c : xml_text(text)) attributes_ += c == '[' ? "&#91;" : std::string(1, c);
        attributes_ += '"';
        return *this;
    }
    Element& set(std::string_view key, std::int64_t number) { return set(key, std::to_string(number)); }
    Element& set(std::string_view key, Ns duration) { return set(key, ms(duration)); }
    template <class T>
    Element& set(std::string_view key, const std::optional<T>& value) {
        return value ? set(key, *value) : *this;
    }

    /// A child of which nothing is known is left out.
    Element& add(const Element& child) {
        if (child.attributes_.empty() && child.children_.empty()) return *this;
        for (const std::string& line : child.lines()) children_.push_back("  " + line);
        return *this;
    }

    std::string str() const {
        std::string text;
        for (const std::string& line : lines()) text.append(line) += '\n';
        return text;
    }

private:
    std::vector<std::string> lines() const {
        if (children_.empty()) return {"<" + name_ + attributes_ + " />"};
        // IBM's classic form has a space before the bracket of this one element.
        std::vector<std::string> all{"<" + name_ + attributes_ + (name_ == "tenured" ? " >" : ">")};
        all.insert(all.end(), children_.begin(), children_.end());
        all.push_back("</" + name_ + ">");
        return all;
    }

    std::string name_;
    std::string attributes_;
    std::vector<std::string> children_;
};

}  // namespace verbose
