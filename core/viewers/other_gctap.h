#pragma once

#include <map>

#include "samplers/process.h"
#include "system/fd.h"
#include "viewers/protocol.h"

namespace gctap {

/// A gctap that may be tracing, in any container and as any user. It is not trusted, and never waited for.
class OtherGctap {
public:
    explicit OtherGctap(pid_t pid) : process_(pid) {}

    /// A process that it traces, and may speak for.
    struct Traced {
        pid_t pid;
        std::int64_t pid_for_it;
        std::string title;
    };

    /// Call often. It asks now and then, and returns the processes when an answer is complete.
    std::vector<Traced> poll(Ns now);

    /// A socket that does not block, on which the request has been sent. It is closed if that could not be done.
    Fd ask(const viewers::Request& request) const;

private:
    Fd connect_to(const std::string& name) const;
    void look_for_socket();
    bool read_answer();
    std::map<std::int64_t, pid_t> our_pids() const;
    std::vector<Traced> believe_answer();

    Process process_;
    std::string name_;  ///< of its socket
    int looks_ = 0;
    Ns next_question_{};
    Fd question_;
    std::map<std::int64_t, std::string> answer_;  ///< titles, by its pids
    std::vector<Traced> believed_;                ///< of the last answer
    std::map<std::int64_t, std::string> last_answer_;
};

}  // namespace gctap
