#include "runtimes/hotspot/dump/class_loaders.h"

#include <algorithm>
#include <set>

namespace gctap::hotspot::hprof {
namespace {

constexpr std::string_view lasting_loaders[] = {"jdk.internal.loader.ClassLoaders$AppClassLoader",
                                                "jdk.internal.loader.ClassLoaders$PlatformClassLoader",
                                                "sun.misc.Launcher$AppClassLoader", "sun.misc.Launcher$ExtClassLoader"};

/// Loaders that show whether they are in use, by a field that is null once they are not.
constexpr struct {
    std::string_view loader;
    std::string_view field;
    const char* reason;
} signs_of_use[] = {
    {"org.apache.catalina.loader.WebappClassLoaderBase", "resources", "whose web application has been stopped"},
};

/// Two copies of a library are common, and tell nothing.
constexpr std::size_t least_copies = 3;

bool has_reference(const heap::Graph& graph, heap::Node node, std::string_view field) {
    const heap::Shape& shape = graph.shape_of(node);
    const auto labels = std::span(graph.shape_labels).subspan(shape.first_label, shape.labelled);
    return std::ranges::any_of(labels, [&](heap::LabelId label) { return graph.labels[label].text == field; });
}

}  // namespace

std::vector<Id> collectable_loaders(const Survey& survey, Lookup& lookup) {
    std::set<Id> all;
    for (const ClassRecord& each : survey.classes) all.insert(each.loader);
    std::vector<Id> loaders;
    for (const auto& [id, its] : lookup.classes_of({all.begin(), all.end()})) {
        if (std::ranges::count(lasting_loaders, its->name) == 0) loaders.push_back(id);
    }
    return loaders;
}

void find_leftover_loaders(const Survey& survey, const JavaClasses& classes, heap::Graph& graph) {
    // Loaders are copies if they are of one class, and the first name that each defines is the same.
    std::map<heap::Node, std::string_view> first_names;
    for (const JavaClass& each : classes.all()) {
        if (!each.can_be_unloaded || each.is_array) continue;
        std::string_view& first =
            first_names.try_emplace(survey.index.find(each.record->loader), each.name).first->second;
        first = std::min<std::string_view>(first, each.name);
    }
    std::map<std::pair<heap::TypeId, std::string_view>, std::vector<heap::Node>> copies;
    for (const auto& [loader, name] : first_names) {
        const JavaClass& its = classes.all()[graph.shape_of(loader).type];
        const auto* sign =
            std::ranges::find_if(signs_of_use, [&](const auto& each) { return its.extends(each.loader); });
        if (sign == std::end(signs_of_use)) {
            copies[{its.type, name}].push_back(loader);
        } else if (!has_reference(graph, loader, sign->field)) {
            graph.leftover_loaders[loader] = {sign->reason};
        }
    }
    for (const auto& [kind, loaders] : copies) {
        if (loaders.size() < least_copies) continue;
        const std::string reason =
            fmt::format("of which {} have each loaded their own {}", loaders.size(), kind.second);
        for (const heap::Node loader : loaders) graph.leftover_loaders[loader] = {reason};
    }
}

}  // namespace gctap::hotspot::hprof
