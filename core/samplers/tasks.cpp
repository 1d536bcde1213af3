#include "samplers/tasks.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "system/clock.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap {

namespace {
constexpr int most_looks = 4;
}  // namespace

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
    if (folder.st_nlink != links_ || unnamed_ || monotonic_now() - scans_.last() > slowdown_ * 1s) {
        if (scans_.run([this] { scan(); })) links_ = folder.st_nlink;
    }
    return tasks_;
}

bool Tasks::ending() const {
    // The leader can end long before the others, and any one of them can end at any time.
    int looked = 0;
    for (auto task = tasks_.begin(); task != tasks_.end() && looked < 4; ++task, ++looked) {
        if (!process_.is_ending(task->first)) return false;
    }
    return process_.is_ending(process_.pid());
}

void Tasks::scan() {
    const std::vector<std::string> names = list_folder(process_.path("task"));
    if (ending()) return;
    const std::string inherited = process_.command();
    std::map<pid_t, Task> now;
    gc_tids_.clear();
    unnamed_ = false;
    for (const std::string& number : names) {
        const auto tid = static_cast<pid_t>(std::stol(number));
        auto known = tasks_.extract(tid);
        Task& task = known ? now.insert(std::move(known)).position->second : now[tid];
        if (task.looks++ < most_looks) {
            const std::string name(trimmed(read_file(process_.path("task/" + number + "/comm")).value_or("")));
            const std::string schedstat = process_.path("task/" + number + "/schedstat");
            const bool by_name = is_gc_(name);
            if (by_name) task.schedstat = Fd(open(schedstat.c_str(), O_RDONLY | O_CLOEXEC));
            task.gc = marked_.erase(tid) > 0 || task.gc || by_name;
            if (task.gc || name != inherited) task.looks = most_looks;
            unnamed_ = unnamed_ || task.looks == 1;
        }
        if (task.schedstat) gc_tids_.push_back(tid);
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
