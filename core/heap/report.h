// An analysis in each of its forms.
#pragma once

#include <gctap/json.hpp>

#include "heap/analysis.h"

namespace gctap::heap {

/// One screen, with the answer first.
std::string text_report(const Analysis& analysis);

/// "Shop.sessions, a HashMap of 41,203 Session objects, retains 812.0 MB, 78% of the heap."
std::string sentence_on(const HolderFigures& holder, const Analysis& analysis);
std::string sentence_on(const LoaderFigures& loaders);
std::string sentence_on_no_holder(const Analysis& analysis);
/// Its growth, size, retained size and objects.
std::vector<std::string> figures_of(const ClassFigures& each);
/// The words before a path's root.
inline const char* held_by(std::uint64_t instances) {
    return instances == 1 ? "It is held by" : "One of them is held by";
}
inline constexpr const char* also_held_by = "It is also held by";
/// What must be read before the holders, as it matters more than they do.
std::vector<std::string> warnings_on(const Analysis& analysis);
/// The totals, and what they rest on.
std::vector<std::string> remarks_on(const Analysis& analysis);

/// A record a line. `file` is the dump's, if it has one that stays.
std::string json_report(const Analysis& analysis, const std::string& file);
Json json_of(const HolderFigures& holder, std::size_t rank);
Json json_of(const ClassFigures& figures);
Json json_of(const LoaderFigures& loaders);

/// A page that needs no other file.
std::string html_report(const Analysis& analysis, const std::string& title);

/// The event `heap_holders`, in the form of gctap/wire.h, and small enough for one message between gctaps.
std::string holders_event(const Analysis& analysis, const std::string& file);

}  // namespace gctap::heap
