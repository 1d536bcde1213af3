#pragma once

#include <functional>

#include "runtimes/shared/running_process.h"
#include "system/fd.h"

namespace gctap {

/// One use of a runtime's own protocol to load the probe into a running process. All that it leaves in that process's
/// folder for temporary files goes with it. Every call throws Error with what the user can do.
class Attachment {
public:
    Attachment(const Attachment&) = delete;
    virtual ~Attachment();

    /// Calls `listen` to make a socket that the process can reach: at the first path for us, and the second for it.
    void offer_socket(const std::function<void(const std::string& ours, const std::string& its)>& listen);

    /// Asks the process to load its probe from the folder `probes`, and connect to `address`. Returns the descriptor on
    /// which it will answer.
    virtual int request(const std::string& probes, const std::string& address) = 0;

    /// Once that is readable. Returns whether the answer is complete.
    virtual bool read_answer() = 0;

    /// A runtime answers only its own user, and root must not follow the links that this user has put in its way.
    class AsItsUser {
    public:
        explicit AsItsUser(const RunningProcess& target);
        AsItsUser(const AsItsUser&) = delete;
        ~AsItsUser();

    private:
        gid_t group_ = getegid();
        bool switched_;
    };

protected:
    explicit Attachment(RunningProcess target);

    static std::string under(const Fd& folder, const std::string& path);
    /// A path as the process writes it, for our own use. No link on the way has led out of the process's root.
    std::string in_root(const std::string& path);
    /// A name in its /tmp, for our own use. It may be a link, which the caller must not follow.
    std::string in_tmp(const std::string& name) const { return tmp_ + "/" + name; }
    /// The path under which the process can load this file of ours, or a copy of it.
    std::string reachable_probe(const std::string& probe);
    Fd create(const std::string& path);

    /// Connects to a socket of the process's. Anybody can make one of that name, so it follows no link, and
    /// checks who listens.
    bool connect_to(const std::string& path);
    /// Returns the socket.
    int send_request(std::string_view request);
    /// Adds what has come to `answer_`. Returns whether more may come.
    bool read_more();

    RunningProcess target_;
    std::string answer_;

private:
    Fd root_;
    std::vector<Fd> found_;  ///< what the results of in_root() lead through
    std::string tmp_;
    Fd socket_;
    std::vector<std::string> temporary_files_;
};

}  // namespace gctap
