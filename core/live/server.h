#pragma once

#include <list>

#include "live/session.h"

namespace gctap {

/// Waits for probes, and keeps a session for each process whose probe knows the address.
class Server {
public:
    /// Finds the adapter that a probe names in its hello. The result is null if there is none.
    using FindAdapter = std::function<Adapter::Make(std::string_view name)>;

    /// Listens at `socket_path`, or at an abstract address if that is empty. Throws Error if it cannot.
    Server(Session::Services services, FindAdapter find_adapter, const std::string& socket_path = "");

    /// Listens nowhere, and so hears only the processes that it invites.
    struct ByInvitation {};
    Server(Session::Services services, FindAdapter find_adapter, ByInvitation /*unused*/);

    /// A socket for probes at this path or "@name". It is closed if it cannot be made.
    static Fd listening_socket(const std::string& name);
    /// Takes one connection on such a socket, from this process alone, for as long as the result is kept.
    [[nodiscard]] Loop::Watch invite(pid_t pid, Fd listener);

    /// The value for GCTAP_ADDRESS, for a process that sees the socket at `seen_as` if that is given.
    std::string address(const std::string& seen_as = "") const;

    /// Also listens at a socket file that any user may connect to. Returns false if it cannot.
    bool listen_also_at(const std::string& socket_path);

    /// This process's session waits for ended(), which knows how it ended.
    void expect_status_of(pid_t pid) { awaited_ = pid; }
    void ended(pid_t pid, int wait_status);

    /// Ends its session, if it has one, and idles its probe.
    void leave(pid_t pid);
    /// Ends every session and idles the probes. Returns the command of each process that lives on.
    std::map<pid_t, std::string> leave_all();

    /// Null if it is not traced.
    Session* session_of(pid_t pid) { return sessions_.contains(pid) ? sessions_.at(pid).session.get() : nullptr; }

    bool idle() const { return sessions_.empty(); }
    /// How many processes have been traced.
    std::int64_t traced() const { return traced_; }

    /// An id for a process that comes to the bus by another way.
    std::int64_t take_id() { return next_id_++; }

    /// Called after each round of polling.
    std::function<void()> after_poll;

private:
    struct Connection {
        Fd socket;
        Ns since;
        Loop::Watch watch;
    };
    struct Listener {
        Fd socket;
        Loop::Watch watch;
    };
    struct Followed {
        std::unique_ptr<Session> session;
        Fd pidfd;
        Loop::Watch watch;
        FairShare share;
    };

    bool listen_at(const std::string& name);
    void watch_listeners();
    void accept_connections();
    void await_hello(Fd socket);
    void report_unaccepted();
    void read_hello(Connection& connection);
    void follow(pid_t pid, std::unique_ptr<Session> session);
    void end(pid_t pid, const ProcessEnd& how);
    void poll();
    void poll_in(Ns delay);

    Session::Services services_;
    FindAdapter find_adapter_;
    std::string token_;
    std::string socket_name_;
    std::list<Listener> listeners_;
    Loop::Watch poll_timer_;
    Ns last_busy_{};
    std::list<Connection> connections_;
    std::map<pid_t, Followed> sessions_;
    std::optional<pid_t> awaited_;
    std::int64_t next_id_ = 1;
    std::int64_t traced_ = 0;
};

}  // namespace gctap
