#include "host/process_scan.h"

#include <sys/stat.h>

#include "system/clock.h"

namespace gctap {

ProcessScan::News ProcessScan::scan(Ns now) {
    // The folder of a process's threads has a link for each, and two of its own.
    constexpr nlink_t links_of_one_thread = 3;
    News news;
    std::map<pid_t, Seen> before = std::exchange(seen_, {});
    for (const Process& process : Process::all()) {
        struct stat threads {};
        if (stat(process.path("task").c_str(), &threads) != 0) continue;
        auto known = before.extract(process.pid());
        Seen& seen = known ? seen_.insert(std::move(known)).position->second : seen_[process.pid()];
        // Another process has another inode, but so has the same one after the kernel has emptied its caches.
        if (std::exchange(seen.inode, threads.st_ino) != threads.st_ino) {
            const auto start_ticks = process.start_ticks();
            if (seen.start_ticks && seen.start_ticks != start_ticks) news.gone.push_back(process.pid());
            if (seen.start_ticks != start_ticks) seen = {threads.st_ino, start_ticks};
        }
        if (seen.links == threads.st_nlink || now < seen.reported + seen.gap) continue;
        seen.links = threads.st_nlink;
        seen.gap = now - seen.reported > 2min ? 500ms : std::min<Ns>(2 * seen.gap + 500ms, 1min);
        seen.reported = now;
        news.changed.push_back({process, threads.st_nlink > links_of_one_thread});
    }
    for (const auto& [pid, seen] : before) news.gone.push_back(pid);
    return news;
}

}  // namespace gctap
