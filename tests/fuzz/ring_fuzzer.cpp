// Plays a traced process to a real session. The input is a byte for audience_for(), a byte that chooses the runtime,
// and steps. Each begins with "\n@@", a letter and a number:
//
//   E, R  a record: an event with that hook, or the runtime's private record of that number
//   U     a record that is never committed
//   S, H  bytes over the records or over the header, at that many words from their start
//   P     gctap polls
//
// The parent stands in for the process under /proc. It began before the seeds were made, so their times lie in its
// life.
#include <cstring>

#include "audience.h"
#include "cli/runtimes.h"
#include "live/session.h"
#include "system/clock.h"

namespace gctap {
namespace {

class Impostor {
public:
    Impostor(Audience& audience, Adapter::Make adapt)
        : session_({loop_, audience.bus, audience.console, true}, getppid(), 1, adapt),
          capacity_(session_.ring().capacity()),
          memory_(map_shared(session_.ring().take_memory().get(), GCTAP_RING_HEADER_BYTES + capacity_,
                             PROT_READ | PROT_WRITE)) {}
    ~Impostor() { session_.end(ProcessEnd(monotonic_now())); }

    void step(char letter, std::size_t number, std::string_view bytes) {
        switch (letter) {
            case 'E': return push(number, bytes);
            case 'R': return push(GCTAP_RECORD_PRIVATE + number, bytes);
            case 'U': return push(GCTAP_RECORD_UNFINISHED, bytes);
            case 'S': bytes.copy(memory_.get() + GCTAP_RING_HEADER_BYTES + 8 * number, 64); break;
            case 'H': bytes.copy(memory_.get() + 8 * (number % 32), 64); break;
            case 'P': session_.poll(); break;
            default: break;
        }
    }

private:
    void push(std::uint32_t type, std::string_view bytes) {
        void* room = gctap_ring_reserve(reinterpret_cast<gctap_ring*>(memory_.get()), capacity_, bytes.size());
        if (room != nullptr) gctap_ring_commit(std::memcpy(room, bytes.data(), bytes.size()), type);
    }

    Loop loop_;
    Session session_;
    std::uint64_t capacity_;
    Mapping memory_;
};

}  // namespace
}  // namespace gctap

extern "C" int LLVMFuzzerTestOneInput(const unsigned char* data, std::size_t size) {
    using namespace gctap;
    if (size < 2) return 0;
    Audience& audience = audience_for(data[0]);
    const std::size_t runtime = data[1] % (runtimes().size() + 1);
    Impostor process(audience, runtime == 0 ? nullptr : runtimes()[runtime - 1].adapt);
    constexpr std::string_view mark = "\n@@";
    for (std::string_view input(reinterpret_cast<const char*>(data + 2), size - 2); !input.empty();) {
        const std::string_view step = input.substr(0, input.find(mark));
        input.remove_prefix(std::min(input.size(), step.size() + mark.size()));
        if (step.size() >= 2) process.step(step[0], static_cast<unsigned char>(step[1]), step.substr(2));
    }
    return 0;
}
