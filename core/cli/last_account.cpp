#include "cli/last_account.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <gctap/text.hpp>

namespace gctap {
namespace {

std::string bytes_text(std::int64_t bytes) { return size_text(static_cast<double>(bytes)); }

std::string parts_text(const ResidentMemory& memory) {
    std::vector<ResidentPart> parts(memory.parts().begin(), memory.parts().end());
    std::ranges::stable_sort(parts, std::greater(), [](const ResidentPart& part) { return part.bytes(); });
    std::string text =
        fmt::format("; at {:.3f}s its {} were", in_seconds(memory.time()), bytes_text(memory.resident_bytes()));
    for (const ResidentPart& part : parts) {
        std::string name(name_of(part.part()));
        std::ranges::replace(name, '_', '-');
        text += fmt::format("{} {} {}", &part != parts.data() ? "," : "", name, bytes_text(part.bytes()));
    }
    return text;
}

}  // namespace

LastAccount::LastAccount() {
    void* address = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (address != MAP_FAILED) shared_ = Mapping(static_cast<char*>(address), Unmap{sizeof(Shared)});
}

void LastAccount::keep(const std::string& text) const {
    auto* shared = reinterpret_cast<Shared*>(shared_.get());
    if (shared == nullptr) return;
    auto& spare = shared->texts.at(1 - shared->current);
    spare.at(text.copy(spare.data(), spare.size() - 1)) = '\0';
    std::atomic_ref(shared->current) = 1 - shared->current;
}

std::string LastAccount::text() const {
    const auto* shared = reinterpret_cast<const Shared*>(shared_.get());
    if (shared == nullptr) return "";
    const auto& kept = shared->texts.at(shared->current % 2);
    return {kept.begin(), std::ranges::find(kept, '\0')};
}

std::vector<Listener> LastAccountTracer::listeners(const ProcessStart& /*process*/) {
    const auto call = [](void* self, const gctap_event* event) {
        static_cast<LastAccountTracer*>(self)->take(event_cast<ResidentMemory>(*event));
    };
    return {{ResidentMemory::hook, call, this}};
}

void LastAccountTracer::take(const ResidentMemory& memory) {
    const ProcessStart& process = memory.process();
    Known& known = processes_[process.id()];
    known.resident_bytes = memory.resident_bytes();
    if (!memory.parts().empty()) known.parts = parts_text(memory);
    const auto is_larger = [&](const auto& other) { return other.second.resident_bytes > known.resident_bytes; };
    if (std::ranges::any_of(processes_, is_larger)) return;
    const auto limit = memory.limit_bytes();
    kept_.keep(fmt::format("process {} ({}) was last seen at {:.3f}s, with {} resident{}{}", process.pid().value_or(0),
                           (process.title().empty() ? process.command() : process.title()).substr(0, 256),
                           in_seconds(memory.time()), bytes_text(known.resident_bytes),
                           limit ? " under a limit of " + bytes_text(*limit) : "", known.parts));
}

}  // namespace gctap
