#pragma once

#include "runtimes/shared/attachment.h"

namespace gctap::dotnet {

/// Whether a process with these mappings runs CoreCLR.
bool is_in(std::string_view maps);

/// The file name of its assembly, or of its own executable.
std::string title_of(const RunningProcess& target);

/// Loads the probe by the runtime's diagnostics protocol, whose socket is in the process's $TMPDIR.
class ClrAttachment : public Attachment {
public:
    explicit ClrAttachment(const RunningProcess& target);

    int request(const std::string& probes, const std::string& address) override;
    bool read_answer() override;

private:
    std::string folder_;
    std::vector<std::string> sockets_;  ///< a process that had the same pid may have left one behind
};

}  // namespace gctap::dotnet
