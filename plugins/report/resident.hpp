// Resident memory over time, with its parts where they were read.
#pragma once

#include "analysis/resident_account.hpp"
#include "series.hpp"

namespace report {

class Resident {
public:
    explicit Resident(std::size_t points) : totals_(points), parts_(points) {}

    void add(const Unavailable& event) { account_.add(event); }

    void add(const ResidentMemory& memory) {
        account_.add(memory);
        const auto charged = memory.limit_bytes() ? std::optional(charged_bytes(memory)) : std::nullopt;
        totals_.add({memory.time(), memory.resident_bytes(), charged});
        if (!memory.parts().empty()) parts_.add({memory.time(), memory.resident_bytes(), charged, Parts(memory)});
    }

    void write(Json& json) const {
        if (!account_.totals) return;
        Json resident = Json().add("limit_bytes", account_.totals->limit_bytes()).add("slice_ms", totals_.slice());
        resident.add("points", json_of(totals_.points())).add("accounts", json_of(parts_.points()));
        json.add("resident", resident.add("words", account_.words(account_.first).json()));
    }

private:
    /// Thinning keeps the peaks, which are what a process is killed for.
    struct Point {
        Ns time;
        std::int64_t bytes;
        std::optional<std::int64_t> charged_bytes;
        Parts parts;

        void absorb(const Point& later) {
            if (later.bytes > bytes) *this = later;
        }
        Json json() const {
            Json point = Json().add("t_ms", time).add("bytes", bytes).add("charged_bytes", charged_bytes);
            Json each;
            for (const MemoryPart part : parts.ranked()) each.add(part_name(part), parts[part]);
            return each.empty() ? point : point.add("parts", each);
        }
    };

    ResidentAccount account_;
    Thinned<Point> totals_;
    Thinned<Point> parts_;
};

}  // namespace report
