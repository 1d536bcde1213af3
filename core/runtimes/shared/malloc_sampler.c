#include "runtimes/shared/probe.h"

#include <link.h>

#include "runtimes/shared/imports.h"
#include "runtimes/shared/malloc_sampler.h"

enum { LEAST_INTERVAL = 256 << 10, MOST_INTERVAL = 64 << 20 };
enum { MOST_LIBRARIES = 1024, STRIPE_BITS = 7, BUCKET_BITS = 13, BUCKET_SLOTS = 8 };
/* The loader lists a library before it has bound its imports, so one that does not fit is tried again. */
enum { MOST_TRIES = 3 };

/* F(name) */
#define ALLOCATOR_FUNCTIONS(F) F(malloc) F(calloc) F(realloc) F(free) F(posix_memalign) F(aligned_alloc)
#define FUNCTION_INDEX(name) name##_index,
enum { ALLOCATOR_FUNCTIONS(FUNCTION_INDEX) FUNCTION_COUNT };

typedef struct library {
    const void* headers; /* null if this entry is free */
    int is_loaded, is_wrapped, tries;
    wrapping wraps[FUNCTION_COUNT];
} library;

/* Threads are told apart by their stacks, since thread-local storage can itself call malloc. Two that share a stripe
 * only disturb each other's count. */
typedef struct stripe {
    _Alignas(64) int64_t bytes_left;
    int64_t interval; /* from which that was drawn */
    uint64_t random;
    char busy;
} stripe;

typedef struct tables {
    stripe stripes[1 << STRIPE_BITS];
    /* It is small enough to stay in the processor's cache, and spares most calls of free a look at their bucket. */
    uint8_t bucket_sizes[1 << BUCKET_BITS];
    void* buckets[1 << BUCKET_BITS][BUCKET_SLOTS];
    library libraries[MOST_LIBRARIES];
} tables;

static struct {
    tables* tables;
    const malloc_client* client;
    int sampling;
    void* functions[FUNCTION_COUNT];
    int64_t interval, paced_at, spent_ns;
    unsigned long long loads_seen;
} sampler;

#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_RELAXED)
#define STORE(word, value) __atomic_store_n(&(word), (value), __ATOMIC_RELAXED)
#define REAL(name) ((__typeof__(name)*)sampler.functions[name##_index])

static size_t hash(uintptr_t key, int bits) { return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits); }

/* Gaps that are spread evenly up to twice the interval sample a block in proportion to its size, as exponential ones
 * do, and need no logarithm. A block stands for the interval each time that it is hit. */
static int64_t draw_hits(stripe* own) {
    int64_t weight = 0;
    int64_t left = LOAD(own->bytes_left);
    for (int draws = 0; left < 0; draws++) {
        weight += own->interval;
        own->interval = LOAD(sampler.interval);
        if (draws == 16) {
            weight -= left;
            left = 0;
        }
        own->random = own->random * UINT64_C(6364136223846793005) + 1 + 2 * (uintptr_t)own;
        left += 1 + (int64_t)((own->random >> 32) * (uint64_t)own->interval >> 31);
    }
    STORE(own->bytes_left, left);
    return weight;
}

/* Stacks get about a hundredth of one processor. */
static void pace(int64_t began) {
    enum { PERIOD_NS = 50000000, LONGEST_WALK_NS = 500000 };
    const int64_t now = gctap_now();
    const int64_t cost = now - began < LONGEST_WALK_NS ? now - began : LONGEST_WALK_NS;
    const int64_t spent = __atomic_add_fetch(&sampler.spent_ns, cost, __ATOMIC_RELAXED);
    const int64_t elapsed = now - LOAD(sampler.paced_at);
    if (elapsed < PERIOD_NS && spent < PERIOD_NS / 50) return;
    const int64_t interval = LOAD(sampler.interval);
    if (spent * 100 > elapsed && interval < MOST_INTERVAL) STORE(sampler.interval, interval * 2);
    if (spent * 300 < elapsed && interval > LEAST_INTERVAL) STORE(sampler.interval, interval / 2);
    STORE(sampler.paced_at, now);
    STORE(sampler.spent_ns, 0);
}

