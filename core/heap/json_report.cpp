#include "heap/report.h"

namespace gctap::heap {
namespace {

std::vector<Json> json_of(const Path& path) {
    std::vector<Json> steps;
    for (const Step& step : path.steps) {
        steps.push_back(Json().add("class", step.object_class).add("field", step.field).add("title", step.title));
        if (step.repeats > 1) steps.back().add("repeats", step.repeats);
    }
    return steps;
}

}  // namespace

Json json_of(const HolderFigures& holder, std::size_t rank) {
    Json record = Json().add("type", "holder").add("rank", rank).add("name", holder.path.name);
    record.add("class", holder.object_class).add("instances", holder.instances);
    record.add("retained_bytes", holder.retained_bytes).add("objects", holder.retained_objects);
    record.add("grown_bytes", holder.grown_bytes);
    if (holder.elements > 0) record.add("element_class", holder.element_class).add("elements", holder.elements);
    record.add("root", holder.path.root).add("path", json_of(holder.path));
    if (const auto& other = holder.other_path) record.add("other_root", other->root).add("other_path", json_of(*other));
    return record;
}

Json json_of(const ClassFigures& figures) {
    Json record = Json().add("type", "class").add("class", figures.name).add("objects", figures.objects);
    record.add("bytes", figures.bytes).add("retained_bytes", figures.retained_bytes);
    return record.add("grown_bytes", figures.grown_bytes);
}

Json json_of(const LoaderFigures& loaders) {
    Json record = Json().add("type", "loader").add("class", loaders.object_class).add("instances", loaders.instances);
    record.add("retained_bytes", loaders.retained_bytes).add("reason", loaders.reason);
    return record.add("root", loaders.path.root).add("path", json_of(loaders.path));
}

std::string json_report(const Analysis& analysis, const std::string& file) {
    const Census& census = analysis.census;
    Json heap = Json().add("type", "heap").add("runtime", analysis.runtime).add("file", file);
    heap.add("objects", census.objects).add("bytes", census.bytes).add("reachable_bytes", census.reachable_bytes);
    constexpr std::array keys{"soft_bytes", "weak_bytes", "finalizer_bytes"};
    for (std::size_t level = 0; level < keys.size(); ++level) heap.add(keys[level], census.weakly_kept_bytes[level]);
    if (census.ephemeron_bytes > 0) heap.add("weak_map_bytes", census.ephemeron_bytes);
    heap.add("unreachable_bytes", census.unreachable_bytes).add("grown_bytes", analysis.grown_bytes);
    std::string text = heap.add("cut_off", analysis.cut_off).add_texts("notes", analysis.notes).str() + '\n';
    for (std::size_t at = 0; at < analysis.holders.size(); ++at) {
        text += json_of(analysis.holders[at], at + 1).str() + '\n';
    }
    for (const LoaderFigures& loaders : analysis.loaders) text += json_of(loaders).str() + '\n';
    for (const ClassFigures& figures : census.classes) text += json_of(figures).str() + '\n';
    return text;
}

}  // namespace gctap::heap
