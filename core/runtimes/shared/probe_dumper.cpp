#include "runtimes/shared/probe_dumper.h"

#include <algorithm>
#include <array>

#include "runtimes/shared/dump_folder.h"
#include "runtimes/shared/dump_request.h"
#include "system/clock.h"
#include "system/error.h"
#include "system/scan.h"
#include "viewers/heap_requests.h"

namespace gctap {
namespace {

/// An idle worker of a server wakes about twice in this time.
constexpr Ns time_to_answer = 35s;

}  // namespace

void ProbeDumper::dump(DumpFolder& folder) {
    folder.link_from_tmp();
    folder.create(DUMP_FILE);
    const Fd status_file = folder.create(DUMP_STATUS_FILE);
    std::array<char, 256> buffer{};
    std::string_view status;
    const auto has_lines = [&](std::ptrdiff_t count) {
        const ssize_t size = pread(status_file.get(), buffer.data(), buffer.size(), 0);
        status = {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
        return std::count(status.begin(), status.end(), '\n') >= count;
    };
    if (!ask_for_dump(tracing_.address, target_.process.pid(), folder.number())) {
        folder.require_no_interrupt();
        throw Error("the gctap that traces {} did not pass the request on; it may be of an earlier release",
                    target_.who);
    }
    const Ns deadline = monotonic_now() + time_to_answer;
    folder.wait([&] { return has_lines(1) || monotonic_now() > deadline; });
    if (status.empty()) throw Error("{} did not answer: {}", target_.who, if_silent_);
    folder.hold_dump();
    folder.wait([&] { return has_lines(2); });
    const std::string_view result = trimmed(after(status, "\n"));
    if (result != DUMP_DONE) throw Error("{} could not write its dump: {}", target_.who, result);
}

std::uint64_t anonymous_bytes(const RunningProcess& target) {
    const auto kilobytes = [&](const char* name) { return integer_after(target.status_line(name), "").value_or(0); };
    return 1024 * (kilobytes("RssAnon") + kilobytes("RssShmem") + kilobytes("VmSwap"));
}

}  // namespace gctap
