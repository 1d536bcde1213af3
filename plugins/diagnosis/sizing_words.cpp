#include "sizing_words.hpp"

#include "analysis/naming.hpp"

namespace diagnosis {
namespace {

std::string live_text(std::optional<std::int64_t> least, std::int64_t most, std::int64_t confirmations) {
    if (confirmations == 0) {
        return fmt::format("Up to {} survived a collection. No global cycle has shown how much of that is garbage.",
                           bytes_text(most));
    }
    const std::string cycles = counted(confirmations, "global cycle");
    if (!least) {
        return fmt::format(
            "Up to {} was alive, by {}. A cycle that runs beside the program leaves some garbage in that.",
            bytes_text(most), cycles);
    }
    return fmt::format("{} was alive at the most, by {}.",
                       *least < most / 10 * 9 ? fmt::format("From {} to {}", bytes_text(*least), bytes_text(most))
                                              : "About " + bytes_text(most),
                       cycles);
}

std::string limit_text(const Sizing& sizing) {
    if (!sizing.memory_limit_bytes) {
        return "There is no container limit to go with it, as this source does not show the memory outside the heap.";
    }
    return fmt::format("Container limit: {}, for the heap, the {} outside it, its code, and a tenth to spare.",
                       bytes_text(*sizing.memory_limit_bytes), bytes_text(sizing.outside_heap_bytes.value_or(0)));
}

std::vector<std::string> evidence_sentences(const Sizing& sizing) {
    std::vector<std::string> sentences;
    if (sizing.duration > Ns{}) sentences.push_back(fmt::format("It was seen for {}.", time_text(sizing.duration)));
    if (const auto most = sizing.most_live_bytes)
        sentences.push_back(live_text(sizing.least_live_bytes, *most, sizing.confirmations));
    if (sizing.allocation_per_s) {
        sentences.push_back(
            fmt::format("Up to its last collection it allocated {}/s{}.", size_text(*sizing.allocation_per_s),
                        sizing.promotion_per_s
                            ? fmt::format(", and {}/s entered the old generation", size_text(*sizing.promotion_per_s))
                            : ""));
    }
    for (const CollectionCost& cost : sizing.collections) {
        sentences.push_back(
            fmt::format("{} stopped it for {}{}.", counted(cost.count, fmt::format("{} collection", cost.kind)),
                        cost.mean_stopped < 1ms ? ms(cost.mean_stopped) + " ms" : time_text(cost.mean_stopped),
                        cost.count > 1 ? " each" : ""));
    }
    return sentences;
}

std::vector<std::string> verdict_sentences(const Sizing& sizing, double max_stopped) {
    const Size* size = sizing.recommended();
    if (size == nullptr) {
        std::vector<std::string> sentences{"No size is recommended. " + sizing.refusal};
        if (sizing.memory_limit_bytes) {
            sentences.push_back(
                fmt::format("Container limit: {}, for the most that it had resident, and a tenth to spare.",
                            bytes_text(*sizing.memory_limit_bytes)));
        }
        return sentences;
    }
    std::vector<std::string> sentences{"Recommended: " + settings_text(*size)};
    const std::string goal = percent_text(max_stopped);
    if (sizing.in_vain_up_to) {
        sentences.push_back(
            fmt::format("No heap of up to {} keeps it under {} stopped, and this one does nearly as well as that. The "
                        "doctor says where the time goes.",
                        bytes_text(*sizing.in_vain_up_to), goal));
    } else {
        sentences.push_back(
            "It is the smallest heap that holds the live data with a margin, and is stopped for at most " + goal + ".");
    }
    if (sizing.hopeful_bytes) {
        sentences.push_back(fmt::format(
            "If it has no bursts and {} old garbage, as little as {} would do; `gctap tune --smallest` "
            "finds out by trying.",
            sizing.confirmations > 0 ? "some" : "nearly all that survived is", bytes_text(*sizing.hopeful_bytes)));
    }
    sentences.push_back(limit_text(sizing));
    sentences.insert(sentences.end(), sizing.notes.begin(), sizing.notes.end());
    return sentences;
}

}  // namespace

SizingWords::SizingWords(const Sizing& sizing, double max_stopped) : verdict(verdict_sentences(sizing, max_stopped)) {
    for (const std::string& sentence : evidence_sentences(sizing)) append(evidence, sentence);
    const auto any = [&](const auto& has) {
        return std::ranges::any_of(sizing.sizes, [&](const Size& size) { return size.cost && has(*size.cost); });
    };
    if (!any([](const Prediction& cost) { return cost.stopped + cost.concurrent > 0; })) return;
    const bool has_cpu = any([](const Prediction& cost) { return cost.gcu.has_value(); });
    if (!has_cpu) verdict.emplace_back("GC's CPU time is left out, as this source does not give all of it.");
    curve.push_back({"heap", "stopped", has_cpu ? "GC's CPU" : "", ""});
    for (const Size& size : sizing.sizes) {
        if (const auto& cost = size.cost) {
            curve.push_back(
                {bytes_text(size.heap_bytes), percent_text(cost->stopped), cost->gcu ? percent_text(*cost->gcu) : "",
                 joined(size.is_today ? "today, as measured" : "", "; ", size.is_recommended ? "recommended" : "")});
        } else {
            curve.push_back({bytes_text(size.heap_bytes), "", "", "the live data may not fit"});
        }
    }
}

Json SizingWords::json() const {
    return Json().add("evidence", evidence).add("curve", rows_json(curve)).add_texts("verdict", verdict);
}

std::string settings_text(const Size& size) {
    std::string text = size.settings.environment_text();
    for (const std::string& flag : size.settings.flags) text = joined(text, " ", flag);
    return text;
}

Json size_json(Json record, const Size& size) {
    record.add("heap_bytes", size.heap_bytes);
    if (const auto& cost = size.cost) {
        record.add("stopped_percent", 100 * cost->stopped);
        if (cost->gcu) record.add("gcu_percent", 100 * *cost->gcu);
    }
    record = size.settings.settings_json(record).add("memory_limit_bytes", size.memory_limit_bytes);
    return record.add("today", size.is_today).add("recommended", size.is_recommended);
}

Json sizing_json(Json record, const Sizing& sizing, double max_stopped) {
    record.add("duration_ms", sizing.duration).add("max_stopped_percent", 100 * max_stopped);
    record.add("least_live_bytes", sizing.least_live_bytes).add("most_live_bytes", sizing.most_live_bytes);
    record.add("global_cycles", sizing.confirmations).add("allocation_bytes_per_s", sizing.allocation_per_s);
    record.add("promotion_bytes_per_s", sizing.promotion_per_s);
    std::vector<Json> collections;
    for (const CollectionCost& cost : sizing.collections)
        collections.push_back(Json().add("kind", cost.kind).add("count", cost.count).add("mean_ms", cost.mean_stopped));
    record.add("collections", collections).add("today_bytes", sizing.today_bytes);
    record.add("outside_heap_bytes", sizing.outside_heap_bytes).add("reason", sizing.refusal);
    if (const Size* size = sizing.recommended()) {
        record.add("heap_bytes", size->heap_bytes).add("least_heap_bytes", sizing.hopeful_bytes);
        record.add("meets_goal", !sizing.in_vain_up_to);
    }
    return record.add("memory_limit_bytes", sizing.memory_limit_bytes).add_texts("notes", sizing.notes);
}

}  // namespace diagnosis
