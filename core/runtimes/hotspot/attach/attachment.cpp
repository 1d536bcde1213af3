#include "runtimes/hotspot/attach/attachment.h"

#include <fcntl.h>

#include <csignal>
#include <thread>

#include "runtimes/hotspot/probe/records.h"
#include "system/clock.h"
#include "system/error.h"
#include "system/scan.h"

namespace gctap::hotspot {

JvmAttachment::JvmAttachment(const RunningJvm& jvm)
    : Attachment(jvm),
      takes_signal_(jvm.takes_signal),
      folder_(open(jvm.process.path("cwd").c_str(), O_PATH | O_CLOEXEC)) {}

bool JvmAttachment::connect() { return connect_to(in_tmp(fmt::format(".java_pid{}", target_.own_pid))); }

void JvmAttachment::wake_listener() {
    const pid_t pid = target_.process.pid();
    if (!takes_signal_)
        throw NotReady("process {} is not ready to be attached; if it has just started, try again", pid);
    // Without this file, the JVM takes the signal as a request for a dump of its threads.
    const std::string name = fmt::format(".attach_pid{}", target_.own_pid);
    if (!create(in_tmp(name)) && !create(under(folder_, "/" + name))) {
        throw system_failure(fmt::format("write in the /tmp of process {}", pid));
    }
    if (kill(pid, SIGQUIT) != 0) throw system_failure(fmt::format("signal process {}", pid));
    const Ns deadline = monotonic_now() + 15s;
    for (Ns pause = 1ms; !connect(); pause = std::min<Ns>(2 * pause, 50ms)) {
        if (monotonic_now() > deadline || target_.process.gone()) {
            throw Error("process {} did not answer; it may be hung, or in a long pause", pid);
        }
        std::this_thread::sleep_for(pause);
    }
}

int JvmAttachment::send_command(std::string_view command, const std::array<std::string, 3>& arguments) {
    const AsItsUser as_user(target_);
    if (!connect()) wake_listener();
    // The protocol's version comes first.
    return send_request(
        fmt::format("1{0}{1}{0}{2}{0}{3}{0}{4}{0}", '\0', command, arguments[0], arguments[1], arguments[2]));
}

int JvmAttachment::request(const std::string& probes, const std::string& address) {
    // The second argument says that the path is absolute.
    return send_command("load", {reachable_probe(probes + "/hotspot.so"), "true", address});
}

bool JvmAttachment::read_answer() {
    if (read_more()) return false;

    const pid_t pid = target_.process.pid();
    std::string_view text = answer_;
    eat_until(text, '\n');
    // JDK 8 answers with the bare number.
    std::string_view code = trimmed(contains(text, "return code:") ? after(text, "return code:") : text);
    switch (eat_integer(code).value_or(-1)) {
        case connected: return true;
        case already_traced: throw Error("another gctap is tracing process {} already", pid);
        case no_answer: throw Error("the probe in process {} could not reach gctap", pid);
        case unusable_jvm:
            // A JVM answers requests some time before it has JVMTI to give, and nothing outside it shows when that is.
            throw NotReady("the JVM of process {} is still starting, or does not report its collections to agents",
                           pid);
        default:
            throw Error("process {} did not load the probe: {}", pid,
                        text.empty() ? "it gave no answer" : trimmed(text));
    }
}

}  // namespace gctap::hotspot
