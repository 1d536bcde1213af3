// What replay needs to know of a format. A runtime's descriptor lists those of its logs.
#pragma once

#include "bus/bus.h"
#include "output/console.h"
#include "replay/bytes.h"
#include "replay/window.h"

namespace gctap {

/// Where readers play what they read.
struct ReplayContext {
    Bus& bus;
    Console& console;
    std::int64_t next_process = 0;
    Window window = Window();
};

/// How a file begins, which tells its place among the parts of a run.
struct Opening {
    std::optional<Ns> wall_clock;
    std::optional<Ns> uptime;
    std::optional<std::int64_t> serial;  ///< any number that grows through a run
    std::optional<std::int64_t> pid;
    bool begins_run = false;
    std::optional<std::int64_t> pid_or_tid;
    std::optional<Ns> last_stop;  ///< the uptime at which the stop before its first one ended
};

/// Turns files into events on the bus. One reader gets all the files of its format, so that a run can span them.
class Reader {
public:
    virtual ~Reader() = default;

    /// Says how the file that comes next begins, if it is one of several.
    virtual void begin_file(const std::string& /*name*/, const Opening& /*opening*/) {}
    /// Trusts nothing in the bytes. Throws Error only if no true report can be made of them.
    virtual void read(Bytes& bytes) = 0;
    /// Whether that file goes on from where the last one ended. If none does, files come by their openings' order.
    virtual bool continues_with(const Opening& /*next*/) const { return false; }
    /// A followed file has been quiet for a while. This comes from within read(), as it asks for the next line.
    virtual void idle() {}
    /// There are no more files.
    virtual void finish() = 0;
};

struct Format {
    /// How a binary format begins. A text format has `recognises`, which gets each line until one is recognised.
    std::string_view magic;
    bool (*recognises)(std::string_view line) = nullptr;
    /// Like a reader, it gets the bytes from the magic or the recognised line on.
    Opening (*opening)(Bytes& bytes) = nullptr;
    std::unique_ptr<Reader> (*reader)(ReplayContext& context) = nullptr;
    /// For a format that is only recognised: what it is, and what to do.
    std::string refusal;
};

}  // namespace gctap
