#include "host/host_agent.h"

#include <gctap/source.h>
#include <sys/wait.h>

#include <set>

#include "system/files.h"
#include "system/scan.h"

namespace gctap {
namespace {

/// A runtime is left to finish starting, and a short command is never touched.
constexpr Ns least_age = 2s;
/// How long another gctap, of which a process shows signs, has to be found before we attach to that process ourselves.
constexpr Ns wait_for_other_gctap = 10s;
/// For a process that is not ready, at doubling intervals.
constexpr int most_attempts = 8;
constexpr int most_joins = 4;
/// The hung processes of one user do not hold up those of the others.
constexpr std::size_t most_workers = 16;
constexpr std::ptrdiff_t most_workers_for_a_user = 4;

bool has_opted_out(const Process& process) {
    const std::string value = lower_case(process.variable("GCTAP_ATTACH").value_or(""));
    return value == "0" || value == "false" || value == "no" || value == "off";
}

/// We could neither attach to another user's process nor join another user's gctap.
bool is_within_reach(std::optional<uid_t> user) { return user && (geteuid() == 0 || geteuid() == user); }

std::string maps_of(const Process& process) { return read_file(process.path("maps"), 16 << 20).value_or(""); }

Ns time_to_attach(const Process& process) {
    const bool may_be_traced = process.variable(GCTAP_ADDRESS_VARIABLE) || contains(maps_of(process), "/memfd:gctap");
    return may_be_traced ? monotonic_now() + wait_for_other_gctap : process.began().value_or(Ns{}) + least_age;
}

}  // namespace

HostAgent::HostAgent(const Session::Services& services, Server& server, std::span<const Runtime> runtimes)
    : loop_(services.loop), bus_(services.bus), console_(services.console), server_(server), runtimes_(runtimes) {}

void HostAgent::poll(const Selection& selection) {
    const Ns now = monotonic_now();
    if (selection != selection_) {
        selection_ = selection;
        reselect();
    }
    if (now >= next_scan_) scan(now);
    for (auto& [pid, gctap] : gctaps_) {
        for (const OtherGctap::Traced& traced : gctap.poll(now)) join(gctap, traced);
    }
    poll_joined(now);
    start_attaches(now);
}

void HostAgent::reselect() {
    for (auto& [pid, candidate] : candidates_) {
        if (candidate.state == State::declined || candidate.state == State::left_alone) continue;
        if (selection_.takes(candidate.facts)) {
            if (candidate.state != State::unselected) continue;
            candidate.state = State::waiting;
            candidate.due = time_to_attach(Process(pid));
            continue;
        }
        leave(pid, candidate, State::unselected, "which the config no longer selects");
    }
}

void HostAgent::scan(Ns now) {
    const Ns cpu_before = read_clock(CLOCK_THREAD_CPUTIME_ID).value_or(Ns{});
    const ProcessScan::News news = scan_.scan(now);
    // On a host with thousands of processes, scans become rarer and not more expensive.
    const Ns cost = read_clock(CLOCK_THREAD_CPUTIME_ID).value_or(cpu_before) - cpu_before;
    next_scan_ = now + std::clamp<Ns>(400 * cost, 1s, 5s);

    for (const pid_t pid : news.gone) {
        candidates_.erase(pid);
        gctaps_.erase(pid);
        if (joined_.contains(pid)) joined_.at(pid).deadline = std::min(joined_.at(pid).deadline, now + 30s);
    }
    const auto note_gctap = [&](const Process& process) {
        if (process.pid() != getpid() && !workers_.contains(process.pid()) && process.command() == "gctap" &&
            is_within_reach(process.user()))
            gctaps_.try_emplace(process.pid(), process.pid());
    };
    for (const auto& [process, has_threads] : news.changed) {
        note_gctap(process);
        if (has_threads && !candidates_.contains(process.pid()) && can_attach(process)) add(process);
    }
    if (now < next_search_) return;
    next_search_ = now + 1min;
    std::ranges::for_each(Process::all(), note_gctap);
}

bool HostAgent::can_attach(const Process& process) const { return attach_for(runtimes_, maps_of(process)) != nullptr; }

HostAgent::Candidate* HostAgent::add(const Process& process) {
    const auto user = process.user();
    if (!user || !is_within_reach(user)) return nullptr;
    Candidate& candidate = candidates_[process.pid()];
    candidate.facts = {*user, cgroup_paths(read_file(process.path("cgroup")).value_or(""))};
    candidate.due = time_to_attach(process);
    if (!selection_.takes(candidate.facts)) candidate.state = State::unselected;
    if (has_opted_out(process)) candidate.state = State::left_alone;
    return &candidate;
}

void HostAgent::leave(pid_t pid, Candidate& candidate, State next, std::string_view why) {
    if (candidate.state == State::attached || candidate.state == State::joined)
        console_.say("left process {} ({}), {}", pid, candidate.facts.title.value_or(""), why);
    end_attach(candidate, next);
    candidate.attempts = candidate.joins = 0;
    server_.leave(pid);
    joined_.erase(pid);
}

bool HostAgent::make_room_for(uid_t user) {
    std::map<uid_t, std::vector<pid_t>> followed{{user, {}}};
    std::int64_t count = 0;
    for (const auto& [pid, candidate] : candidates_) {
        const State state = candidate.state;
        if (state != State::attaching && state != State::attached && state != State::joined) continue;
        followed[candidate.facts.user].push_back(pid);
        ++count;
    }
    if (count < selection_.most_processes) return true;
    if (!std::exchange(said_full_, true))
        console_.say("{} processes are followed, and more must wait; raise `max` under `processes`", count);
    const auto& most =
        std::ranges::max_element(followed, {}, [](const auto& each) { return each.second.size(); })->second;
    if (most.size() < followed[user].size() + 2) return false;
    const pid_t newest = std::ranges::max(most, {}, [](pid_t pid) { return Process(pid).began(); });
    Candidate& yielding = candidates_.at(newest);
    leave(newest, yielding, State::waiting, "as its user has more places than another who waits");
    yielding.due = monotonic_now() + wait_for_other_gctap;
    return true;
}

void HostAgent::start_attaches(Ns now) {
    std::erase_if(workers_, [](const auto& worker) { return waitpid(worker.first, nullptr, WNOHANG) != 0; });
    std::set<uid_t> must_wait;
    for (auto& [pid, candidate] : candidates_) {
        if (candidate.state != State::waiting || now < candidate.due) continue;
        const auto is_for_its_user = [user = candidate.facts.user](const auto& worker) {
            return worker.second == user;
        };
        if (std::ranges::count_if(workers_, is_for_its_user) >= most_workers_for_a_user) continue;
        if (workers_.size() >= most_workers) return;
        if (must_wait.contains(candidate.facts.user) || !make_room_for(candidate.facts.user)) {
            must_wait.insert(candidate.facts.user);
            continue;
        }
        const Process process(pid);
        candidate.state = State::declined;
        if (!can_attach(process)) continue;
        try {
            const AttachWorker& worker = candidate.worker.emplace(process);
            workers_[worker.pid()] = candidate.facts.user;
            candidate.reports =
                loop_.readable(worker.descriptor(), [this, pid = pid] { follow_report(pid, candidates_.at(pid)); });
            candidate.state = State::attaching;
        } catch (const Error& error) {
            decline(pid, candidate, error.what());
        }
    }
}

void HostAgent::follow_report(pid_t pid, Candidate& candidate) {
    AttachWorker& worker = candidate.worker.value();
    AttachWorker::Report report = worker.receive();
    switch (report.kind) {
        case AttachWorker::Kind::title:
            candidate.facts.title = report.text;
            if (!selection_.takes(candidate.facts)) return end_attach(candidate, State::unselected);
            return worker.proceed(server_.address());
        case AttachWorker::Kind::listener:
            if (report.listener) candidate.invitation = server_.invite(pid, std::move(report.listener));
            return;
        case AttachWorker::Kind::attached:
            console_.say("attached to process {} ({})", pid, candidate.facts.title.value_or(""));
            return end_attach(candidate, State::attached);
        case AttachWorker::Kind::not_ready:
            if (++candidate.attempts == most_attempts) break;
            candidate.due = monotonic_now() + (1 << candidate.attempts) * 500ms;
            return end_attach(candidate, State::waiting);
        case AttachWorker::Kind::refused: break;
    }
    decline(pid, candidate, report.text);
}

void HostAgent::end_attach(Candidate& candidate, State next) {
    candidate.state = next;
    // A probe that waits for no answer may not have been heard yet.
    if (next != State::attached) candidate.invitation = nullptr;
    candidate.reports = nullptr;
    candidate.worker.reset();
}

void HostAgent::decline(pid_t pid, Candidate& candidate, std::string_view reason) {
    end_attach(candidate, State::declined);
    server_.leave(pid);
    if (!Process(pid).gone()) console_.say("process {} is not followed: {}", pid, reason);
}

void HostAgent::join(const OtherGctap& gctap, const OtherGctap::Traced& traced) {
    const auto known = candidates_.find(traced.pid);
    Candidate* candidate = known != candidates_.end() ? &known->second : add(Process(traced.pid));
    if (candidate == nullptr || joined_.contains(traced.pid) || candidate->joins == most_joins) return;
    if (candidate->state != State::waiting && candidate->state != State::declined) return;
    candidate->facts.title = traced.title;
    if (!selection_.takes(candidate->facts)) return end_attach(*candidate, State::unselected);
    if (!make_room_for(candidate->facts.user)) return;
    candidate->state = State::joined;
    ++candidate->joins;
    Fd request = gctap.ask({traced.pid_for_it, bus_.demand()});
    joined_[traced.pid] = {std::make_unique<JoinedProcess>(bus_, traced.pid, server_.take_id(), std::move(request),
                                                           candidate->stream_broke),
                           bus_.demand()};
    console_.say("joined the gctap that traces process {} ({})", traced.pid, traced.title);
}

void HostAgent::poll_joined(Ns now) {
    std::erase_if(joined_, [&](const auto& entry) {
        const auto& [pid, joined] = entry;
        // A demand is stated once for each join, so a new one takes a new join.
        const bool is_outdated = joined.demand != bus_.demand();
        const bool goes_on = joined.stream->poll();
        has_joined_any_ = has_joined_any_ || joined.stream->has_started();
        if (goes_on && !is_outdated && now < joined.deadline) return false;
        const auto known = candidates_.find(pid);
        if (known == candidates_.end() || known->second.state != State::joined) return true;
        Candidate& candidate = known->second;
        candidate.state = State::waiting;
        candidate.due = now + wait_for_other_gctap;
        if (is_outdated) --candidate.joins;
        candidate.stream_broke = !joined.stream->problem().empty() && joined.stream->has_started();
        if (!joined.stream->problem().empty() && !Process(pid).gone())
            console_.say("process {} is not followed: {}", pid, joined.stream->problem());
        return true;
    });
}

bool HostAgent::leave_joined() {
    poll_joined(monotonic_now());
    joined_.clear();
    return has_joined_any_;
}

}  // namespace gctap
