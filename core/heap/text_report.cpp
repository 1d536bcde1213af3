#include <algorithm>

#include "heap/report.h"

namespace gctap::heap {
namespace {

constexpr std::size_t most_other_holders = 5;
constexpr std::size_t most_classes = 6;
constexpr std::size_t most_loaders = 2;

std::string count_text(std::uint64_t count) {
    std::string digits = std::to_string(count);
    for (std::size_t at = digits.size(); at > 3;) digits.insert(at -= 3, ",");
    return digits;
}

std::string bytes_text(std::uint64_t bytes) { return size_text(static_cast<double>(bytes)); }

std::string growth_text(std::int64_t bytes) { return (bytes > 0 ? "+" : "") + size_text(static_cast<double>(bytes)); }

std::string share_text(std::uint64_t bytes, const Analysis& analysis) {
    const double percent = 100 * static_cast<double>(bytes) /
                           static_cast<double>(std::max<std::uint64_t>(analysis.census.reachable_bytes, 1));
    return fixed(percent, percent < 1 || (percent > 99 && percent < 99.95) ? 1 : 0) + "%";
}

std::string some(std::uint64_t count, const std::string& name) {
    if (count != 1) return fmt::format("{} {} objects", count_text(count), name);
    const bool vowel = name.find_first_of("AEIOaeio") == name.find_first_not_of('(');
    return (vowel ? "an " : "a ") + name;
}

/// "Shop.sessions, a HashMap of 41,203 Session objects"
std::string phrase_for(const HolderFigures& holder) {
    std::string phrase = holder.path.name.empty() ? "" : holder.path.name + ", ";
    const std::string& title = holder.path.steps.empty() ? holder.object_class : holder.path.steps.back().caption();
    phrase +=
        holder.instances == 1 && title != holder.object_class ? title : some(holder.instances, holder.short_class);
    if (holder.elements == 0) return phrase;
    const bool is_chain = holder.is_chain && holder.element_class == holder.object_class;
    return phrase +
           (holder.instances > 1 ? " with "
            : is_chain           ? " that begins a chain of "
                                 : " of ") +
           some(holder.elements, holder.short_element_class);
}

std::string path_text(const Path& path, std::string_view opening) {
    constexpr std::size_t widest = 64;
    std::string text = fmt::format("  {} {}:\n", opening, printable(path.root.empty() ? "a root" : path.root));
    std::size_t width = 0;
    for (const Step& step : path.steps) {
        if (!step.field.empty()) width = std::max(width, std::min(step.caption().size(), widest));
    }
    for (const Step& step : path.steps) {
        const std::string repeats = step.repeats > 1 ? fmt::format(" ({} times)", count_text(step.repeats)) : "";
        text += step.field.empty() ? fmt::format("    {}\n", printable(step.caption()))
                                   : fmt::format("    {:{}}  {}{}\n", printable(step.caption()), width,
                                                 printable(step.field), repeats);
    }
    return text;
}

std::string answer(const Analysis& analysis) {
    if (analysis.holders.empty()) return sentence_on_no_holder(analysis) + "\n";
    const HolderFigures& first = analysis.holders.front();
    std::string text = printable(sentence_on(first, analysis)) + "\n" + path_text(first.path, held_by(first.instances));
    if (first.other_path) text += path_text(*first.other_path, also_held_by);
    return text;
}

std::string loaders_text(const Analysis& analysis) {
    std::string text;
    for (const LoaderFigures& each :
         std::span(analysis.loaders).first(std::min(analysis.loaders.size(), most_loaders))) {
        text += "\n" + printable(sentence_on(each)) + "\n";
        if (analysis.holders.empty() || analysis.holders.front().path.steps != each.path.steps) {
            text += path_text(each.path, held_by(each.instances));
        }
    }
    return text;
}

std::string other_holders(const Analysis& analysis) {
    if (analysis.holders.size() < 2) return "";
    const auto grown = [&](const std::string& cell) {
        return analysis.grown_bytes ? fmt::format("{:>10} ", cell) : "";
    };
    std::string text = fmt::format("\n{}{:>10} {:>6}  Other holders\n", grown("Grown"), "Retained", "Share");
    for (std::size_t at = 1; at < std::min(analysis.holders.size(), most_other_holders + 1); ++at) {
        const HolderFigures& holder = analysis.holders[at];
        text += fmt::format("{}{:>10} {:>6}  {}\n", grown(growth_text(holder.grown_bytes.value_or(0))),
                            bytes_text(holder.retained_bytes), share_text(holder.retained_bytes, analysis),
                            printable(phrase_for(holder)));
    }
    return text;
}

std::string classes_text(const Analysis& analysis) {
    const auto grown = [&](const std::string& cell) {
        return analysis.grown_bytes ? fmt::format("{:>10} ", cell) : "";
    };
    std::string text = fmt::format("\n{}{:>10} {:>10} {:>12}  Class\n", grown("Grown"), "Size", "Retained", "Objects");
    const auto& classes = analysis.census.classes;
    for (const ClassFigures& each : std::span(classes).first(std::min(classes.size(), most_classes))) {
        const std::vector<std::string> cells = figures_of(each);
        text += fmt::format("{}{:>10} {:>10} {:>12}  {}\n", grown(cells[0]), cells[1], cells[2], cells[3],
                            printable(each.name));
    }
    return text;
}

}  // namespace

std::string sentence_on(const HolderFigures& holder, const Analysis& analysis) {
    std::string phrase = phrase_for(holder);
    if (phrase.starts_with("a ") || phrase.starts_with("an ") || phrase.starts_with("the "))
        phrase[0] = static_cast<char>(phrase[0] - 'a' + 'A');
    const bool one = holder.instances == 1;
    const std::string grew =
        holder.grown_bytes ? fmt::format("grew by {}, and ", size_text(static_cast<double>(*holder.grown_bytes))) : "";
    return fmt::format("{}{} {}retain{} {}, {} of the heap.", phrase, holder.path.name.empty() ? "" : ",", grew,
                       one ? "s" : "", bytes_text(holder.retained_bytes), share_text(holder.retained_bytes, analysis));
}

std::vector<std::string> figures_of(const ClassFigures& each) {
    return {growth_text(each.grown_bytes.value_or(0)), bytes_text(each.bytes), bytes_text(each.retained_bytes),
            count_text(each.objects)};
}

std::string sentence_on_no_holder(const Analysis& analysis) {
    return analysis.grown_bytes ? "Nothing has grown since the baseline." : "Nothing holds much of this heap.";
}

std::string sentence_on(const LoaderFigures& loaders) {
    const bool one = loaders.instances == 1;
    return fmt::format("{} class loader{} cannot be unloaded, and retain{} {}: {}, {}.", count_text(loaders.instances),
                       one ? "" : "s", one ? "s" : "", bytes_text(loaders.retained_bytes), loaders.short_class,
                       loaders.reason);
}

std::vector<std::string> warnings_on(const Analysis& analysis) {
    const Census& census = analysis.census;
    std::vector<std::string> warnings;
    if (analysis.cut_off) warnings.emplace_back("The dump was cut off. This is what its first part shows.");
    const auto warn = [&](std::uint64_t bytes, std::string_view what) {
        if (bytes > census.bytes / 2)
            warnings.push_back(fmt::format("Most of the dump, {}, {}.", bytes_text(bytes), what));
    };
    warn(census.weakly_kept_bytes[0], "is kept only by soft references, and is freed when memory runs short");
    warn(census.weakly_kept_bytes[1], "is kept only by weak references, and is freed by the next full collection");
    warn(census.weakly_kept_bytes[2], "is garbage that waits for its finalizers to run");
    if (!analysis.cut_off)
        warn(census.unreachable_bytes, "is garbage, or is held in a way that the dump does not show");
    return warnings;
}

std::vector<std::string> remarks_on(const Analysis& analysis) {
    const Census& census = analysis.census;
    std::vector<std::string> remarks{fmt::format(
        "The dump has {} objects in {}, of which {} is strongly reachable{}.", count_text(census.objects),
        bytes_text(census.bytes), bytes_text(census.reachable_bytes),
        analysis.grown_bytes ? fmt::format(" ({} since the baseline)", growth_text(*analysis.grown_bytes)) : "")};
    constexpr std::array keepers{"only soft references keep", "only weak references keep", "only finalizers keep"};
    std::string rest;
    const auto add = [&](std::string_view who, std::uint64_t bytes) {
        if (bytes > 0) rest += fmt::format("{} {} {}", rest.empty() ? "Of the rest," : ";", who, bytes_text(bytes));
    };
    for (std::size_t level = 0; level < keepers.size(); ++level) add(keepers[level], census.weakly_kept_bytes[level]);
    add("nothing in the dump keeps", census.unreachable_bytes);
    if (!rest.empty()) remarks.push_back(rest + ".");
    if (census.ephemeron_bytes > 0) {
        remarks.push_back(fmt::format("Weak maps have {} under keys that are alive, which counts as the keys'.",
                                      bytes_text(census.ephemeron_bytes)));
    }
    remarks.insert(remarks.end(), analysis.notes.begin(), analysis.notes.end());
    return remarks;
}

std::string text_report(const Analysis& analysis) {
    std::string text;
    for (const std::string& warning : warnings_on(analysis)) text += warning + "\n\n";
    text += answer(analysis) + loaders_text(analysis) + other_holders(analysis) + classes_text(analysis) + "\n";
    for (const std::string& remark : remarks_on(analysis)) text += printable(remark) + "\n";
    return text;
}

}  // namespace gctap::heap
