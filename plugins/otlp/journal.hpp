// The log records of one process: its long stops, and what the doctor would find.
#pragma once

#include <functional>
#include <set>

#include "diagnosis/examination.hpp"
#include "diagnosis/long_stops.hpp"
#include "messages.hpp"

namespace otlp {

using namespace gctap;

class Journal {
public:
    struct Options {
        diagnosis::Depth depth;
        Ns long_stop;
        Every judging;
    };

    /// `write` gets records whose times count from the start of the process.
    Journal(const ProcessStart& start, const Options& options, std::function<void(LogRecord)> write);

    template <Event E>
    void add(const E& event) {
        if constexpr (requires { examination_.add(event); }) examination_.add(event);
        if constexpr (std::same_as<E, PauseEnd> || std::same_as<E, Stop>) {
            if (standstill_of(event).length() > options_.long_stop)
                write_stop(diagnosis::StopDetail(event), event.time());
        }
        if constexpr (std::same_as<E, CycleEnd> || std::same_as<E, OutOfMemory>) memory_is_unjudged_ = true;
        if constexpr (std::same_as<E, ResidentMemory>) memory_is_unjudged_ |= !event.parts().empty();
    }
    void add(const Tick& tick);
    void add(const ProcessEnd& end);

private:
    void write_stop(const diagnosis::StopDetail& stop, Ns now) const;
    void write_finding(const diagnosis::Finding& finding, Ns now, Moment at);

    diagnosis::Examination examination_;
    Options options_;
    std::function<void(LogRecord)> write_;
    bool memory_is_unjudged_ = false;
    std::set<std::string_view> fatal_written_;
};

}  // namespace otlp
