#include "stop_waits.h"

#include "runtimes/shared/jvmti/thread_files.h"

namespace gctap::hotspot {

bool StopWaits::read(pid_t tid, Account& account) {
    const ThreadFile file(tid, "schedstat");
    const char* end = file.text().end();
    const char* rest = std::from_chars(file.text().begin(), end, account.ran).ptr;
    return rest != end && std::from_chars(rest + 1, end, account.waited).ec == std::errc();
}

const char* StopWaits::why_not() {
    Account account;
    return read(static_cast<pid_t>(syscall(SYS_gettid)), account) && account.ran + account.waited > 0
               ? ""
               : "this kernel keeps no account of the time that threads wait for a CPU";
}

void StopWaits::follow(bool wanted) {
    if (wanted && !has_baseline_) {
        threads_.look();
        threads_.for_each_in_stops([&](int index, pid_t tid, bool) { read(tid, accounts_[index]); });
    }
    has_baseline_ = wanted;
}

void StopWaits::send(const Link::Use& link, std::int64_t stop_ns, std::int64_t time_to_stop_ns) {
    if (!has_baseline_) return;
    // This makes the kernel bring the running thread's account up to date.
    timespec unused{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &unused);
    if (const std::int64_t threads = count_threads(); threads != threads_at_search_) {
        searches_.spend([&] {
            threads_.look();
            threads_at_search_ = threads;
        });
    }
    std::int64_t active = 0;
    std::int64_t own_wait = 0;
    std::int64_t workers_wait = 0;
    std::int64_t workers = 0;
    bool whole = true;
    threads_.for_each_in_stops([&](int index, pid_t tid, bool is_worker) {
        Account now;
        whole = whole && read(tid, now);
        if (!whole || now.ran == accounts_[index].ran) return;
        const std::int64_t waited = now.waited - accounts_[index].waited;
        active += now.ran - accounts_[index].ran + waited;
        (is_worker ? workers_wait : own_wait) += waited;
        workers += is_worker ? 1 : 0;
        accounts_[index] = now;
    });
    if (!whole || active == 0) return;
    // Threads that work side by side are added up, so `blocked` is never more than the truth.
    const std::int64_t work = std::max<std::int64_t>(0, stop_ns - time_to_stop_ns);
    const std::int64_t blocked = std::max<std::int64_t>(0, work - active);
    const std::int64_t cpu_wait = std::min(work, own_wait + workers_wait / std::max<std::int64_t>(workers, 1));
    link.send(waits_record, StopWaitFacts{gctap_now(), stop_ns, cpu_wait, blocked});
}

}  // namespace gctap::hotspot
