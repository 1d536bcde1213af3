#pragma once

#include <gctap/source.h>
#include <sched.h>

#include <atomic>
#include <cstring>
#include <gctap/events.hpp>

#include "runtimes/shared/reach.h"

namespace gctap::jvmti {

/// The connection to gctap, which an attach can replace while other threads use it.
class Link {
public:
    /// Keeps the ring mapped for as long as it lives. With no connection, it wants nothing and sends nothing.
    class Use {
    public:
        explicit Use(Link& link) : link_(link) {
            ++link.users_;
            if (link.open_) source = link.source_;
        }
        Use(const Use&) = delete;
        ~Use() { --link_.users_; }

        bool wants(unsigned hook) const { return gctap_wants(&source, hook) != 0; }
        bool wants_detail(unsigned detail) const { return gctap_wants_detail(&source, detail) != 0; }
        /// gctap wants cycles whenever it has any plugin.
        bool wanted() const { return wants(GCTAP_HOOK_CYCLE_END); }

        template <class Head>
        void send(std::uint32_t type, const Head& head, const void* rest = nullptr, std::size_t rest_bytes = 0) const {
            if (char* room = reserve(sizeof head + rest_bytes)) {
                std::memcpy(room, &head, sizeof head);
                if (rest_bytes > 0) std::memcpy(room + sizeof head, rest, rest_bytes);
                gctap_ring_commit(room, type);
            }
        }

        char* reserve(std::size_t bytes) const {
            return source.ring != nullptr ? static_cast<char*>(gctap_ring_reserve(source.ring, source.capacity, bytes))
                                          : nullptr;
        }

        /// Whether a plugin wants more than the counts, times and sizes that are cheap enough to leave on for ever.
        bool wants_depth() const {
            constexpr std::uint64_t of_pauses = 1U << GCTAP_DETAIL_LAST_THREAD | 1U << GCTAP_DETAIL_REQUESTER |
                                                1U << GCTAP_DETAIL_REMEMBERED_SET | 1U << GCTAP_DETAIL_BUFFERS |
                                                1U << GCTAP_DETAIL_LOCAL_CYCLES | 1U << GCTAP_DETAIL_RESIDENCY |
                                                1U << GCTAP_DETAIL_STACKS | 1U << GCTAP_DETAIL_SAMPLING |
                                                1U << GCTAP_DETAIL_PHASES | 1U << GCTAP_DETAIL_PAUSE_WAITS;
            return wants(GCTAP_HOOK_HEAP_REGIONS) || wants(GCTAP_HOOK_ALLOC_CONTEXTS) ||
                   wants(GCTAP_HOOK_CARD_CLEANING) ||
                   (source.ring != nullptr &&
                    (__atomic_load_n(&source.ring->details, __ATOMIC_RELAXED) & of_pauses) != 0);
        }

        /// Samples take only the first half of the ring, so that they never cost a pause its place.
        bool has_room_to_spare() const {
            if (source.ring == nullptr) return false;
            const std::uint64_t read = __atomic_load_n(&source.ring->read, __ATOMIC_ACQUIRE);
            return __atomic_load_n(&source.ring->written, __ATOMIC_RELAXED) - read < source.capacity / 2;
        }

        std::uint64_t shared(unsigned word) const {
            return source.ring != nullptr ? __atomic_load_n(&source.ring->shared[word], __ATOMIC_ACQUIRE) : 0;
        }

        /// Says that a hook or a detail cannot be given after all.
        void withdraw(const char* name, const char* reason) const {
            gctap_publish(&source, &Unavailable(Ns(gctap_now())).name(name).reason(reason).raw.event);
        }

        gctap_source source{};

    private:
        Link& link_;
    };

    bool connect(const char* address, const char* fallback, const char* adapter) {
        open_ = reach_gctap(&source_, address, fallback, adapter) != 0;
        return open_;
    }

    /// The calling thread must hold no Use.
    void disconnect() {
        open_ = false;
        while (users_ > 0) sched_yield();
        gctap_disconnect(&source_);
    }

    bool open() const { return open_; }

private:
    gctap_source source_{};
    std::atomic<bool> open_ = false;
    std::atomic<int> users_ = 0;
};

/// Lets a piece of work take at most a hundredth of the time.
class TimeBudget {
public:
    template <class Work>
    void spend(Work work) {
        // Work this small is not worth putting off.
        constexpr std::int64_t negligible_ns = 100'000;
        const std::int64_t began = gctap_now();
        if (began < next_) return;
        work();
        // The clock also runs while this thread waits for a CPU, so one slow run alone proves nothing.
        const std::int64_t cost = gctap_now() - began;
        const std::int64_t usual = cost < last_cost_ ? cost : last_cost_;
        last_cost_ = cost;
        next_ = usual > negligible_ns ? began + 100 * usual : 0;
    }

private:
    std::int64_t next_ = 0;
    std::int64_t last_cost_ = 0;
};

}  // namespace gctap::jvmti
