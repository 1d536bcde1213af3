/* Writes a heap snapshot when `gctap heap` asks. An idle program runs none of the probe's callbacks, so one thread
 * sleeps on the ring's word, and interrupts the isolate as Node itself does for a worker's snapshot. */
#include "snapshots.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "runtimes/shared/dump_writer.h"

enum { MOST_OFFERS = 256, V8_CONTINUE = 0, V8_ABORT = 1 };

/* v8::OutputStream */
typedef struct output_stream {
    const struct stream_methods {
        void (*destroy)(struct output_stream*);
        void (*destroy_and_free)(struct output_stream*);
        void (*end)(struct output_stream*);
        int (*chunk_size)(struct output_stream*);
        int (*write)(struct output_stream*, char*, int);
        int (*write_statistics)(struct output_stream*, char*, int);
    } * methods;
    probe_dump dump;
} output_stream;

/* F(result, name, parameters, symbol) */
#define SNAPSHOT_FUNCTIONS(F)                                                                                     \
    F(void, interrupt, (void*, void (*)(void*), void*), "_ZN4node16RequestInterruptEPNS_11EnvironmentEPFvPvES2_") \
    F(void*, profiler, (void*), "_ZN2v87Isolate15GetHeapProfilerEv")                                              \
    F(void, serialize, (void*, output_stream*, int),                                                              \
      "_ZNK2v812HeapSnapshot9SerializeEPNS_12OutputStreamENS0_19SerializationFormatE")                            \
    F(void, destroy, (void*), "_ZN2v812HeapSnapshot6DeleteEv")                                                    \
    F(void, forget_objects, (void*), "_ZN2v812HeapProfiler14ClearObjectIdsEv")                                    \
    F(int, open_scope, (void*, void**), "napi_open_handle_scope")                                                 \
    F(int, close_scope, (void*, void*), "napi_close_handle_scope")                                                \
    F(int, start_thread, (pthread_t*, const pthread_attr_t*, void* (*)(void*), void*), "pthread_create")          \
    F(int, set_stack_size, (pthread_attr_t*, size_t), "pthread_attr_setstacksize")                                \
    F(int, mask_signals, (int, const sigset_t*, sigset_t*), "pthread_sigmask")

/* The type of its second argument has a new name from Node 26. */
static const char* const names_of_take[] = {
    "_ZN2v812HeapProfiler16TakeHeapSnapshotEPNS_15ActivityControlEPNS0_18ObjectNameResolverEbb",
    "_ZN2v812HeapProfiler16TakeHeapSnapshotEPNS_15ActivityControlEPNS0_19ContextNameResolverEbb"};

typedef struct offer {
    void* env; /* Node-API's; null if this entry is free */
    void* environment;
    const int64_t* used_bytes;
    int tid;
    uint64_t request;
} offer;

static struct {
    SNAPSHOT_FUNCTIONS(V8_POINTER)
    void* (*take)(void* profiler, void* control, void* resolver, _Bool hide_internals, _Bool capture_numbers);
    int tried, ready;
    int taking_tid;       /* the thread that is in `take`, or 0 */
    pthread_mutex_t lock; /* keeps an environment from being freed while it is interrupted */
    offer offers[MOST_OFFERS];
} snapshots = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void do_nothing(output_stream* stream) { (void)stream; }

static int chunk_size(output_stream* stream) {
    (void)stream;
    return 1 << 16;
}

static int write_chunk(output_stream* stream, char* bytes, int size) {
    return probe_write_dump(&stream->dump, bytes, (size_t)size) ? V8_CONTINUE : V8_ABORT;
}

