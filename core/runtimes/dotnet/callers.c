/* Sends the events that the program's own calls cause, with their thread and stack. A frame is a module and a method's
 * token. gctap looks the names up in the module's file, since asking the runtime for them would switch it to a slower,
 * writable form of that module's metadata for good. */
#include "runtimes/dotnet/callers.h"

#include <sys/prctl.h>

/* The runtime fires an allocation's event after each 100 KB or so. */
enum { TICK_BYTES = 100 << 10, MOST_TICKS_A_SAMPLE = 1024, LONGEST_PATH = 512 };

/* Threads share these without a lock. A lost update costs one stack too many, or one module sent twice. */
static struct {
    uint64_t sent_modules[1024];
    probe_allowance triggers, samples, exceptions;
    uint32_t ticks_a_sample; /* less one */
    uint64_t draws;
} callers;

typedef struct walk {
    clr_info info;
    uintptr_t last_module;
    uint64_t last_hash;
    uint32_t count;
    dotnet_frame frames[PROBE_MOST_FRAMES];
} walk;

void dotnet_forget_modules(void) { memset(callers.sent_modules, 0, sizeof callers.sent_modules); }

/* The runtime's own id of a module is used again after an unloading, so a module goes by the hash of its path. */
static uint64_t send_module(clr_info info, uintptr_t module) {
    utf16 path[LONGEST_PATH];
    uint32_t length = 0;
    if (CLR_CALL(info, GetModuleInfo, module, NULL, LONGEST_PATH, &length, path, NULL) != 0 || length > LONGEST_PATH)
        return 0;
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (uint32_t at = 0; at < length; at++) hash = (hash ^ path[at]) * UINT64_C(0x100000001b3);
    uint64_t* sent = &callers.sent_modules[hash % PROBE_COUNT(callers.sent_modules)];
    if (__atomic_load_n(sent, __ATOMIC_ACQUIRE) == hash) return hash;
    dotnet_module_record* record = probe_reserve_spare(sizeof *record + length * sizeof *path);
    if (record == NULL) return 0;
    record->module = hash;
    memcpy(record + 1, path, length * sizeof *path);
    gctap_ring_commit(record, DOTNET_RECORD_MODULE);
    __atomic_store_n(sent, hash, __ATOMIC_RELEASE);
    return hash;
}

static hresult add_frame(uintptr_t function, uintptr_t address, uintptr_t frame, uint32_t context_size, void* context,
                         void* data) {
    (void)address, (void)frame, (void)context_size, (void)context;
    walk* stack = data;
    uintptr_t module = 0;
    uint32_t token = 0;
    /* Native code and the runtime's stubs have no function. */
    if (function == 0 || CLR_CALL(stack->info, GetFunctionInfo, function, NULL, &module, &token) != 0) return 0;
    if (module != stack->last_module) stack->last_hash = send_module(stack->info, stack->last_module = module);
    stack->frames[stack->count++] = (dotnet_frame){stack->last_hash, token};
    const hresult stop_walking = 1;
    return stack->count == PROBE_MOST_FRAMES ? stop_walking : 0;
}

/* Walks the stack at the cost of `allowance`, unless that is null. */
static void send_call(clr_info info, dotnet_call_record head, probe_allowance* allowance, const void* payload,
                      size_t size) {
    walk stack;
    stack.info = info;
    stack.last_module = stack.last_hash = stack.count = 0;
    head.tid = (uint32_t)probe_tid();
    prctl(PR_GET_NAME, head.thread);
    if (allowance != NULL) {
        const int64_t cpu = probe_clock(CLOCK_THREAD_CPUTIME_ID);
        CLR_CALL(info, DoStackSnapshot, 0, add_frame, 0, &stack, NULL, 0);
        probe_spend(allowance, head.time, probe_clock(CLOCK_THREAD_CPUTIME_ID) - cpu);
    }
    head.frames = stack.count;
    const size_t frame_bytes = stack.count * sizeof *stack.frames;
    const size_t whole = sizeof head + frame_bytes + size;
    char* room = head.id == DOTNET_TRIGGERED ? gctap_ring_reserve(probe_source.ring, probe_source.capacity, whole)
                                             : probe_reserve_spare(whole);
    if (room == NULL) return;
    memcpy(mempcpy(mempcpy(room, &head, sizeof head), stack.frames, frame_bytes), payload, size);
    gctap_ring_commit(room, DOTNET_RECORD_CALL);
}

/* The small allocation that happens to fill the nursery says little, so it gets no stack. */
void dotnet_send_trigger(clr_info info, uint32_t version, const void* payload, size_t size) {
    uint32_t reason = 0;
    if (size < sizeof reason) return;
    memcpy(&reason, payload, sizeof reason);
    const int64_t now = gctap_now();
    const int walks =
        reason != 0 && probe_wants_detail(GCTAP_DETAIL_STACKS) && probe_can_afford(&callers.triggers, now);
    send_call(info, (dotnet_call_record){now, DOTNET_TRIGGERED, version, .weight = 1}, walks ? &callers.triggers : NULL,
              payload, size);
}

void dotnet_send_exception(clr_info info, uint32_t what, uintptr_t exception) {
    uintptr_t type = 0;
    uintptr_t module = 0;
    uint32_t token = 0;
    if (CLR_CALL(info, GetClassFromObject, exception, &type) != 0 ||
        CLR_CALL(info, GetClassIDInfo, type, &module, &token) != 0) {
        return;
    }
    const int64_t now = gctap_now();
    const int walks =
        what == DOTNET_THROW && probe_wants_detail(GCTAP_DETAIL_STACKS) && probe_can_afford(&callers.exceptions, now);
    const dotnet_frame payload = {send_module(info, module), token};
    send_call(info, (dotnet_call_record){now, what, .weight = 1}, walks ? &callers.exceptions : NULL, &payload,
              sizeof payload);
}

/* A number from 0 up to 1, by SplitMix64. */
static double draw(void) {
    uint64_t bits = __atomic_add_fetch(&callers.draws, UINT64_C(0x9e3779b97f4a7c15), __ATOMIC_RELAXED);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (double)(bits >> 11) / (double)(UINT64_C(1) << 53);
}

/* Keeps a random part of the runtime's events, which shrinks while stacks cost more than their allowance. The chance is
 * fixed before the draw, so weighing each sample by it leaves the estimates unbiased. */
void dotnet_sample_allocation(clr_info info, uint32_t version, const void* payload, size_t size) {
    enum { AMOUNT_AT = 10 };
    uint64_t bytes = 0;
    if (size < AMOUNT_AT + sizeof bytes || !probe_wants_detail(GCTAP_DETAIL_SAMPLING)) return;
    memcpy(&bytes, (const char*)payload + AMOUNT_AT, sizeof bytes);
    const uint32_t ticks = __atomic_load_n(&callers.ticks_a_sample, __ATOMIC_RELAXED) + 1;
    const double chance = (double)bytes / TICK_BYTES / ticks;
    if (draw() >= chance) return;

    const int64_t now = gctap_now();
    const dotnet_call_record head = {now, DOTNET_ALLOCATION_TICK, version, .weight = chance < 1 ? 1 / chance : 1};
    send_call(info, head, &callers.samples, payload, size);
    const uint32_t next = probe_can_afford(&callers.samples, now) ? ticks - (ticks + 7) / 8 : ticks + (ticks + 7) / 8;
    if (next >= 1 && next <= MOST_TICKS_A_SAMPLE) __atomic_store_n(&callers.ticks_a_sample, next - 1, __ATOMIC_RELAXED);
}
