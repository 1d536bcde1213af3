/* What runs at each collection. CPython runs one at a time, so this state needs no lock. */
#include "python.h"
#include "records.h"

enum { MOST_ARENAS = 100000 }; /* their addresses fit in one record */

static struct {
    int connected;
    int forked; /* and has not tried to connect since */
    int free_threaded;
    int has_subinterpreters;
    int surveying;
    int64_t began;
    cpython_record record;
    int timing;
    probe_stopwatch watch;
    probe_allowance surveys[2]; /* of local collections, and of global ones */
    int64_t thresholds[3];      /* as gctap last heard them */
    int64_t thresholds_read_at;
} python;

static PROBE_THREAD_LOCAL int own_tid;

/* Interpreters with a lock of their own allocate arenas at the same time. */
static struct {
    py_arena_allocator next;
    uint8_t shift;
    uint32_t count;
    uint32_t slots_used;
    uint64_t* slots;
} arenas;

/* Each has a collector of its own, which has no callback of ours. The newest interpreter heads the list. */
static void look_for_subinterpreters(void) {
    if (!python.connected || py.PyInterpreterState_Head() == py.PyInterpreterState_Main() ||
        __atomic_exchange_n(&python.has_subinterpreters, 1, __ATOMIC_RELAXED)) {
        return;
    }
    static const char reason[] = "the program runs subinterpreters, and gctap sees only the main one's collections";
    probe_withdraw("pause_end", reason);
    probe_withdraw("cpu_sample", reason);
}

static void share_arenas(void) {
    if (!python.connected || probe_source.ring == NULL) return;
    uint64_t* shared = probe_source.ring->shared;
    shared[CPYTHON_ARENA_LIST] = (uintptr_t)arenas.slots;
    shared[CPYTHON_ARENA_LIST_LENGTH] = __atomic_load_n(&arenas.slots_used, __ATOMIC_RELAXED);
    shared[CPYTHON_ARENA_BYTES] = UINT64_C(1) << arenas.shift;
    shared[CPYTHON_ARENA_COUNT] = __atomic_load_n(&arenas.count, __ATOMIC_RELAXED);
}

static void* allocate_arena(void* context, size_t size) {
    look_for_subinterpreters();
    void* arena = arenas.next.allocate(context, size);
    /* The frame stack takes its chunks here too. */
    if (size != (size_t)1 << arenas.shift) return arena;
    cpython_after_arena(arena != NULL);
    if (arena == NULL) return NULL;
    __atomic_add_fetch(&arenas.count, 1, __ATOMIC_RELAXED);
    for (uint32_t i = 0; i < MOST_ARENAS; i++) {
        if (arenas.slots[i] != 0 || !__sync_bool_compare_and_swap(&arenas.slots[i], 0, (uintptr_t)arena)) continue;
        for (uint32_t used; (used = __atomic_load_n(&arenas.slots_used, __ATOMIC_RELAXED)) <= i;) {
            __sync_bool_compare_and_swap(&arenas.slots_used, used, i + 1);
        }
        break;
    }
    share_arenas();
    return arena;
}

static void release_arena(void* context, void* arena, size_t size) {
    if (size == (size_t)1 << arenas.shift) {
        __atomic_sub_fetch(&arenas.count, 1, __ATOMIC_RELAXED);
        uint32_t i = __atomic_load_n(&arenas.slots_used, __ATOMIC_RELAXED);
        while (i > 0 && arenas.slots[i - 1] != (uintptr_t)arena) i--;
        if (i > 0) __atomic_store_n(&arenas.slots[i - 1], 0, __ATOMIC_RELAXED);
        share_arenas();
    }
    arenas.next.release(context, arena, size);
}

void cpython_watch_arenas(int minor) {
    arenas.slots = probe_map(MOST_ARENAS * sizeof *arenas.slots);
    if (arenas.slots == NULL) return;
    arenas.shift = minor >= 10 && sizeof(void*) == 8 ? 20 : 18;
    py.PyObject_GetArenaAllocator(&arenas.next);
    py_arena_allocator watching = {arenas.next.context, allocate_arena, release_arena};
    py.PyObject_SetArenaAllocator(&watching);
}

