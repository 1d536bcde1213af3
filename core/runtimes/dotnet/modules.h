#pragma once

#include "runtimes/dotnet/assembly.h"
#include "runtimes/dotnet/records.h"
#include "runtimes/shared/stack_adapter.h"
#include "samplers/process.h"

namespace gctap::dotnet {

/// Names the frames of one process, from the files of its modules.
class Modules {
public:
    explicit Modules(pid_t pid);

    void add(std::uint64_t module, std::string path);
    Frames frames_of(const std::vector<dotnet_frame>& frames);
    /// The name of the type that a module and a token stand for; empty if it is unknown.
    std::string type_of(const dotnet_frame& type);

private:
    struct Module {
        std::string path;
        std::optional<Assembly> assembly;  ///< once a name has been needed
    };

    const Assembly& assembly_of(Module& module);
    Frame frame_of(Module& module, std::uint64_t token);
    std::string read(const std::string& path);

    Process process_;
    Fd root_;  ///< it outlives the process
    std::map<std::uint64_t, Module> modules_;
    std::size_t bytes_read_ = 0;
};

}  // namespace gctap::dotnet
