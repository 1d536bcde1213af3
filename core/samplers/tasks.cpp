#include "samplers/tasks.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "system/clock.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap {

bool Budget::run(const std::function<void()>& work) {
    if (monotonic_now() < next_) return false;
    const Ns before = read_clock(CLOCK_THREAD_CPUTIME_ID).value_or(Ns{});
    work();
    const Ns cost = read_clock(CLOCK_THREAD_CPUTIME_ID).value_or(Ns{}) - before;
    last_ = monotonic_now();
    next_ = last_ + std::max(least_gap_, 100 * cost);
    return true;
}

const std::map<pid_t, Tasks::Task>& Tasks::refresh() {
    // The folder's link count follows the number of threads, and costs far less than listing it.
    struct stat folder {};
    if (stat(process_.path("task").c_str(), &folder) != 0) return tasks_;
    if (folder.st_nlink != links_ || monotonic_now() - scans_.last() > 1s) {
        if (scans_.run([this] { scan(); })) links_ = folder.st_nlink;
    }
    return tasks_;
}

void Tasks::scan() {
    const std::vector<std::string> names = list_folder(process_.path("task"));
    if (names.size() <= 1 && process_.gone()) return;
    std::map<pid_t, Task> now;
    gc_tids_.clear();
    for (const std::string& name : names) {
        const auto tid = static_cast<pid_t>(std::stol(name));
        if (auto known = tasks_.extract(tid)) {
            now.insert(std::move(known));
        } else {
            Task& task = now[tid];
            task.gc = is_gc_(trimmed(read_file(process_.path("task/" + name + "/comm")).value_or("")));
            const std::string schedstat = process_.path("task/" + name + "/schedstat");
            if (task.gc) task.schedstat = Fd(open(schedstat.c_str(), O_RDONLY | O_CLOEXEC));
            task.gc = marked_.erase(tid) > 0 || task.gc;
        }
        if (now[tid].schedstat) gc_tids_.push_back(tid);
    }
    for (const auto& [tid, ended] : tasks_) {
        if (ended.schedstat) ended_gc_cpu_ = ended_gc_cpu_.value_or(Ns{}) + ended.cpu;
    }
    tasks_ = std::move(now);
}

void Tasks::mark_gc(pid_t tid) {
    constexpr std::size_t most_marked = 4096;
    if (const auto task = tasks_.find(tid); task != tasks_.end()) {
        task->second.gc = true;
    } else if (marked_.size() < most_marked) {
        marked_.insert(tid);
    }
}

std::optional<Ns> Tasks::gc_cpu() {
    refresh();
    std::optional<Ns> total = ended_gc_cpu_;
    for (const pid_t tid : gc_tids_) {
        Task& task = tasks_[tid];
        std::array<char, 64> text;
        const ssize_t length = pread(task.schedstat.get(), text.data(), text.size(), 0);
        std::string_view line(text.data(), std::max<ssize_t>(length, 0));
        task.cpu = std::max(task.cpu, Ns(eat_integer(line).value_or(0)));
        total = total.value_or(Ns{}) + task.cpu;
    }
    return total;
}

}  // namespace gctap
