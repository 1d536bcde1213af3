#include "recording/recorder.h"

#include <sys/stat.h>

#include "system/error.h"

namespace gctap {
namespace {

const std::string& plain_file(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
        throw Error("cannot record to {}, which is not a plain file", path);
    }
    return path;
}

}  // namespace

Recorder::Recorder(const RecordingPlan& plan, const Bus& bus, Console& console)
    : RecordingWriter(bus), console_(console), file_(plain_file(plan.path), plan.rotation, console) {
    demand_.add<ProcessStart, ProcessEnd, Unavailable, CycleStart, CycleEnd, PauseStart, PauseEnd, Stop, Stall, Threads,
                CpuSample, MemoryUse, OutOfMemory, Tick, Lost, Custom, ResidentMemory, SettingsChanged, HeapHolders>();
    demand_.periods.insert(1s);
    if (file_.path() != plan.path) console_.say("{} is taken, so the recording goes to {}", plan.path, file_.path());
    open_part();
}

bool Recorder::healthy() {
    if (file_.dropped() > 0 && !std::exchange(stopped_, true)) {
        console_.note_failed_write();
        console_.say("cannot write {}: {}; the recording ends here", file_.path(), file_.problem());
    }
    return !stopped_;
}

void Recorder::finish() {
    RecordingWriter::finish();
    file_.finish();
    flush();
}

void Recorder::flush() {
    file_.flush();
    if (!healthy()) account.records_dropped = file_.dropped();
}

}  // namespace gctap