static void write_snapshot(void* data) {
    static const struct stream_methods methods = {do_nothing, do_nothing, do_nothing, chunk_size, write_chunk, NULL};
    offer* own = data;
    const int saved_errno = errno;
    output_stream stream = {&methods};
    pthread_mutex_lock(&snapshots.lock);
    void* env = own->tid == probe_tid() ? own->env : NULL;
    const uint64_t request = env != NULL ? __atomic_exchange_n(&own->request, 0, __ATOMIC_RELAXED) : 0;
    pthread_mutex_unlock(&snapshots.lock);
    if (probe_begin_dump(&stream.dump, request)) {
        void* scope = NULL;
        void* profiler = snapshots.profiler(v8.isolate());
        __atomic_store_n(&snapshots.taking_tid, probe_tid(), __ATOMIC_RELAXED);
        void* snapshot = snapshots.open_scope(env, &scope) == 0 ? snapshots.take(profiler, NULL, NULL, 1, 0) : NULL;
        __atomic_store_n(&snapshots.taking_tid, 0, __ATOMIC_RELAXED);
        if (snapshot != NULL) {
            snapshots.serialize(snapshot, &stream, 0);
            snapshots.destroy(snapshot);
            /* V8 would else follow each object that moves, in every collection from now on. */
            snapshots.forget_objects(profiler);
            /* The snapshot took several times the heap's size, and malloc would keep most of that. */
            int (*trim)(size_t);
            if (PROBE_FIND(trim, RTLD_DEFAULT, "malloc_trim")) trim(0);
        } else {
            stream.dump.failure = "V8 made no snapshot";
        }
        if (scope != NULL) snapshots.close_scope(env, scope);
        probe_end_dump(&stream.dump);
    }
    errno = saved_errno;
}

int node_takes_snapshot(int64_t tid) { return __atomic_load_n(&snapshots.taking_tid, __ATOMIC_RELAXED) == tid; }

static void interrupt_fullest(uint64_t request) {
    pthread_mutex_lock(&snapshots.lock);
    offer* fullest = NULL;
    int64_t most = -1;
    for (offer* each = snapshots.offers; each < snapshots.offers + MOST_OFFERS; each++) {
        const int64_t used = each->env != NULL ? __atomic_load_n(each->used_bytes, __ATOMIC_RELAXED) : -1;
        if (used <= most) continue;
        most = used;
        fullest = each;
    }
    if (fullest != NULL) {
        fullest->request = request;
        snapshots.interrupt(fullest->environment, write_snapshot, fullest);
    }
    pthread_mutex_unlock(&snapshots.lock);
}

static void* await_requests(void* word) {
    prctl(PR_SET_NAME, "gctap");
    while (syscall(SYS_futex, word, FUTEX_WAIT, 0, NULL, NULL, 0) == 0 || errno == EAGAIN || errno == EINTR) {
        const uint64_t request = probe_take_dump_request();
        if (request != 0) interrupt_fullest(request);
    }
    return NULL;
}

static int start_waiting(void) {
#define SNAPSHOT_FIND(result, name, parameters, symbol) PROBE_FIND(snapshots.name, RTLD_DEFAULT, symbol)&&
    if (!(SNAPSHOT_FUNCTIONS(SNAPSHOT_FIND) 1)) return 0;
    for (size_t i = 0; i < PROBE_COUNT(names_of_take) && snapshots.take == NULL; i++) {
        (void)PROBE_FIND(snapshots.take, RTLD_DEFAULT, names_of_take[i]);
    }
    if (snapshots.take == NULL) return 0;
    /* The program's signals must go to its own threads. */
    sigset_t all, before;
    sigfillset(&all);
    snapshots.mask_signals(SIG_SETMASK, &all, &before);
    /* The usual 8 MB would count against a limit on the program's address space. */
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    snapshots.set_stack_size(&attributes, (size_t)256 << 10);
    pthread_t thread;
    const int failed =
        snapshots.start_thread(&thread, &attributes, await_requests, &probe_source.ring->shared[RING_DUMP_WORD]);
    pthread_attr_destroy(&attributes);
    snapshots.mask_signals(SIG_SETMASK, &before, NULL);
    return !failed;
}

/* It is called twice for a thread that ends, and the entry can have changed hands in between. */
static void withdraw(void* data) {
    offer* own = data;
    if (probe_source.ring == NULL) return;
    pthread_mutex_lock(&snapshots.lock);
    if (own->tid == probe_tid()) *own = (offer){NULL};
    pthread_mutex_unlock(&snapshots.lock);
}

void node_offer_snapshots(void* env, void* environment, const int64_t* used_bytes) {
    pthread_mutex_lock(&snapshots.lock);
    if (!snapshots.tried) snapshots.ready = start_waiting();
    snapshots.tried = 1;
    for (offer* each = snapshots.offers; snapshots.ready && each < snapshots.offers + MOST_OFFERS; each++) {
        if (each->env != NULL) continue;
        *each = (offer){env, environment, used_bytes, probe_tid(), 0};
        v8.at_exit(environment, withdraw, each);
        v8.at_cleanup(env, withdraw, each);
        break;
    }
    pthread_mutex_unlock(&snapshots.lock);
}
