#include "ring/ring_reader.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "system/error.h"

namespace gctap {
namespace {

template <class T>
T load(const T& word) {
    return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}

void store(std::uint64_t& word, std::uint64_t value) { __atomic_store_n(&word, value, __ATOMIC_RELEASE); }

}  // namespace

RingReader::RingReader(std::uint64_t capacity)
    : capacity_(capacity), memory_(memfd_create("gctap-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
    const auto size = static_cast<off_t>(GCTAP_RING_HEADER_BYTES + capacity);
    // Sealed, so that neither side can shrink it and fault the other.
    if (memory_ && ftruncate(memory_.get(), size) == 0 &&
        fcntl(memory_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0) {
        mapping_ = map_shared(memory_.get(), size, PROT_READ | PROT_WRITE);
    }
    if (!mapping_) throw system_failure("make a ring");
    ring().capacity = capacity;
}

RingReader::RingReader(const Fd& memory) : capacity_(usual_capacity) {
    const auto size = static_cast<off_t>(GCTAP_RING_HEADER_BYTES + capacity_);
    const int seals = fcntl(memory.get(), F_GET_SEALS);
    struct stat file {};
    if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstat(memory.get(), &file) != 0 || file.st_size != size) {
        throw Error("its ring did not arrive whole");
    }
    mapping_ = map_shared(memory.get(), size, PROT_READ | PROT_WRITE);
    if (!mapping_) throw system_failure("map its ring");
}

RingReader::~RingReader() {
    set_demand({});
    store(ring().closed, 1);
}

void RingReader::set_demand(const Demand& demand) {
    store(ring().details, demand.details);
    store(ring().hooks, demand.hooks);
}

char* RingReader::at(std::uint64_t position) const {
    return mapping_.get() + GCTAP_RING_HEADER_BYTES + (position & (capacity_ - 1));
}

std::int64_t RingReader::drain(bool writers_gone, const Visitor& visit) {
    store(ring().heartbeat, ++heartbeat_);
    const std::uint64_t written = load(ring().written);
    damaged_ = damaged_ || written - read_ > capacity_ || written % 8 != 0;
    std::int64_t visited = 0;
    bool in_gap = false;
    held_up_ = false;
    while (!damaged_ && read_ != written) {
        const auto& header = *reinterpret_cast<const gctap_record*>(at(read_));
        const std::uint32_t type = load(header.type);
        std::uint32_t size = load(header.size);
        held_up_ = type == GCTAP_RECORD_UNFINISHED && !writers_gone;
        if (held_up_) break;

        // A writer that died before it wrote its size left zeroes up to the next record.
        const bool gap = type == GCTAP_RECORD_UNFINISHED && size == 0;
        if (type == GCTAP_RECORD_UNFINISHED && !(gap && in_gap)) ++unfinished_;
        in_gap = gap;
        if (gap) size = sizeof header;

        const std::uint64_t span = gctap_record_span(size);
        damaged_ = size < sizeof header || span > written - read_ || span > capacity_ - (read_ & (capacity_ - 1));
        if (damaged_) break;
        const bool real = type != GCTAP_RECORD_UNFINISHED && type != GCTAP_RECORD_PADDING;
        if (real) record_.assign(at(read_) + sizeof header, size - sizeof header);
        std::memset(at(read_), 0, span);
        store(ring().read, read_ += span);
        if (real) {
            ++visited;
            visit(type, record_);
        }
    }
    return visited;
}

void RingReader::release_pages() {
    constexpr std::uint64_t most_kept = 64 << 10;
    if (read_ - released_ < most_kept) return;
    released_ = read_;
    madvise(mapping_.get(), GCTAP_RING_HEADER_BYTES + capacity_, MADV_DONTNEED);
}

std::int64_t RingReader::take_dropped() {
    const std::uint64_t dropped = load(ring().dropped) - dropped_seen_;
    constexpr std::uint64_t beyond_belief = std::uint64_t{1} << 40;
    damaged_ = damaged_ || dropped > beyond_belief;
    if (damaged_) return std::exchange(unfinished_, 0);
    dropped_seen_ += dropped;
    return static_cast<std::int64_t>(dropped) + std::exchange(unfinished_, 0);
}

std::uint64_t RingReader::shared(std::size_t index) const { return load(ring().shared[index]); }

void RingReader::share(std::size_t index, std::uint64_t value) { store(ring().shared[index], value); }

}  // namespace gctap
