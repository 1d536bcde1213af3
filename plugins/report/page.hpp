#pragma once

#include <string>
#include <string_view>

namespace report {

/// The whole HTML page, drawn from this JSON.
std::string page_with(std::string_view data);

}  // namespace report
