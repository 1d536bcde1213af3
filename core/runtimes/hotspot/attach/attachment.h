#pragma once

#include <array>

#include "runtimes/hotspot/attach/running_jvm.h"
#include "runtimes/shared/attachment.h"

namespace gctap::hotspot {

/// Loads the probe by HotSpot's attach protocol.
class JvmAttachment : public Attachment {
public:
    explicit JvmAttachment(const RunningJvm& jvm);

    int request(const std::string& probes, const std::string& address) override;
    bool read_answer() override;

protected:
    /// Returns the socket on which the JVM will answer.
    int send_command(std::string_view command, const std::array<std::string, 3>& arguments);

private:
    bool connect();
    void wake_listener();

    bool takes_signal_;
    Fd folder_;  ///< its working folder
};

}  // namespace gctap::hotspot