void cpython_leave_parent(void) {
    if (!python.connected && !python.forked) return;
    probe_leave_parent();
    memset(&python, 0, sizeof python);
    python.forked = 1;
    own_tid = 0;
}

/* Returns how many there are. Those that the interpreter started with are kept, for the child of a fork to compare. */
static size_t read_thresholds(gctap_gc_setting settings[3]) {
    static const char* const names[] = {"threshold0", "threshold1", "threshold2"};
    static int64_t defaults[PROBE_COUNT(names)];
    static size_t known;
    py_object* thresholds = py.get_threshold != NULL ? py.PyObject_CallObject(py.get_threshold, NULL) : NULL;
    size_t count = 0;
    for (; thresholds != NULL && count < PROBE_COUNT(names); count++) {
        py_object* item = py.PyTuple_GetItem(thresholds, (ssize_t)count);
        if (item == NULL) break;
        const int64_t value = py.PyLong_AsLong(item);
        if (count == known) defaults[known++] = value;
        settings[count] = probe_setting(names[count], value, value != defaults[count]);
    }
    py.Py_DecRef(thresholds);
    py.PyErr_Clear();
    return count;
}

/* Programs set them as they start, which is after the probe has come. */
static void follow_thresholds(int64_t now) {
    enum { PERIOD_NS = 10000000 };
    if (!probe_wants(GCTAP_HOOK_SETTINGS_CHANGED) || now - python.thresholds_read_at < PERIOD_NS) return;
    python.thresholds_read_at = now;
    gctap_gc_setting settings[3];
    const size_t count = read_thresholds(settings);
    int changed = 0;
    for (size_t i = 0; i < count; i++) {
        changed |= settings[i].number != python.thresholds[i];
        python.thresholds[i] = settings[i].number;
    }
    gctap_settings_changed event;
    GCTAP_BEGIN(&event, GCTAP_HOOK_SETTINGS_CHANGED, now);
    GCTAP_SET_LIST(&event, settings, settings, count);
    if (changed) probe_publish(&event.event);
}

static void announce(int64_t earlier) {
    static const char no_cards[] = "CPython has no cards or remembered set: it counts references";
    static const char no_samples[] = "CPython has no sampler of allocations";
    const char* full_version = py.Py_GetVersion();
    python.free_threaded = strstr(full_version, "free-threading") != NULL;
    const char* no_arenas = arenas.count == 0 ? "this interpreter does not allocate with pymalloc" : NULL;
    const char* no_classes = py.print_allocator == NULL ? "this interpreter does not export its size classes" : NULL;
    const char* no_stacks =
        cpython_prepare_stacks() ? NULL : "CPython 3.8 does not export its frames; use 3.9 or later";
    const char* no_native =
        python.free_threaded ? "gctap takes the stack of an allocation only under the GIL" : no_stacks;
    const probe_capability capabilities[] = {
        {"stop", python.free_threaded ? "CPython does not tell when it stops all threads for other reasons" : NULL},
        {"stall"},
        {"heap_regions", no_arenas},
        {"residency", no_arenas},
        {"alloc_contexts", no_arenas != NULL ? no_arenas : no_classes},
        {"threads", "CPython does not count what each thread allocates"},
        {"card_cleaning", no_cards},
        {"card_refinement", no_cards},
        {"remembered_set", no_cards},
        {"last_thread", python.free_threaded ? "CPython does not tell which thread stopped last"
                                             : "the thread that collects holds the GIL, so there is none to wait for"},
        {"buffers", "CPython has no thread-local allocation buffers"},
        {"stacks", no_stacks},
        {"native", no_native},
        {"native_sites", no_native},
        {"sampling", no_samples},
        {"allocation_sample", no_samples},
        {"survivors", no_samples},
        {"memory_use", "CPython keeps no classes or buffers apart from its other objects"},
        {"phases", "CPython does not time the phases of a collection"},
        {"pause_waits", "gctap measures what pauses wait for only in a JVM"},
    };
    char version[32];
    snprintf(version, sizeof version, "%.*s", (int)strcspn(full_version, " "), full_version);
    gctap_process_start start;
    GCTAP_BEGIN(&start, GCTAP_HOOK_PROCESS_START, gctap_now());
    GCTAP_SET(&start, runtime, "CPython");
    GCTAP_SET(&start, version, version);
    GCTAP_SET(&start, collector, "cycle collector");
    if (cpython_title[0] != '\0') GCTAP_SET(&start, title, cpython_title);
    gctap_gc_setting settings[3];
    const size_t thresholds = read_thresholds(settings);
    for (size_t i = 0; i < thresholds; i++) python.thresholds[i] = settings[i].number;
    GCTAP_SET_LIST(&start, settings, settings, thresholds);
    if (earlier >= 0) GCTAP_SET(&start, unobserved_cycles, earlier);
    probe_announce(&start, capabilities, PROBE_COUNT(capabilities));
}

