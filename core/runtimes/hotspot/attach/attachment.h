#pragma once

#include <functional>

#include "runtimes/hotspot/attach/running_jvm.h"
#include "system/fd.h"

namespace gctap::hotspot {

/// One use of HotSpot's attach protocol, to load the probe. All that it leaves in the JVM's /tmp goes with it.
/// Every call throws Error with what the user can do.
class Attachment {
public:
    explicit Attachment(RunningJvm jvm);
    Attachment(const Attachment&) = delete;
    ~Attachment();

    /// Calls `listen` to make a socket that the JVM can reach: at the first path for us, and the second for it.
    void offer_socket(const std::function<void(const std::string& ours, const std::string& its)>& listen);

    /// Asks the JVM to load the probe and connect to `address`. Returns the descriptor on which it will answer.
    int request(const std::string& probe, const std::string& address);

    /// Once that is readable. Returns whether the answer is complete.
    bool read_answer();

private:
    std::string in_tmp(const std::string& name) const;
    std::string reachable_probe(const std::string& probe);
    bool connect();
    void wake_listener();
    Fd create(const std::string& path);

    RunningJvm jvm_;
    Fd root_;
    Fd folder_;  ///< its working folder
    Fd socket_;
    std::vector<std::string> temporary_files_;
    std::string answer_;
};

}  // namespace gctap::hotspot