static void** free_slot_for(void* block) {
    void** bucket = sampler.tables->buckets[hash((uintptr_t)block, BUCKET_BITS)];
    for (int i = 0; i < BUCKET_SLOTS; i++) {
        if (__sync_bool_compare_and_swap(&bucket[i], NULL, block)) return &bucket[i];
    }
    return NULL;
}

static __attribute__((noinline)) int take_sample(stripe* own, void* block, size_t size) {
    if (__atomic_test_and_set(&own->busy, __ATOMIC_ACQUIRE)) return 0;
    const int saved_errno = errno;
    const int64_t began = gctap_now();
    const probe_native_record record = {(uintptr_t)block, (int64_t)size, draw_hits(own)};
    /* Code that is not wrapped may have freed an earlier block of this address. */
    malloc_note_free(block);
    void** slot = record.weight > 0 ? free_slot_for(block) : NULL;
    const int sent = slot != NULL && sampler.client->send(&record);
    if (sent) __atomic_add_fetch(&sampler.tables->bucket_sizes[hash(record.id, BUCKET_BITS)], 1, __ATOMIC_RELEASE);
    if (slot != NULL && !sent) STORE(*slot, NULL);
    pace(began);
    errno = saved_errno;
    __atomic_clear(&own->busy, __ATOMIC_RELEASE);
    return sent;
}

static inline int note_block(void* block, size_t size) {
    if (block == NULL || !LOAD(sampler.sampling)) return 0;
    stripe* own = &sampler.tables->stripes[hash((uintptr_t)__builtin_frame_address(0) >> 20, STRIPE_BITS)];
    const int64_t left = LOAD(own->bytes_left) - (int64_t)size;
    STORE(own->bytes_left, left);
    return left < 0 && take_sample(own, block, size);
}

int malloc_note_block(void* block, size_t size) { return note_block(block, size); }

static __attribute__((noinline)) void forget(void* block, size_t bucket) {
    for (int i = 0; i < BUCKET_SLOTS; i++) {
        void** slot = &sampler.tables->buckets[bucket][i];
        if (LOAD(*slot) != block || !__sync_bool_compare_and_swap(slot, block, NULL)) continue;
        __atomic_sub_fetch(&sampler.tables->bucket_sizes[bucket], 1, __ATOMIC_RELAXED);
        const probe_native_record record = {(uintptr_t)block};
        sampler.client->send(&record);
    }
}

void malloc_note_free(void* block) {
    if (block == NULL || !LOAD(sampler.sampling)) return;
    const size_t bucket = hash((uintptr_t)block, BUCKET_BITS);
    if (LOAD(sampler.tables->bucket_sizes[bucket]) != 0) forget(block, bucket);
}

static inline void* noted(void* block, size_t size) {
    int (*is_in_own_allocator)(void) = sampler.client->is_in_own_allocator;
    if (is_in_own_allocator == NULL || !is_in_own_allocator()) note_block(block, size);
    return block;
}

static void* on_malloc(size_t size) { return noted(REAL(malloc)(size), size); }
static void* on_calloc(size_t count, size_t size) { return noted(REAL(calloc)(count, size), count * size); }
static void* on_aligned_alloc(size_t alignment, size_t size) {
    return noted(REAL(aligned_alloc)(alignment, size), size);
}

static void* on_realloc(void* block, size_t size) {
    malloc_note_free(block);
    return noted(REAL(realloc)(block, size), size);
}

static void on_free(void* block) {
    malloc_note_free(block);
    REAL(free)(block);
}

static int on_posix_memalign(void** block, size_t alignment, size_t size) {
    const int error = REAL(posix_memalign)(block, alignment, size);
    if (error == 0) noted(*block, size);
    return error;
}

#define FUNCTION_ENTRY(name) {#name, (void*)on_##name},
static const struct {
    const char* name;
    void* wrapper;
} functions[] = {ALLOCATOR_FUNCTIONS(FUNCTION_ENTRY)};

/* Nothing can be wrapped from here, as looking up a symbol takes the loader's locks in the other order. */
static int note_library(struct dl_phdr_info* loaded, size_t size, void* data) {
    (void)size, (void)data;
    library* spare = NULL;
    for (library* each = sampler.tables->libraries; each < sampler.tables->libraries + MOST_LIBRARIES; each++) {
        if (each->headers == loaded->dlpi_phdr) return !(each->is_loaded = 1);
        if (each->headers == NULL && spare == NULL) spare = each;
    }
    if (spare != NULL) *spare = (library){loaded->dlpi_phdr, 1};
    return 0;
}