int cpython_connect(int64_t earlier) {
    if (probe_source.ring != NULL) return 1;
    python.forked = 0;
    if (!probe_connect("cpython")) return 0;
    python.connected = 1;
    announce(earlier);
    python.record.cycle = earlier > 0 ? earlier : 0;
    python.record.arena_shift = arenas.count > 0 ? arenas.shift : 0;
    share_arenas();
    cpython_follow_native(!python.free_threaded);
    return 1;
}

static void send_record(uint32_t type, uint32_t addresses, const char* text, size_t length) {
    python.record.arenas = arenas.count;
    python.record.addresses = addresses;
    const size_t list = addresses * sizeof *arenas.slots;
    char* room = gctap_ring_reserve(probe_source.ring, probe_source.capacity, sizeof python.record + list + length);
    if (room == NULL) return;
    memcpy(room, &python.record, sizeof python.record);
    if (list > 0) memcpy(room + sizeof python.record, arenas.slots, list);
    if (length > 0) memcpy(room + sizeof python.record + list, text, length);
    gctap_ring_commit(room, type);
}

static int wants_classes(void) {
    return probe_wants(GCTAP_HOOK_ALLOC_CONTEXTS) && py.print_allocator != NULL &&
           (python.record.global || probe_wants_detail(GCTAP_DETAIL_LOCAL_CYCLES));
}

static void send_survey(uint32_t type) {
    const int64_t cpu = probe_clock(CLOCK_THREAD_CPUTIME_ID);
    char* text = NULL;
    size_t length = 0;
    FILE* stream = wants_classes() ? open_memstream(&text, &length) : NULL;
    if (stream != NULL) {
        py.print_allocator(stream);
        fclose(stream);
    }
    if (type == CPYTHON_RECORD_START) python.record.time = gctap_now();
    const uint32_t addresses = probe_wants(GCTAP_HOOK_HEAP_REGIONS) ? arenas.slots_used : 0;
    send_record(type, addresses, text, text != NULL ? length : 0);
    free(text);
    /* What gctap does with a survey counts too, or it could not keep up with young collections. */
    const int64_t gctap_ns = 20000 + 200 * (int64_t)addresses;
    probe_spend(&python.surveys[python.record.global], python.record.time,
                probe_clock(CLOCK_THREAD_CPUTIME_ID) - cpu + gctap_ns);
}

/* The items of a callback's `info` are the generation and the objects collected, in that order. Looking one up by name
 * would make a string each time. Returns -1 if there is none. */
static long item_at(py_object* info, int index) {
    ssize_t position = 0;
    py_object* value = NULL;
    for (int i = 0; i <= index; i++) {
        if (!py.PyDict_Next(info, &position, NULL, &value)) return -1;
    }
    const long number = py.PyLong_AsLong(value);
    if (number < 0) py.PyErr_Clear();
    return number;
}

