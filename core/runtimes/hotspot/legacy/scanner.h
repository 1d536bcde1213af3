#pragma once

#include "runtimes/hotspot/legacy/labels.h"

namespace gctap::hotspot::legacy {

/// Finds the records in the lines of a log of JDK 8 or earlier.
///
/// A pause is a bracket that opens when the pause begins and closes when it ends. Whatever is printed meanwhile lands
/// inside it, line ends and other threads' records included. So the scanner follows brackets, and not lines.
class Scanner {
public:
    class Listener {
    public:
        virtual ~Listener() = default;
        virtual void pause(PauseRecord& record) = 0;
        /// CMS has finished a concurrent cycle, or G1 has given one up.
        virtual void concurrent_cycle_ended(const Stamp& stamp) = 0;
        /// `message` begins with "Total time for which" or "Application time".
        virtual void stop_line(const Stamp& stamp, std::string_view message) = 0;
        virtual void shenandoah_pause(std::string_view line) = 0;
        virtual void unparsed(std::string_view line) = 0;
    };

    /// G1's phases are most of its log, so they are read only if someone `wants_phases`.
    Scanner(Listener& listener, bool wants_phases) : listener_(listener), wants_phases_(wants_phases) {}

    /// Whether this line is one of the many that can be passed over at a glance.
    bool skips(std::string_view line) const;
    /// Returns whether the line was a part of some record.
    bool read(std::string_view line);
    /// A pause that has ended waits for the details that may follow it. This hands it on without them.
    void flush();
    /// The file or the JVM's lines have ended.
    void finish();

private:
    enum class State { between_pauses, in_pause, after_pause };

    /// Each takes the text before a "[" and the text after it, and returns what is left to scan.
    std::string_view open_bracket(std::string_view before, std::string_view text);
    std::string_view open_pause(const Label& label, std::string_view before, std::string_view text);
    std::string_view read_concurrent(std::string_view before, std::string_view text);
    std::string_view open_preclean(std::string_view text);

    void close_bracket(std::string_view text);
    bool closes_preclean(std::string_view text);
    Occupancy& innermost_sizes();
    void close_pause(std::string_view text, Ns duration);
    void read_inner_text(std::string_view text);
    void read_remarks(std::string_view text);
    void read_detail(const Label& label, std::string_view text);
    void read_g1_sizes(std::string_view text);
    void read_g1_phase(const Label& label, std::string_view text);
    bool read_stop_line(std::string_view line);
    bool may_hold_a_young_pause(std::string_view before) const;

    Listener& listener_;
    bool wants_phases_;
    DateReader dates_;
    std::string_view line_;
    bool line_has_label_ = false;
    bool seen_record_ = false;
    bool preclean_is_open_ = false;

    State state_ = State::between_pauses;
    std::vector<const Label*> open_;  ///< outermost first
    PauseRecord record_;
    std::string first_line_;  ///< of the pause, once that line has ended without closing it
    bool held_young_pause_ = false;
};

}  // namespace gctap::hotspot::legacy
