// Holds back the reports of short-lived processes, so that a build that starts hundreds fills no terminal.
#pragma once

#include <set>

#include "forms.hpp"

namespace summary {

class ShortRuns {
public:
    void add(const ProcessEnd& end, const Zones& zones, const Account& account) {
        const ProcessStart& process = end.process();
        if (screenfuls_.size() < most_screenfuls) screenfuls_.push_back(screenful(end, zones, account));
        std::string program = program_text(process);
        if (rows_.size() >= most_rows && !rows_.contains(program)) program = "(others)";
        rows_[program].add(process, account);
        all_.add(process, account);
        for (const auto& [hook, why] : account.gaps()) {
            if (gaps_.size() < most_gaps) gaps_.insert(why);
        }
        events_lost_ += account.whole().events_lost;
        lines_unparsed_ += account.whole().lines_unparsed;
    }

    void write(const Output& out) const {
        if (all_.processes > most_screenfuls) {
            out.write(table());
        } else {
            for (const std::string& text : screenfuls_) out.write(text);
        }
    }

private:
    static constexpr std::size_t most_screenfuls = 3;
    static constexpr std::size_t most_rows = 12;
    static constexpr std::size_t most_gaps = 6;
    static constexpr auto columns = "  {:>9} {:>7} {:>11} {:>9} {:>9} {:>8} {:>11}  {}\n";

    struct Row {
        std::size_t processes = 0;
        Histogram pauses;
        Ns stopped{};
        std::optional<std::int64_t> worst_pid;
        bool knows_pauses = true;
        bool knows_stopped = true;

        void add(const ProcessStart& process, const Account& account) {
            ++processes;
            if (account.whole().pauses.max() > pauses.max()) worst_pid = process.pid();
            pauses.merge(account.whole().pauses);
            stopped += account.whole().stopped;
            knows_pauses = knows_pauses && account.knows_pauses();
            knows_stopped = knows_stopped && account.knows_stopped();
        }

        std::string text(std::string_view name) const {
            if (!knows_pauses) return fmt::format(columns, processes, "-", "-", "-", "-", "-", "-", name);
            return fmt::format(columns, processes, pauses.count(), ms(pauses.total()),
                               ms_or_dash(pauses.percentile(99)), ms_or_dash(pauses.max()),
                               worst_pid ? std::to_string(*worst_pid) : "-", knows_stopped ? ms(stopped) : "-", name);
        }
    };

    std::string table() const {
        std::string text = fmt::format("summary: {} short-lived processes\n", all_.processes);
        text += fmt::format(columns, "processes", "pauses", "total ms", "p99 ms", "max ms", "in pid", "stopped ms",
                            "program");
        for (const auto& [program, row] : rows_) text += row.text(program);
        if (rows_.size() > 1) text += all_.text("all");
        const std::string missed = missed_text(events_lost_, lines_unparsed_);
        if (!missed.empty()) text += "  Missed: " + missed + '\n';
        for (const std::string& why : gaps_) text += "  Not known: " + why + '\n';
        return text;
    }

    std::vector<std::string> screenfuls_;
    std::map<std::string, Row> rows_;
    Row all_;
    std::set<std::string> gaps_;
    std::int64_t events_lost_ = 0;
    std::int64_t lines_unparsed_ = 0;
};

}  // namespace summary
