#include <algorithm>

#include "heap/report.h"

namespace gctap::heap {
namespace {

constexpr std::size_t most_classes = 500;
/// A dump chooses its names, and must not make the page large with them.
constexpr std::size_t longest_name = 160;

std::string_view cut(std::string_view name) { return name.substr(0, longest_name); }

Json json_of(const Branch& branch) {
    Json record =
        Json().add("up", branch.parent).add("class", cut(branch.object_class)).add("field", cut(branch.field));
    record.add("count", branch.instances).add("bytes", branch.retained_bytes).add("objects", branch.retained_objects);
    if (branch.shared) record.add("shared", true);
    if (branch.holder_rank > 0) record.add("rank", branch.holder_rank);
    return record;
}

}  // namespace

std::string html_report(const Analysis& analysis, const std::string& title) {
    std::vector<Json> holders;
    for (const HolderFigures& each : analysis.holders) {
        Json json = json_of(each, holders.size() + 1).add("sentence", sentence_on(each, analysis));
        holders.push_back(json.add("held_by", held_by(each.instances)).add("also_held_by", also_held_by));
    }
    std::vector<Json> loaders;
    for (const LoaderFigures& each : analysis.loaders)
        loaders.push_back(json_of(each).add("sentence", sentence_on(each)).add("held_by", held_by(each.instances)));
    std::vector<Json> classes;
    for (ClassFigures each :
         std::span(analysis.census.classes).first(std::min(analysis.census.classes.size(), most_classes))) {
        each.name.resize(cut(each.name).size());
        classes.push_back(json_of(each).add_texts("figures", figures_of(each)));
    }
    std::vector<Json> branches;
    for (const Branch& each : analysis.branches) branches.push_back(json_of(each));
    Json data = Json()
                    .add("title", title)
                    .add_texts("warnings", warnings_on(analysis))
                    .add_texts("remarks", remarks_on(analysis));
    if (holders.empty()) data.add("no_holder", sentence_on_no_holder(analysis));
    data.add("holders", holders).add("loaders", loaders).add("classes", classes).add("branches", branches);

    static constexpr char text[] =
#include "heap_page.inc"
        ;
    constexpr std::string_view mark = "GCTAP_DATA";
    std::string page(text, sizeof text - 1);
    return page.replace(page.find(mark), mark.size(), data.str());
}

}  // namespace gctap::heap
