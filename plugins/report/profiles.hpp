// What was allocated, what is alive, and who holds it.
#pragma once

#include "flame.hpp"

namespace report {

class Profiles {
public:
    void add(const AllocationSample& sample) {
        allocated_.add(sample.object_class(), sample.stack(), sample.bytes(), sample.objects().value_or(0));
    }

    void add(const Survivors& survivors) {
        if (!ran_out_) live_.add(survivors);
    }

    void add(const NativeSites& blocks) { live_.add(blocks); }

    /// A program that dies of its leak lets go of it on the way out, so what was alive until then is kept.
    void add(const OutOfMemory& event) {
        if (event.fatal() && event.memory() == MemoryKind::heap && !live_[Profile::live].empty()) ran_out_ = true;
    }

    void add(const HeapHolders& event) {
        std::vector<Json> list;
        for (const Holder& holder : event.holders()) {
            Json& json = list.emplace_back().add("name", holder.name()).add("class", holder.object_class());
            json.add("retained_bytes", holder.retained_bytes()).add("element_class", holder.element_class());
            json.add("elements", holder.elements());
            if (list.size() == most_listed) break;
        }
        if (list.empty()) return;
        holders_ =
            Json().add("t_ms", event.time()).add("reachable_bytes", event.reachable_bytes()).add("largest", list);
    }

    void write(Json& json) const {
        json.add("holders", holders_);
        json.add("allocated", profile_json(allocated_, std::nullopt));
        json.add("live", profile_json(live_[Profile::live], live_.survivors_at()));
        json.add("native", profile_json(live_[Profile::native], std::nullopt));
    }

private:
    static constexpr std::size_t most_listed = 5;

    /// By class and by the program's innermost frame, which many stacks can reach.
    static std::vector<Json> largest_lines(const SiteTable& sites) {
        std::map<std::pair<std::string, Stack>, std::int64_t> bytes;
        sites.for_each([&](const Site& site) {
            const auto own = first_own_frame(site.stack);
            Stack line;
            if (!site.stack.empty()) line.push_back(own != site.stack.end() ? *own : site.stack.front());
            bytes[{site.object_class, line}] += site.amount;
        });
        std::multimap<std::int64_t, const std::pair<std::string, Stack>*, std::greater<>> largest;
        for (const auto& [line, amount] : bytes) largest.emplace(amount, &line);
        std::vector<Json> list;
        for (const auto& [amount, line] : largest) {
            if (list.size() == most_listed) break;
            list.push_back(
                Json().add("class", line->first).add("bytes", amount).add("stack", stack_json(line->second)));
        }
        return list;
    }

    static std::optional<Json> profile_json(const SiteTable& sites, std::optional<Ns> time) {
        if (sites.empty()) return std::nullopt;
        return CallTree(sites).json(
            Json().add("bytes", sites.total()).add("t_ms", time).add("sites", largest_lines(sites)));
    }

    SiteTable allocated_;
    Sites live_;
    std::optional<Json> holders_;
    bool ran_out_ = false;
};

}  // namespace report
