#include "cli/formats.h"

#include <algorithm>

#include "replay/recording_reader.h"
#include "replay/replay.h"
#include "runtimes/descriptors.h"

namespace gctap {
namespace {

// The module refers to nothing else of a runtime, so it links no adapter.
constexpr auto readers = [] {
    std::array<LogReaders, descriptors.size()> all;
    std::ranges::transform(descriptors, all.begin(), &Runtime::logs);
    return all;
}();

constexpr auto dumps = [] {
    std::array<std::pair<std::string_view, std::string_view>, descriptors.size()> all;
    std::ranges::transform(descriptors, all.begin(), [](const Runtime& each) {
        return std::pair(each.dumps.format.name, each.dumps.format.magic);
    });
    return all;
}();

}  // namespace

const std::vector<Format>& formats() {
    static const std::vector<Format> all = [] {
        std::vector<Format> found{recording::format()};
        for (const LogReaders& logs : readers) {
            if (logs.formats != nullptr) std::ranges::copy(logs.formats(), std::back_inserter(found));
        }
        for (const auto& [name, magic] : dumps) {
            if (!magic.empty())
                found.push_back({.magic = magic, .refusal = std::string(name) + "; `gctap heap` reads it"});
        }
        return found;
    }();
    return all;
}

std::int64_t gctap_replay_files(const ReplayRequest& request, Bus& bus, Console& console) {
    return replay_files(request, formats(), bus, console);
}

bool gctap_replay_reads(std::string_view head) { return is_replayable(head, formats()); }

}  // namespace gctap
