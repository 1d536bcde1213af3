#include <fmt/core.h>

#include <gctap/plugin.hpp>
#include <gctap/reports.hpp>

namespace cardcleaning {

using namespace gctap;

struct Work {
    std::optional<Ns> time;
    std::optional<std::int64_t> cards;
};

/// The sum of one figure, if there are workers and each has it.
template <class T>
std::optional<T> sum_of(const List<CardWorker>& workers, std::optional<T> (CardWorker::*figure)() const) {
    T sum{};
    for (const CardWorker& worker : workers) {
        const std::optional<T> value = (worker.*figure)();
        if (!value) return std::nullopt;
        sum += *value;
    }
    return workers.empty() ? std::nullopt : std::optional(sum);
}

Work total_of(const CardCleaning& cleaning) {
    const auto time = sum_of<Ns>(cleaning.workers(), &CardWorker::duration);
    const auto cards = sum_of<std::int64_t>(cleaning.workers(), &CardWorker::cards);
    return {time ? time : cleaning.duration(), cards ? cards : cleaning.cards()};
}

/// The most cards that one worker cleaned, over the mean. Cards, as logs round short times to nothing.
std::optional<double> imbalance_of(const List<CardWorker>& workers) {
    const std::int64_t sum = sum_of<std::int64_t>(workers, &CardWorker::cards).value_or(0);
    if (workers.size() < 2 || sum <= 0) return std::nullopt;
    std::int64_t most = 0;
    for (const CardWorker& worker : workers) most = std::max(most, worker.cards().value_or(0));
    return static_cast<double>(most) * static_cast<double>(workers.size()) / static_cast<double>(sum);
}

std::string attributes(const Work& work, const char* time = "cardcleaningtime", const char* cards = "cardscleaned") {
    return (work.time ? fmt::format(" {}=\"{}\"", time, ms(*work.time)) : "") +
           (work.cards ? fmt::format(" {}=\"{}\"", cards, *work.cards) : "");
}

std::string refiners(const char* who, const Work& work) {
    const std::string known = attributes(work, "refinementtime", "cardsrefined");
    return known.empty() ? "" : fmt::format("\t<{}{} />\n", who, known);
}

std::string timestamp(const Event auto& event) {
    const auto time = local_time(event.process(), event.time(), "%b %d %H:%M:%S %Y");
    return time ? " timestamp=\"" + *time + '"' : "";
}

class Cards {
public:
    static constexpr Option refinement{"refinement", true, "Also report the cards that are cleaned between pauses"};

    explicit Cards(Host& host) : out_(host.output()) {
        if (!host.get(refinement)) host.ignore<CardRefinement>();
    }

    void on(const Unavailable& event) { report_unavailable(out_, name, event); }

    void on(const CardCleaning& cleaning) {
        if (out_.json()) {
            out_.write(record(cleaning));
        } else {
            out_.write(text(cleaning));
        }
    }

    void on(const CardRefinement& event) {
        if (out_.json()) {
            Json json = out_.record("refinement", event).add("cycle", event.cycle()).add("cards", event.cards());
            json.add("time_ms", event.duration()).add("mutator_cards", event.mutator_cards());
            out_.write(
                json.add("mutator_time_ms", event.mutator_duration()).add("dirtied_cards", event.dirtied_cards()));
            return;
        }
        std::string text = heading(name, event, event.at()) + "; refinement since the cycle before\n";
        text += "<refinement" + timestamp(event);
        if (const auto dirtied = event.dirtied_cards()) text += fmt::format(" cardsdirtied=\"{}\"", *dirtied);
        text += ">\n";
        text += refiners("gcthreads", {event.duration(), event.cards()});
        text += refiners("mutators", {event.mutator_duration(), event.mutator_cards()});
        out_.write(text + "</refinement>\n");
    }

private:
    static constexpr auto name = "cardcleaning";

    Json record(const CardCleaning& cleaning) const {
        std::vector<Json> workers;
        for (const CardWorker& worker : cleaning.workers()) {
            workers.push_back(
                Json().add("id", worker.id()).add("cards", worker.cards()).add("time_ms", worker.duration()));
        }
        const Work total = total_of(cleaning);
        Json json = out_.record("cards", cleaning).add("cycle", cleaning.cycle()).add("kind", cleaning.kind());
        json.add("counted", cleaning.counted()).add("cards", total.cards).add("time_ms", total.time);
        return json.add("imbalance", imbalance_of(cleaning.workers())).add("workers", workers);
    }

    static std::string text(const CardCleaning& cleaning) {
        std::string text = heading(name, cleaning, Moment::end);
        if (const auto imbalance = imbalance_of(cleaning.workers())) {
            text += fmt::format("; the busiest worker cleaned {:.2f} times the mean", *imbalance);
        }
        text += "\n<cardcleaning" + timestamp(cleaning) + ">\n";
        for (const CardWorker& worker : cleaning.workers()) {
            text +=
                fmt::format("\t<thread id=\"{}\"{} />\n", worker.id(), attributes({worker.duration(), worker.cards()}));
        }
        text += "\t<total" + attributes(total_of(cleaning));
        const std::string_view counted = cleaning.counted();
        if (!counted.empty() && (counted != "scanned cards" || cleaning.workers().empty())) {
            text += " counted=\"" + xml_text(counted) + '"';
        }
        return text + " />\n</cardcleaning>\n";
    }

    Output out_;
};

}  // namespace cardcleaning

GCTAP_PLUGIN(cardcleaning::Cards, "cardcleaning", PLUGIN_VERSION,
             "The cards that each GC worker cleaned, and in how long", cardcleaning::Cards::refinement)
