#pragma once

#include <span>
#include <string>

namespace gctap {

/// The main class, the module, or the name of the jar or source file, in the words of a `java` command. It is empty if
/// they name none, as when an argument file does.
std::string title_of_java_command(std::span<const std::string> words);

}  // namespace gctap
