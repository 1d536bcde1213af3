// One line of ObjectSpace.dump_all, which is an object, a shape or a list of roots.
#pragma once

#include <charconv>

#include "heap/address_index.h"
#include "heap/json_stream.h"

namespace gctap::ruby {

/// 0 if the text does not begin with one.
inline std::uint64_t address_in(std::string_view text) {
    std::uint64_t address = 0;
    if (text.starts_with("0x")) std::from_chars(text.begin() + 2, text.end(), address, 16);
    return address;
}

/// A handler for RapidJSON. It keeps nothing of an object's value.
class DumpLine : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, DumpLine> {
public:
    explicit DumpLine(const heap::AddressIndex& index) : index_(index) {}

    bool StartObject() {
        if (depth_++ > 0) return true;
        node = its_class = superclass = heap::no_node;
        bytes = shape = parent_shape = variables = 0;
        is_singleton = false;
        for (std::string* text : {&type, &name, &detail}) text->clear();
        references.clear();
        return true;
    }
    bool EndObject(rapidjson::SizeType /*count*/) { return depth_-- > 0; }
    bool Default() const { return depth_ > 0; }

    bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
        key_.assign(text, depth_ == 1 ? size : 0);
        return true;
    }

    bool String(const char* letters, rapidjson::SizeType size, bool /*copy*/) {
        const std::string_view key = key_;
        const std::string_view text(letters, size);
        const auto find = [&] { return index_.find(address_in(text)); };
        if (key == "references") {
            if (const heap::Node target = find(); target != heap::no_node) references.push_back(target);
        } else if (key == "address" || key == "class" || key == "superclass") {
            (key == "address" ? node : key == "class" ? its_class : superclass) = find();
        } else if (key == "type") {
            type = text.substr(0, longest_name);
        } else if (key == "name" || key == "root" || key == "edge_name") {
            name = text.substr(0, longest_name);
        } else if (key == "imemo_type" || key == "struct") {
            detail = text.substr(0, longest_name);
        }
        return depth_ > 0;
    }

    bool Uint(unsigned number) { return Uint64(number); }
    bool Uint64(std::uint64_t number) {
        const std::string_view key = key_;
        if (key == "memsize") bytes = number;
        if (key == "shape_id" || key == "id") shape = number;
        if (key == "parent_id") parent_shape = number;
        if (key == "ivars") variables = number;
        return depth_ > 0 && bytes <= heap::most_heap_bytes;
    }
    bool Bool(bool value) {
        if (key_ == "singleton") is_singleton = value;
        return depth_ > 0;
    }

    heap::Node node = heap::no_node;
    heap::Node its_class = heap::no_node;
    heap::Node superclass = heap::no_node;
    std::string type;
    std::string name;    ///< of a class, a list of roots, or the variable that a shape adds
    std::string detail;  ///< which kind of internal object it is
    std::uint64_t bytes = 0;
    std::uint64_t shape = 0;
    std::uint64_t parent_shape = 0;
    std::uint64_t variables = 0;
    bool is_singleton = false;
    std::vector<heap::Node> references;

private:
    static constexpr std::size_t longest_name = 200;

    const heap::AddressIndex& index_;
    std::string key_;
    int depth_ = 0;
};

}  // namespace gctap::ruby
