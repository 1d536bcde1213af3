// A sizing as sentences and as records. The terminal and the page are both made of these.
#pragma once

#include "sizing.hpp"

namespace diagnosis {

/// What the run showed.
std::vector<std::string> evidence_sentences(const Sizing& sizing);

/// The recommendation with its container limit, or the refusal, and then what to bear in mind.
std::vector<std::string> verdict_sentences(const Sizing& sizing, double max_stopped);

/// As a shell takes them.
std::string settings_text(const Size& size);

Json size_json(Json record, const Size& size);
Json sizing_json(Json record, const Sizing& sizing, double max_stopped);

}  // namespace diagnosis
