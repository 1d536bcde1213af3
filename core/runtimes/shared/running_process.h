#pragma once

#include <string>
#include <vector>

#include "samplers/process.h"
#include "system/error.h"
#include "system/fd.h"

namespace gctap {

/// A process cannot be attached now, but may be later. Trying again does it no harm.
class NotReady : public Error {
public:
    using Error::Error;
};

/// A process that gctap did not start, and may attach to.
struct RunningProcess {
    /// Looks, and sends it nothing. Throws Error with the reason if there is no such process, or it is not ours.
    explicit RunningProcess(pid_t process_id);

    /// The processes for whose list of mappings `has_runtime` holds, as far as we may see.
    static std::vector<pid_t> all(bool (*has_runtime)(std::string_view maps));

    /// The value on one line of its `status` file.
    std::string_view status_line(const std::string& name) const;
    /// Throws NotReady if it is stopped, as it could not answer.
    void require_running() const;

    /// The words of its command line.
    std::vector<std::string> arguments() const;
    /// Its root folder, for system/foreign_root.h.
    Fd root() const;
    /// A path as the process writes it, from its root.
    std::string absolute(std::string_view path) const;

    Process process;
    std::string who;  ///< for messages
    std::string status;
    std::string maps;
    std::int64_t own_pid = 0;  ///< as it sees itself
    uid_t user = 0;
    gid_t group = 0;
};

}  // namespace gctap
