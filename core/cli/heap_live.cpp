#include "cli/heap_live.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <cmath>
#include <gctap/text.hpp>
#include <thread>

#include "cli/heap_formats.h"
#include "heap/room.h"
#include "runtimes/shared/dump_folder.h"
#include "system/clock.h"
#include "system/error.h"
#include "system/files.h"
#include "system/scan.h"
#include "viewers/viewer_client.h"

namespace gctap {
namespace {

std::string bytes_text(std::uint64_t bytes) { return size_text(static_cast<double>(bytes)); }

std::optional<TracingGctap> find_tracing(pid_t pid) {
    for (const std::string& gctap : running_gctaps()) {
        for (const ProcessStatus& status : ask_for_status(gctap)) {
            if (status.pid == pid) return TracingGctap{gctap, status.runtime, status.heap_committed_bytes};
        }
    }
    return std::nullopt;
}

/// A gctap lists a process a moment after its probe has made a ring, and a busy one may not answer at once.
std::optional<TracingGctap> await_tracing(const RunningProcess& target) {
    const bool has_ring = contains(read_file(target.process.path("maps")).value_or(""), "memfd:gctap-ring");
    for (const Ns deadline = monotonic_now() + 5s;; std::this_thread::sleep_for(50ms)) {
        auto tracing = find_tracing(target.process.pid());
        if (tracing || !has_ring || monotonic_now() > deadline) return tracing;
    }
}

std::unique_ptr<Dumper> dumper_for(const RunningProcess& target, const std::optional<TracingGctap>& tracing) {
    for (const HeapDumps& each : heap_dumps()) {
        if (each.prepare == nullptr) continue;
        if (auto dumper = each.prepare(target, tracing ? &*tracing : nullptr)) return dumper;
    }
    if (tracing) {
        throw Error("gctap cannot take a dump of {}, which runs {}; `man gctap` says which dumps it reads", target.who,
                    tracing->runtime);
    }
    throw Error("{} is not a HotSpot JVM, and no gctap traces it; start a Node or CPython program with `gctap run`",
                target.who);
}

void require_room(const RunningProcess& target, const DumpCost& cost, const DumpFolder& folder,
                  const HeapFlags& flags) {
    struct statfs disk {};
    if (fstatfs(folder.descriptor(), &disk) != 0) throw system_failure("look at " + flags.folder);
    std::uint64_t room = disk.f_bavail * disk.f_bsize;
    if (cost.file_bytes > room) {
        throw Error("the dump of {} may take {}, and its {} has {} free; name another folder with --dir", target.who,
                    bytes_text(cost.file_bytes), flags.folder, bytes_text(room));
    }
    const auto largest_file = integer_after(read_file(target.process.path("limits")).value_or(""), "Max file size");
    if (largest_file && cost.file_bytes > static_cast<std::uint64_t>(*largest_file)) {
        throw Error("the dump of {} may take {}, and it may write no file over {}", target.who,
                    bytes_text(cost.file_bytes), bytes_text(*largest_file));
    }
    const std::uint64_t in_memory = disk.f_type == TMPFS_MAGIC ? cost.file_bytes : 0;
    room = heap::free_memory_of(target.process.pid());
    if (cost.process_bytes + in_memory > room) {
        throw Error(
            "{} may need {} more to write its dump, and has {} left, so it could be killed{}", target.who,
            bytes_text(cost.process_bytes + in_memory), bytes_text(room),
            in_memory > 0 ? fmt::format("; its {} is in memory, so name another folder with --dir", flags.folder) : "");
    }
    room = heap::free_memory_of(getpid());
    if (flags.keep.empty() && cost.analysis_bytes > room) {
        throw Error(
            "the analysis may need {}, and {} is free here; with --keep FILE, you can analyse the dump elsewhere",
            bytes_text(cost.analysis_bytes), bytes_text(room));
    }
}

/// Under a second name if that can be, and else as a copy.
void keep_dump(const Fd& dump, const std::string& path) {
    struct stat status {};
    const std::string ours = fmt::format("/proc/self/fd/{}", dump.get());
    if (fstat(dump.get(), &status) == 0 && status.st_uid == geteuid() && fchmod(dump.get(), 0600) == 0 &&
        linkat(AT_FDCWD, ours.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) {
        return;
    }
    const Fd copy(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    for (off_t offset = 0; copy && offset < status.st_size;) {
        if (sendfile(copy.get(), dump.get(), &offset, status.st_size - offset) > 0) continue;
        const int reason = errno;
        unlink(path.c_str());
        throw Error("cannot write {}: {}", path, std::strerror(reason));
    }
    if (!copy) throw system_failure("create " + path);
}

void say(const std::string& text) { write_all(STDERR_FILENO, "gctap: " + printable(text) + "\n"); }

}  // namespace

LiveDump take_dump(pid_t pid, const HeapFlags& flags) {
    if (!flags.keep.empty()) {
        if (access(flags.keep.c_str(), F_OK) == 0) throw Error("{} exists; give --keep a new name", flags.keep);
        if (access(folder_of(flags.keep).c_str(), W_OK) != 0) throw system_failure("create " + flags.keep);
    }
    if (!flags.folder.starts_with('/')) throw Error("--dir takes an absolute path, as the process sees it");
    const RunningProcess target(pid);
    target.require_running();
    LiveDump dump{Fd(), target.who, await_tracing(target)};
    const std::unique_ptr<Dumper> dumper = dumper_for(target, dump.tracing);
    const DumpCost cost = dumper->cost();
    DumpFolder folder(target, flags.folder, !flags.keep.empty());
    require_room(target, cost, folder, flags);
    say(fmt::format("{} will stand still for up to about {:.0f} s, and write up to {} in {}", target.who,
                    std::max(1.0, std::ceil(in_seconds(cost.pause))), bytes_text(cost.file_bytes), flags.folder));
    if (cost.process_bytes >= 64 << 20)
        say(fmt::format("it may need up to {} more memory meanwhile", bytes_text(cost.process_bytes)));
    const Ns began = monotonic_now();
    dumper->dump(folder);
    say(fmt::format("{} runs on, after {:.1f} s", target.who, in_seconds(monotonic_now() - began)));
    dump.file = folder.take_dump();
    if (!flags.keep.empty()) keep_dump(dump.file, flags.keep);
    return dump;
}

}  // namespace gctap
