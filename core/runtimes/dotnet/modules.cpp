#include "runtimes/dotnet/modules.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "system/files.h"
#include "system/foreign_root.h"
#include "system/scan.h"

namespace gctap::dotnet {
namespace {

constexpr std::size_t most_modules = 4096;
constexpr std::size_t most_bytes_read = std::size_t{512} << 20;

}  // namespace

Modules::Modules(pid_t pid) : process_(pid), root_(open(process_.path("root").c_str(), O_PATH | O_CLOEXEC)) {}

void Modules::add(std::uint64_t module, std::string path) {
    if (modules_.size() < most_modules) modules_.try_emplace(module, Module{std::move(path)});
}

/// Only a regular file, as the process chooses the name.
std::string Modules::read(const std::string& path) {
    if (!path.starts_with('/') || bytes_read_ > most_bytes_read) return "";
    std::string bytes = read_file(path_through(open_in_root(root_, path))).value_or("");
    bytes_read_ += bytes.size();
    return bytes;
}

const Assembly& Modules::assembly_of(Module& module) {
    if (module.assembly) return *module.assembly;
    const std::string& path = module.path;
    // A file that a new release has taken the place of would give other methods' names.
    const bool replaced = contains(read_file(process_.path("maps")).value_or(""), path + " (deleted)");
    return module.assembly.emplace(replaced ? "" : read(path), read(path.substr(0, path.rfind('.')) + ".pdb"));
}

std::string Modules::type_of(const dotnet_frame& type) {
    const auto module = modules_.find(type.module);
    return module != modules_.end() ? assembly_of(module->second).type(type.token) : "";
}

Frame Modules::frame_of(Module& module, std::uint64_t token) {
    const std::string& path = module.path;
    const std::string file = name_of_file(path);
    Assembly::Method method = assembly_of(module).method(token);
    if (method.name.empty()) method.name = fmt::format("{}+{:#010x}", file, token);
    const bool builtin = file.starts_with("System.") || contains(path, "/shared/Microsoft.");
    const bool is_library = !builtin && (file.starts_with("Microsoft.") || file.starts_with("Newtonsoft."));
    return {std::move(method.name),
            std::move(method.file),
            method.line,
            builtin,
            is_library ? file.substr(0, file.rfind('.')) : "",
            true};
}

Frames Modules::frames_of(const std::vector<dotnet_frame>& frames) {
    Frames named;
    for (const dotnet_frame& frame : frames) {
        const auto module = modules_.find(frame.module);
        // Code that is made at run time has no token, or no file.
        const bool is_dynamic =
            module == modules_.end() || module->second.path.empty() || frame.token % (1U << 24U) == 0;
        named.push_back(is_dynamic ? Frame{"(dynamic code)", "", 0, true} : frame_of(module->second, frame.token));
    }
    return named;
}

}  // namespace gctap::dotnet
