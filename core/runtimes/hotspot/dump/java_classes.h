// A dump's classes, with what they inherit.
#pragma once

#include <optional>

#include "runtimes/hotspot/dump/survey.h"

namespace gctap::hotspot::hprof {

struct JavaClass {
    struct Reference {
        std::uint32_t offset;  ///< in an instance's record
        heap::LabelId label;
    };

    const ClassRecord* record = nullptr;  ///< null for a class that the dump only implies
    const JavaClass* super = nullptr;
    std::string name;
    heap::TypeId type = 0;
    heap::Node node = heap::no_node;
    bool can_be_unloaded = false;
    /// If so, what each instance keeps alive: the loader, which has a list of its classes, or else the class itself.
    heap::Node kept = heap::no_node;
    heap::LabelId kept_label = 0;

    bool is_array = false;
    std::uint8_t element_type = reference_type;
    std::uint32_t record_bytes = 0;
    std::vector<Reference> references;
    std::optional<std::uint32_t> referent_offset;
    heap::Weakness weakness = heap::Weakness::weak;
    /// Of the field that says how many words a virtual thread's stack adds to the instance.
    std::optional<std::uint32_t> stack_words_offset;

    bool extends(std::string_view ancestor) const {
        const JavaClass* each = this;
        while (each != nullptr && each->name != ancestor) each = each->super;
        return each != nullptr;
    }
};

class JavaClasses {
public:
    /// Gives the graph a type for each, whose number is that of the class. Throws Error if they cannot be right.
    JavaClasses(const Survey& survey, const heap::Reading& reading, heap::Graph& graph);
    JavaClasses(const JavaClasses&) = delete;

    /// Marks the classes of these loaders, which are sorted, as ones that can be unloaded.
    void allow_unloading(std::span<const Id> loaders, heap::Graph& graph);

    std::span<const JavaClass> all() const { return classes_; }
    /// Null if there is none.
    const JavaClass* with_id(Id id) const {
        const std::uint32_t number = numbers_.find(id);
        return number != heap::FlatMap::absent ? &classes_[number] : nullptr;
    }
    const JavaClass& array_of(std::uint8_t basic_type) const { return classes_[arrays_[basic_type]]; }
    /// java.lang.Class
    const JavaClass& mirror() const { return classes_[mirror_]; }

    /// Where a field that `declarer` declares is in the record of an instance of `its_class`.
    std::optional<std::uint32_t> offset_of(const JavaClass& its_class, std::string_view declarer,
                                           std::string_view field, std::uint8_t type) const;

private:
    void lay_out(JavaClass& each, heap::Graph& graph) const;
    unsigned bytes_of(std::uint8_t type) const {
        return type == reference_type ? survey_.id_bytes : basic_types[type].bytes;
    }

    const Survey& survey_;
    std::vector<JavaClass> classes_;
    heap::FlatMap numbers_;
    std::array<std::size_t, basic_types.size()> arrays_{};
    std::size_t mirror_ = 0;
};

/// As in source code: "java.lang.String[]" for "[Ljava/lang/String;".
std::string source_name(std::string_view name);

}  // namespace gctap::hotspot::hprof
