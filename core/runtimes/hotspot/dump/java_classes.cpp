#include "runtimes/hotspot/dump/java_classes.h"

#include <algorithm>

#include "system/scan.h"

namespace gctap::hotspot::hprof {
namespace {

constexpr int deepest_hierarchy = 1000;
constexpr std::string_view reference_class = "java.lang.ref.Reference";

bool has_any(std::string_view name, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return contains(name, part); });
}

bool names_collection(std::string_view name) {
    return has_any(name, {"Map", "List", "Set", "Queue", "Deque", "Vector", "Hashtable", "Collection", "Properties"});
}

/// Such as HashMap$Node, in the JDK or in any library that follows its habit.
bool is_entry(std::string_view name) {
    const std::size_t dollar = name.find('$');
    if (dollar == std::string_view::npos || contains(name, "$Simple")) return false;
    const std::string_view outer = name.substr(0, dollar);
    const bool is_node = name.ends_with("Node") || name.ends_with("Entry") || name.ends_with("$TreeBin") ||
                         name.ends_with("$Segment") || name.ends_with("Map$Index");
    return is_node && (names_collection(outer.substr(outer.rfind('.') + 1)) || outer.ends_with("Cache"));
}

bool is_collection(const JavaClass* each) {
    // A subclass with references of its own is more than a collection.
    while (!each->name.starts_with("java.") && each->super != nullptr &&
           each->references.size() == each->super->references.size()) {
        each = each->super;
    }
    const std::string_view name = each->name;
    if (name.starts_with("java.util.")) return names_collection(name) || contains(name, ".AtomicReference");
    return name == "java.lang.String" || name.starts_with("java.lang.StringB") || name.starts_with("java.nio.Heap") ||
           name == "java.io.ByteArrayOutputStream";
}

std::uint32_t traits_of(const JavaClass& each) {
    const std::string_view element = std::string_view(each.name).substr(0, each.name.find('['));
    if (element.starts_with("java.lang.ThreadLocal$ThreadLocalMap")) return heap::scope | heap::inner;
    if (each.is_array) return is_entry(element) ? heap::inner : heap::collection;
    if (is_entry(each.name)) return heap::inner | heap::entry;
    if (each.name == "java.lang.Class" || each.extends("java.lang.Thread") || each.extends("java.lang.ClassLoader")) {
        return heap::scope;
    }
    return is_collection(&each) ? std::uint32_t{heap::collection} : 0;
}

heap::Weakness weakness_of(const JavaClass& reference) {
    if (reference.extends("java.lang.ref.SoftReference")) return heap::Weakness::soft;
    return reference.extends("java.lang.ref.FinalReference") ? heap::Weakness::finalizer : heap::Weakness::weak;
}

}  // namespace

std::string source_name(std::string_view name) {
    std::string brackets;
    while (eat(name, "[")) brackets += "[]";
    std::string element(name);
    if (!brackets.empty() && name.starts_with('L') && name.ends_with(';')) element = name.substr(1, name.size() - 2);
    for (const BasicType& type : basic_types) {
        if (!brackets.empty() && type.bytes != 0 && name == std::string_view(&type.letter, 1)) element = type.name;
    }
    std::ranges::replace(element, '/', '.');
    // A hidden class ends with its address, which the JVM's tools show after a slash.
    if (const std::size_t at = element.rfind("+0x"); at != std::string::npos) element[at] = '/';
    return element + brackets;
}

JavaClasses::JavaClasses(const Survey& survey, const heap::Reading& reading, heap::Graph& graph) : survey_(survey) {
    for (const ClassRecord& record : survey.classes) {
        numbers_.number(record.id);
        const auto name = survey.class_names.find(record.id);
        const std::string_view text = name != survey.class_names.end() ? survey.text(name->second) : "";
        classes_.push_back({&record, nullptr, text.empty() ? "(a class with no name)" : source_name(text)});
        classes_.back().node = survey.index.find(record.id);
    }
    const auto place_of = [this](const std::string& name) {
        const std::size_t place = std::ranges::find(classes_, name, &JavaClass::name) - classes_.begin();
        if (place == classes_.size()) classes_.push_back({.name = name});
        return place;
    };
    mirror_ = place_of("java.lang.Class");
    for (std::size_t type = 0; type < basic_types.size(); ++type) {
        arrays_[type] =
            place_of(std::string(basic_types[type].bytes != 0 ? basic_types[type].name : "java.lang.Object") + "[]");
        if (basic_types[type].bytes != 0) classes_[arrays_[type]].element_type = static_cast<std::uint8_t>(type);
    }
    for (JavaClass& each : classes_) each.super = each.record != nullptr ? with_id(each.record->super) : nullptr;
    std::uint64_t fields = 0;
    for (const JavaClass& each : classes_) {
        int depth = 0;
        for (const JavaClass* above = &each; above != nullptr && above->record != nullptr; above = above->super) {
            if (++depth > deepest_hierarchy) {
                throw Error("{} is damaged: the class {} is its own ancestor", reading.file.name(), each.name);
            }
            fields += above->record->fields.size();
        }
    }
    reading.require_room(survey.objects, survey.objects, fields * sizeof(JavaClass::Reference));
    for (JavaClass& each : classes_) lay_out(each, graph);
    for (JavaClass& each : classes_) {
        each.type = graph.add_type({each.name, traits_of(each), each.name.substr(each.name.rfind('.') + 1)});
    }
}

void JavaClasses::allow_unloading(std::span<const Id> loaders, heap::Graph& graph) {
    for (JavaClass& each : classes_) {
        each.can_be_unloaded = each.record != nullptr && std::ranges::binary_search(loaders, each.record->loader);
        if (!each.can_be_unloaded) continue;
        const bool is_listed = !each.is_array && !has_any(each.name, {"/", "$$Lambda"});
        each.kept = is_listed ? survey_.index.find(each.record->loader) : each.node;
        each.kept_label = graph.label(heap::Label::internal, is_listed ? "(its class's loader)" : "(its class)");
    }
}

// A record has the fields of the instance's own class first, and then those of each superclass.
void JavaClasses::lay_out(JavaClass& each, heap::Graph& graph) const {
    each.is_array = each.name.ends_with("[]");
    for (const JavaClass* above = &each; above != nullptr && above->record != nullptr; above = above->super) {
        for (const FieldRecord& field : above->record->fields) {
            const std::uint32_t offset = std::exchange(each.record_bytes, each.record_bytes + bytes_of(field.type));
            if (field.type != reference_type) continue;
            const std::string_view name = survey_.text(field.name);
            if (above->name == reference_class && name == "referent") {
                each.referent_offset = offset;
                each.weakness = weakness_of(each);
            } else if (above->name != reference_class || name != "discovered") {
                each.references.push_back({offset, graph.label(heap::Label::field, name)});
            }
        }
    }
    constexpr std::uint8_t int_type = 10;
    each.stack_words_offset = offset_of(each, "jdk.internal.vm.StackChunk", "size", int_type);
}

std::optional<std::uint32_t> JavaClasses::offset_of(const JavaClass& its_class, std::string_view declarer,
                                                    std::string_view field, std::uint8_t type) const {
    std::uint32_t offset = 0;
    for (const JavaClass* above = &its_class; above != nullptr && above->record != nullptr; above = above->super) {
        for (const FieldRecord& each : above->record->fields) {
            if (each.type == type && above->name == declarer && survey_.text(each.name) == field) return offset;
            offset += bytes_of(each.type);
        }
    }
    return std::nullopt;
}

}  // namespace gctap::hotspot::hprof
