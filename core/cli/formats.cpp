#include "cli/formats.h"

#include "replay/recording_reader.h"
#include "replay/replay.h"
#include "runtimes/go/gctrace.h"
#include "runtimes/hotspot/legacy/legacy_log.h"
#include "runtimes/hotspot/reader/unified_log.h"
#include "runtimes/openj9/verbose_log.h"

namespace gctap {

const std::vector<Format>& formats() {
    static const std::vector<Format> all{
        recording::format(),      hotspot::unified_format(), hotspot::legacy::format(),
        openj9::verbose_format(), openj9::old_format(),      go::gctrace_format(),
    };
    return all;
}

std::int64_t gctap_replay_files(const ReplayRequest& request, Bus& bus, Console& console) {
    return replay_files(request, formats(), bus, console);
}

void gctap_follow_openj9(const std::string& folder, Bus& bus, Console& console,
                         std::unique_ptr<openj9::LogFolder>& result) {
    result = openj9::make_log_folder(folder, bus, console);
}

}  // namespace gctap
