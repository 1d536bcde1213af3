#pragma once

#include <algorithm>
#include <string_view>

namespace gctap::jvmti {

/// The main class, the module, or the name of the jar or source file, with none of the program's arguments.
/// `command` is the property sun.java.command, in which spaces both separate the arguments and occur in paths.
constexpr std::string_view title_of(std::string_view command, std::string_view class_path) {
    const auto first = [](std::string_view text, std::size_t count) {
        return std::string_view(text.data(), std::min(count, text.size()));
    };
    const auto file_name = [](std::string_view path) {
        path.remove_prefix(path.rfind('/') + 1);
        return path;
    };
    // With -jar, the class path is the jar.
    if (!class_path.empty() && command.starts_with(class_path) &&
        (command.size() == class_path.size() || command[class_path.size()] == ' ')) {
        return file_name(first(command, class_path.size()));
    }
    const std::string_view main = first(command, command.find(' '));
    if (main.starts_with("jdk.compiler/com.sun.tools.javac.launcher.") && main.size() < command.size()) {
        command.remove_prefix(main.size() + 1);
        const std::string_view source = first(command, command.find(' '));
        if (source.ends_with(".java")) return file_name(source);
    }
    return main;
}

}  // namespace gctap::jvmti
