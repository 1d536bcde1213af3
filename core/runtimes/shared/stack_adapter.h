#pragma once

#include <map>

#include "runtimes/shared/last_known.h"
#include "runtimes/shared/stack_record.h"
#include "system/scan.h"

namespace gctap {

struct Frame {
    std::string function;
    std::string file;
    std::int64_t line = 0;  ///< 0 if it is unknown
    bool builtin = false;
    std::string library;         ///< empty unless it is a third party's
    bool function_line = false;  ///< `line` is where the function begins

    auto operator<=>(const Frame&) const = default;
};

/// Innermost first.
using Frames = std::vector<Frame>;

/// Nothing if the bytes are not frames in the form of stack_record.h.
std::optional<Frames> parse_frames(std::string_view bytes);

/// The name that follows the last of these folders in a path, such as "express" after "/node_modules/". Empty if none
/// is there.
std::string package_in(std::string_view path, std::initializer_list<std::string_view> folders);

/// For an event. The result points into `frames`.
std::vector<StackFrame> listed(const Frames& frames);

/// Adds to the end of each cycle the stack that the probe has sent for it.
class StackAdapter : public LastKnown {
public:
    using LastKnown::LastKnown;

    void on_event(const gctap_event& event) override;
    bool on_record(std::uint32_t type, std::string_view bytes) override;
    std::string_view name_of_record(std::uint32_t type) const override;

protected:
    /// Turns the frames as the probe sent them into those that plugins see.
    virtual void describe(Frames& frames) = 0;

private:
    void complete(Frames& frames, bool leaf_only);

    std::map<std::int64_t, Frames> by_cycle_;
    std::map<Frame, Frames> by_leaf_;  ///< the last whole stack that ended in each frame
};

}  // namespace gctap