static void list_libraries(void) {
    library* libraries = sampler.tables->libraries;
    for (int i = 0; i < MOST_LIBRARIES; i++) {
        if (libraries[i].headers != NULL) libraries[i].is_loaded = 0;
    }
    dl_iterate_phdr(note_library, NULL);
    for (int i = 0; i < MOST_LIBRARIES; i++) {
        if (libraries[i].headers != NULL && !libraries[i].is_loaded) libraries[i].headers = NULL;
    }
}

/* The wrappers call the process's usual allocator. A library that has another, or that some other tool has wrapped, is
 * left alone. */
static int wrap_library(library* each) {
    void* targets[FUNCTION_COUNT];
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        targets[i] = imported_function(each->headers, functions[i].name);
        if (targets[i] == sampler.client->own_free || targets[i] == functions[i].wrapper) targets[i] = NULL;
        if (targets[i] != NULL && targets[i] != sampler.functions[i]) return 0;
    }
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        if (targets[i] != NULL) wrap_import(&each->wraps[i], each->headers, functions[i].name, functions[i].wrapper);
    }
    return 1;
}

static int count_loads(struct dl_phdr_info* loaded, size_t size, void* count) {
    (void)size;
    *(unsigned long long*)count = loaded->dlpi_adds;
    return 1;
}

static int start(const malloc_client* client) {
    if (sampler.tables == NULL) {
        void* room = mmap(NULL, sizeof(tables), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (room == MAP_FAILED) return 0;
        sampler.tables = room;
        /* A program that takes the address of one of these exports a stub of its own under that name. */
        Dl_info found;
        for (int i = 0; i < FUNCTION_COUNT; i++) {
            sampler.functions[i] = dlsym(RTLD_DEFAULT, functions[i].name);
            const ElfW(Sym)* symbol = NULL;
            if (dladdr1 != NULL && dladdr1(sampler.functions[i], &found, (void**)&symbol, RTLD_DL_SYMENT) &&
                symbol != NULL && symbol->st_shndx == SHN_UNDEF) {
                sampler.functions[i] = imported_function(found.dli_fbase, functions[i].name);
            }
        }
    }
    memset(sampler.tables->bucket_sizes, 0, sizeof sampler.tables->bucket_sizes);
    memset(sampler.tables->buckets, 0, sizeof sampler.tables->buckets);
    sampler.client = client;
    sampler.interval = LEAST_INTERVAL;
    sampler.loads_seen = 0;
    __atomic_store_n(&sampler.sampling, 1, __ATOMIC_SEQ_CST);
    return 1;
}

int malloc_follow(const malloc_client* client) {
    if (!sampler.sampling && !start(client)) return 0;
    unsigned long long loads = 0;
    dl_iterate_phdr(count_loads, &loads);
    if (loads == sampler.loads_seen) return 1;
    sampler.loads_seen = loads;
    list_libraries();
    for (library* each = sampler.tables->libraries; each < sampler.tables->libraries + MOST_LIBRARIES; each++) {
        if (each->headers == NULL || each->is_wrapped || each->tries == MOST_TRIES) continue;
        each->is_wrapped = wrap_library(each);
        if (!each->is_wrapped && ++each->tries < MOST_TRIES) sampler.loads_seen = 0;
    }
    return 1;
}

/* The loader cannot unmap a library while it calls this. */
static int unwrap_library(struct dl_phdr_info* loaded, size_t size, void* data) {
    (void)size, (void)data;
    for (library* each = sampler.tables->libraries; each < sampler.tables->libraries + MOST_LIBRARIES; each++) {
        if (each->headers != loaded->dlpi_phdr) continue;
        for (int i = 0; i < FUNCTION_COUNT; i++) unwrap(&each->wraps[i]);
        each->is_wrapped = each->tries = 0;
    }
    return 0;
}

void malloc_stop(void) {
    if (!sampler.sampling) return;
    STORE(sampler.sampling, 0);
    dl_iterate_phdr(unwrap_library, NULL);
}
