#include "runtimes/hotspot/attach/attachment.h"
#include "runtimes/hotspot/counters/jvm_monitor.h"
#include "runtimes/hotspot/dump/dumps.h"
#include "runtimes/shared/dump_folder.h"
#include "runtimes/shared/dump_request.h"
#include "runtimes/shared/probe_dumper.h"
#include "system/error.h"
#include "system/scan.h"

namespace gctap::hotspot {
namespace {

/// What the heap has in use now, with its garbage. Some collectors update their counters only when they collect.
std::uint64_t heap_bytes(const RunningProcess& target) {
    const std::uint64_t resident = anonymous_bytes(target);
    for (const ProcessStatus& status : JvmMonitor({target.process.pid()}).read()) {
        if (status.heap_committed_bytes > 0)
            return std::min<std::uint64_t>(resident, status.heap_committed_bytes.value_or(0));
    }
    return resident;
}

class JvmDumper : public Dumper, JvmAttachment {
public:
    explicit JvmDumper(const RunningJvm& jvm) : JvmAttachment(jvm) {}

    // A small object takes about twice as much in the file as in the heap.
    DumpCost cost() const override {
        const std::uint64_t bytes = heap_bytes(target_);
        return {Ns(bytes * 8), 2 * bytes, 0, bytes};
    }

    void dump(DumpFolder& folder) override {
        const int socket = send_command("dumpheap", {folder.path_of(DUMP_FILE), "-live", ""});
        const auto has_answered = [&] {
            folder.hold_dump();
            return !read_more();
        };
        folder.wait(has_answered, socket);
        if (contains(answer_, "Heap dump file created")) return;
        const std::string_view reason = trimmed(after(answer_, "\n"));
        throw Error("{} could not write its dump: {}", target_.who, reason.empty() ? "it gave no answer" : reason);
    }
};

}  // namespace

std::unique_ptr<Dumper> prepare_dumper(const RunningProcess& target, const TracingGctap* /*tracing*/) {
    return RunningJvm::is_in(target.maps) ? std::make_unique<JvmDumper>(RunningJvm(target)) : nullptr;
}

}  // namespace gctap::hotspot
