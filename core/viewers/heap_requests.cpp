#include "viewers/heap_requests.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "ring/dump_word.h"
#include "system/clock.h"
#include "system/scan.h"
#include "viewers/viewer_client.h"

namespace gctap {
namespace {

constexpr std::string_view dump_opening = "dump ";
constexpr std::string_view holders_opening = "holders ";

}  // namespace

bool ask_for_dump(const std::string& gctap, pid_t pid, std::uint64_t number) {
    return is_accepted(gctap, fmt::format("{}{} {}", dump_opening, pid, static_cast<std::int64_t>(number)));
}

bool hand_over_holders(const std::string& gctap, pid_t pid, std::string_view event) {
    return is_accepted(gctap, fmt::format("{}{} {}", holders_opening, pid, event));
}

bool carry_out_heap_request(std::string_view message, const FindSession& session_of) {
    const bool is_dump = eat(message, dump_opening);
    if (!is_dump && !eat(message, holders_opening)) return false;
    Session* session = session_of ? session_of(static_cast<pid_t>(eat_integer(message).value_or(0))) : nullptr;
    if (session == nullptr || !eat(message, " ")) return false;
    if (is_dump) {
        session->ring().share(RING_DUMP_WORD, eat_integer(message).value_or(0));
        syscall(SYS_futex, &session->ring().ring().shared[RING_DUMP_WORD], FUTEX_WAKE, 1, nullptr, nullptr, 0);
        return true;
    }
    Decoder decoder;
    gctap_event* event = decoder.decode(HeapHolders::hook, message);
    if (event == nullptr) return false;
    event->time_ns = monotonic_now().count();
    session->publish(*event);
    return true;
}

}  // namespace gctap
