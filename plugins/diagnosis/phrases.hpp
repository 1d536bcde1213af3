// The phrases of which findings and remedies make their sentences.
#pragma once

#include <fmt/core.h>

#include "analysis/naming.hpp"
#include "memory.hpp"

namespace diagnosis {

std::string time_text(Ns time);
std::string percent_text(double part);

void append(std::string& text, std::string_view sentence);

/// Lines of at most 116 columns. The first begins with `lead`, and the others are indented as far.
std::string paragraph(std::string lead, std::string_view raw);

/// For a process in which some line's objects are known to grow.
std::string growing_line_text(const LiveSites& sites);

/// "This line allocates most, 54% of all."
std::string allocating_line_text(const Code& code, const CodeShares& all);

/// "Shop.sessions, a ConcurrentHashMap of 41203 Session objects, retains 812.0 MB, 78% of the heap."
std::string holder_text(const TopHolder& holder);

/// How to get the code that calls malloc; empty if the runtime cannot give that.
const char* ask_for_native_text(bool can_sample_malloc);

/// Names the thread or the pool that waited most; empty if none is known.
std::string longest_waiter_text(const Shares& threads);

}  // namespace diagnosis
