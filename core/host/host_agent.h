#pragma once

#include "config/selection.h"
#include "host/attach_worker.h"
#include "host/process_scan.h"
#include "live/server.h"
#include "viewers/joined_process.h"
#include "viewers/other_gctap.h"

namespace gctap {

/// Keeps the selected processes of a host on the bus. It attaches to those that nothing traces, and joins the gctaps
/// that trace the others. It waits for none of them, and asks again only a runtime that was not ready.
class HostAgent {
public:
    HostAgent(const Session::Services& services, Server& server, std::span<const Runtime> runtimes);

    /// Call often, with the selection as it is now.
    void poll(const Selection& selection);

    /// Takes the last events of the joined processes, and leaves them. Returns whether any was ever on the bus.
    bool leave_joined();

    bool has_joined(pid_t pid) const { return joined_.contains(pid); }

private:
    enum class State {
        waiting,  ///< for its attach to be due
        attaching,
        attached,
        joined,
        unselected,  ///< until the selection changes
        declined,    ///< it cannot be attached, but another gctap may yet be found to trace it
        left_alone,  ///< for good
    };

    /// A process with a runtime.
    struct Candidate {
        State state = State::waiting;
        Selection::Facts facts;
        Ns due{};
        int attempts = 0;
        int joins = 0;
        bool stream_broke = false;
        std::optional<AttachWorker> worker;
        Loop::Watch reports;
        Loop::Watch invitation;
    };

    struct Joined {
        std::unique_ptr<JoinedProcess> stream;
        Demand demand;
        Ns deadline = Ns::max();  ///< for its last events, once the process has gone
    };

    void reselect();
    void scan(Ns now);
    bool can_attach(const Process& process) const;
    /// Null if the process has gone, or belongs to a user that we may not follow.
    Candidate* add(const Process& process);
    void leave(pid_t pid, Candidate& candidate, State next, std::string_view why);
    /// Returns whether there is a place. When all are taken, the user who has most gives one up to a user with fewer.
    bool make_room_for(uid_t user);

    void start_attaches(Ns now);
    void follow_report(pid_t pid, Candidate& candidate);
    static void end_attach(Candidate& candidate, State next);
    void decline(pid_t pid, Candidate& candidate, std::string_view reason);

    void join(const OtherGctap& gctap, const OtherGctap::Traced& traced);
    void poll_joined(Ns now);

    Loop& loop_;
    Bus& bus_;
    Console& console_;
    Server& server_;
    std::span<const Runtime> runtimes_;
    Selection selection_;
    ProcessScan scan_;
    Ns next_scan_{};
    Ns next_search_{};  ///< for processes that have become a gctap since they were first seen
    std::map<pid_t, Candidate> candidates_;
    std::map<pid_t, OtherGctap> gctaps_;
    std::map<pid_t, Joined> joined_;
    std::map<pid_t, uid_t> workers_;  ///< those not yet reaped, with the user that each works for
    bool has_joined_any_ = false;
    bool said_full_ = false;
};

}  // namespace gctap
