#include "runtimes/shared/java_command.h"

#include <algorithm>
#include <array>

#include "system/files.h"
#include "system/scan.h"

namespace gctap {
namespace {

/// The launcher's options whose value is the next word.
constexpr auto options_with_value = std::to_array<std::string_view>(
    {"-cp", "-classpath", "--class-path", "-p", "--module-path", "--upgrade-module-path", "--add-modules",
     "--enable-native-access", "--limit-modules", "--add-exports", "--add-opens", "--add-reads", "--patch-module",
     "--source"});

}  // namespace

std::string title_of_java_command(std::span<const std::string> words) {
    bool is_file = false;
    for (std::size_t at = 1; at < words.size(); ++at) {
        std::string_view word = words[at];
        if (eat(word, "--module=")) return std::string(word);
        if (std::ranges::count(options_with_value, word) > 0) ++at;
        is_file = is_file || word == "-jar";
        if (word.starts_with('-') || word.starts_with('@')) continue;
        return is_file || word.ends_with(".java") ? name_of_file(words[at]) : words[at];
    }
    return "";
}

}  // namespace gctap