/* The exception that ended the program is still in sys.last_type at the collection with which its exit begins. At a
 * prompt, that is only the last one that was printed. */
static void look_for_memory_error(void) {
    py_object* uncaught = py.memory_error != NULL ? py.PySys_GetObject("last_type") : NULL;
    if (uncaught != NULL && py.PyErr_GivenExceptionMatches(uncaught, *py.memory_error) &&
        py.PySys_GetObject("ps1") == NULL)
        probe_publish_fatal_refusal("MemoryError");
}

static void start_collection(py_object* info) {
    cpython_record* record = &python.record;
    const long generation = item_at(info, 0);
    if (generation < 0) return;
    look_for_subinterpreters();
    if (own_tid == 0) own_tid = probe_tid();
    record->cycle++;
    record->tid = own_tid;
    record->generation = (uint8_t)generation;
    record->global = record->generation == 2 || python.free_threaded;
    record->cause = cpython_asked ? CPYTHON_BY_PROGRAM : CPYTHON_BY_THRESHOLD;
    if (record->generation == 2 && !cpython_asked && !py.Py_IsInitialized()) record->cause = CPYTHON_BY_EXIT;
    if (record->cause == CPYTHON_BY_EXIT) look_for_memory_error();
    if (record->cause != CPYTHON_BY_EXIT && probe_wants_detail(GCTAP_DETAIL_STACKS)) {
        cpython_send_stack(record->cycle, cpython_asked);
    }
    cpython_count_frees();
    record->time = gctap_now();
    python.surveying = record->arena_shift != 0 && (probe_wants(GCTAP_HOOK_HEAP_REGIONS) || wants_classes()) &&
                       probe_can_afford(&python.surveys[record->global], record->time);
    if (python.surveying) {
        send_survey(CPYTHON_RECORD_START);
    } else {
        send_record(CPYTHON_RECORD_START, 0, NULL, 0);
    }
    python.began = record->time;
    /* Without a GIL, a collection also sleeps until the other threads have stopped, which looks the same. */
    if (!python.free_threaded) cpython_watch_waits(python.began, own_tid);
    python.timing = probe_wants(GCTAP_HOOK_CPU_SAMPLE);
    if (python.timing) probe_stopwatch_start(&python.watch, python.began, own_tid);
}

static void stop_collection(py_object* info) {
    python.record.time = gctap_now();
    python.record.freed_bytes = cpython_freed_bytes();
    const long collected = item_at(info, 1);
    python.record.freed = collected > 0 ? collected : 0;
    python.record.waited = cpython_time_waited(python.began, python.record.time);
    python.record.process_cpu = 0;
    if (python.timing) {
        python.record.gc_cpu += probe_stopwatch_stop(&python.watch, python.began, python.record.time);
        python.record.process_cpu = probe_stopwatch_process(&python.watch, python.record.time);
    }
    python.began = 0;
    if (python.surveying) {
        send_survey(CPYTHON_RECORD_STOP);
    } else {
        send_record(CPYTHON_RECORD_STOP, 0, NULL, 0);
    }
    if (python.record.cause != CPYTHON_BY_EXIT) follow_thresholds(python.record.time);
}

py_object* cpython_on_collection(py_object* self, py_object* const* arguments, ssize_t count, py_object* names) {
    (void)self, (void)names;
    const int saved_errno = errno;
    /* Python code can call this too, with anything. */
    const char* phase = count == 2 ? py.PyUnicode_AsUTF8(arguments[0]) : NULL;
    if (phase == NULL) {
        py.PyErr_Clear();
    } else if (strcmp(phase, "start") == 0) {
        if (python.forked) cpython_connect(0);
        cpython_follow_native(!python.free_threaded);
        cpython_dump_if_wanted();
        if (probe_source.ring != NULL && probe_source.ring->hooks != 0) start_collection(arguments[1]);
    } else if (python.began != 0) {
        stop_collection(arguments[1]);
    }
    errno = saved_errno;
    py.Py_IncRef(py.none);
    return py.none;
}
