/* What runs each time that Ruby enters or leaves its collector. It holds the VM's lock, so this state needs none. */
#include "libruby.h"

#include <pthread.h>

enum { SLOT_BYTES_OF_3_1 = 5 * sizeof(ruby_value) };

static const char* const gc_by_names[] = {RUBY_GC_BY};
static const char* const major_by_names[] = {RUBY_MAJOR_BY};

static struct {
    ruby_value state, none, sweeping, gc_by, major_by;
    ruby_value major_gc_count, heap_allocated_pages, heap_live_slots, heap_marked_slots;
    ruby_value gc_by_values[PROBE_COUNT(gc_by_names)];
    ruby_value major_by_values[PROBE_COUNT(major_by_names)];
} symbols;

static struct {
    int forked; /* and has not tried to connect since */
    int64_t entered_at;
    int in_pause;
    int timing;
    int has_withdrawn;
    int unhooks;   /* at the end of this pause */
    size_t majors; /* before this cycle */
    ruby_record record;
    probe_stopwatch watch;
    probe_allowance surveys[2]; /* of minor cycles, and of major ones */
} ruby;

static PROBE_THREAD_LOCAL int own_tid;

static int is_traced(void) { return probe_source.ring != NULL && probe_source.ring->hooks != 0; }

static int64_t statistic(ruby_value key) { return (int64_t)rb.rb_gc_stat(key); }

static uint8_t latest_reason(ruby_value key, const ruby_value* values, size_t count) {
    const ruby_value value = rb.rb_gc_latest_gc_info(key);
    for (size_t i = 0; i < count; i++) {
        if (values[i] == value) return (uint8_t)(i + 1);
    }
    return 0;
}

static void send_record(uint32_t type, const ruby_survey* survey) {
    const size_t pools = survey != NULL ? survey->pool_count * sizeof *survey->pools : 0;
    const size_t addresses = survey != NULL ? survey->address_count * sizeof *survey->addresses : 0;
    ruby.record.pools = survey != NULL ? (uint8_t)survey->pool_count : 0;
    char* room = gctap_ring_reserve(probe_source.ring, probe_source.capacity, sizeof ruby.record + pools + addresses);
    if (room == NULL) return;
    memcpy(room, &ruby.record, sizeof ruby.record);
    if (survey != NULL) {
        memcpy(room + sizeof ruby.record, survey->pools, pools);
        memcpy(room + sizeof ruby.record + pools, survey->addresses, addresses);
    }
    gctap_ring_commit(room, type);
}

static void withdraw_pauses(const char* reason) {
    if (ruby.has_withdrawn) return;
    ruby.has_withdrawn = 1;
    probe_withdraw("pause_end", reason);
    probe_withdraw("cpu_sample", reason);
}

/* Before Ruby 4.0 a hook belongs to the main Ractor, and can stop working, in mid-pause, when another is freed. */
static void report_missed_cycles(int64_t count_so_far, int64_t time) {
    const int64_t missed = count_so_far - ruby.record.cycle + ruby.in_pause;
    if (missed <= 0) return;
    gctap_lost lost;
    GCTAP_BEGIN(&lost, GCTAP_HOOK_LOST, time);
    GCTAP_SET(&lost, what, GCTAP_LOSS_EVENTS);
    GCTAP_SET(&lost, count, missed);
    GCTAP_SET(&lost, where, "in collections that Ruby did not report");
    probe_publish(&lost.event);
    if (rb.version < 400) withdraw_pauses("Ruby before 4.0 reports only the collections of its main Ractor");
}

static void begin_pause(uint32_t type) {
    if (own_tid == 0) own_tid = probe_tid();
    ruby.record.time = ruby.entered_at;
    ruby.record.marked_at = 0;
    ruby.in_pause = 1;
    send_record(type, NULL);
    ruby.timing = probe_wants(GCTAP_HOOK_CPU_SAMPLE);
    if (ruby.timing) probe_stopwatch_start(&ruby.watch, ruby.entered_at, own_tid);
}

/* Between cycles, it is not yet known whether one will start: Ruby also enters its collector to add a page. */
static void on_enter(void) {
    ruby.entered_at = gctap_now();
    const ruby_value state = rb.rb_gc_latest_gc_info(symbols.state);
    if (state == symbols.none || !is_traced() || (int64_t)rb.rb_gc_count() != ruby.record.cycle) return;
    ruby.record.sweeping = state == symbols.sweeping;
    begin_pause(RUBY_RECORD_STEP);
}

static void on_start(void) {
    ruby_record* record = &ruby.record;
    ruby_keep_fast_path();
    record->gc_by = latest_reason(symbols.gc_by, symbols.gc_by_values, PROBE_COUNT(gc_by_names));
    /* While any hook is set, Ruby before 3.1.4 and 3.2.3 crashes if a Ractor collects as it starts (bug 18464).
     * Both series collect once before their first Ractor. */
    ruby.unhooks = rb.version < 303 && record->gc_by == RUBY_BY_CAPI && ruby_is_creating_ractor();
    const int64_t cycle = (int64_t)rb.rb_gc_count();
    if (ruby.forked) {
        ruby.forked = 0;
        record->cycle = cycle - 1;
        if (probe_connect("ruby")) ruby_announce(0);
        ruby.entered_at = gctap_now();
    }
    if (!is_traced()) return;
    report_missed_cycles(cycle - 1, ruby.entered_at);
    record->cycle = cycle;
    record->major_by = latest_reason(symbols.major_by, symbols.major_by_values, PROBE_COUNT(major_by_names));
    record->major = record->major_by != 0;
    record->sweeping = 0;
    record->page_shift = rb.version < 302 ? 14 : 16;
    record->pages = statistic(symbols.heap_allocated_pages);
    record->tid = own_tid != 0 ? own_tid : probe_tid();
    ruby.majors = rb.rb_gc_stat(symbols.major_gc_count);
    begin_pause(RUBY_RECORD_START);
    const int asked = record->gc_by == RUBY_BY_METHOD || record->gc_by == RUBY_BY_CAPI;
    if (asked && probe_wants_detail(GCTAP_DETAIL_STACKS)) ruby_send_stack(cycle);
}

static void on_end_mark(void) {
    ruby.record.marked_at = gctap_now();
    /* With GC.config(rgengc_allow_full_mark: false), a cycle that has a reason to be major is minor all the same. */
    ruby.record.major = rb.rb_gc_stat(symbols.major_gc_count) != ruby.majors;
    if (rb.version >= 302) return;
    ruby.record.before_bytes = statistic(symbols.heap_live_slots) * SLOT_BYTES_OF_3_1;
    ruby.record.survivor_bytes = statistic(symbols.heap_marked_slots) * SLOT_BYTES_OF_3_1;
}

static const ruby_survey* survey_if_wanted(void) {
    const int regions = probe_wants(GCTAP_HOOK_HEAP_REGIONS);
    const int contexts =
        probe_wants(GCTAP_HOOK_ALLOC_CONTEXTS) && (ruby.record.major || probe_wants_detail(GCTAP_DETAIL_LOCAL_CYCLES));
    probe_allowance* allowance = &ruby.surveys[ruby.record.major];
    if ((!regions && !contexts) || !probe_can_afford(allowance, ruby.record.time)) return NULL;
    const int64_t cpu = probe_clock(CLOCK_THREAD_CPUTIME_ID);
    const ruby_survey* survey = ruby_take_survey((size_t)ruby.record.pages, regions);
    /* What gctap does with a survey counts too, or it could not keep up with minor cycles. */
    const int64_t gctap_ns = 20000 + (regions ? 200 * ruby.record.pages : 0);
    probe_spend(allowance, ruby.record.time, probe_clock(CLOCK_THREAD_CPUTIME_ID) - cpu + gctap_ns);
    return survey;
}

static void end_pause(void) {
    ruby_record* record = &ruby.record;
    ruby.in_pause = 0;
    record->time = gctap_now();
    record->process_cpu = 0;
    if (ruby.timing) {
        record->gc_cpu += probe_stopwatch_stop(&ruby.watch, ruby.entered_at, record->time);
        record->process_cpu = probe_stopwatch_process(&ruby.watch, record->time);
    }
    record->ends_cycle = rb.rb_gc_latest_gc_info(symbols.state) == symbols.none;
    if (record->ends_cycle || record->marked_at != 0) record->pages = statistic(symbols.heap_allocated_pages);
    send_record(RUBY_RECORD_STOP, record->ends_cycle ? survey_if_wanted() : NULL);
}

static void on_event(uint32_t event, ruby_value data, ruby_value self, uintptr_t method, ruby_value owner) {
    (void)data, (void)self, (void)method, (void)owner;
    const int saved_errno = errno;
    if (event == RUBY_EVENT_GC_ENTER) on_enter();
    if (event == RUBY_EVENT_GC_START) on_start();
    if (event == RUBY_EVENT_GC_END_MARK && ruby.in_pause) on_end_mark();
    if (event == RUBY_EVENT_GC_EXIT && ruby.in_pause) end_pause();
    if (event == RUBY_EVENT_GC_EXIT && ruby.unhooks) {
        rb.rb_remove_event_hook(on_event);
        withdraw_pauses("the program started a Ractor, and Ruby before 3.3 cannot be traced safely then");
    }
    errno = saved_errno;
}

static void on_vm_exit(void* vm) {
    (void)vm;
    if (is_traced()) report_missed_cycles((int64_t)rb.rb_gc_count(), gctap_now());
}

/* It runs after the program's own at_exit blocks. Where $! is no exception, it can be a value that has no class. */
static void on_end_of_program(ruby_value unused) {
    (void)unused;
    enum { IMMEDIATE_BITS = 7, LAST_CONSTANT = 0xff, TYPE_BITS = 0x1f, PLAIN_OBJECT = 1 };
    const ruby_value error = rb.rb_errinfo();
    if ((error & IMMEDIATE_BITS) != 0 || error <= LAST_CONSTANT ||
        (*(const ruby_value*)error & TYPE_BITS) != PLAIN_OBJECT)
        return;
    if (rb.rb_obj_is_kind_of(error, *rb.no_memory_error) != 0) probe_publish_fatal_refusal("NoMemoryError");
}

static void leave_parent(void) {
    probe_leave_parent();
    memset(&ruby, 0, sizeof ruby);
    ruby.forked = 1;
    own_tid = 0;
}

static void intern_symbols(void) {
#define INTERN(name) symbols.name = ruby_symbol(#name)
    INTERN(state), INTERN(none), INTERN(sweeping), INTERN(gc_by), INTERN(major_by);
    INTERN(major_gc_count), INTERN(heap_allocated_pages), INTERN(heap_live_slots), INTERN(heap_marked_slots);
    for (size_t i = 0; i < PROBE_COUNT(gc_by_names); i++) symbols.gc_by_values[i] = ruby_symbol(gc_by_names[i]);
    for (size_t i = 0; i < PROBE_COUNT(major_by_names); i++)
        symbols.major_by_values[i] = ruby_symbol(major_by_names[i]);
    /* These two allocate the names of their keys at the first call. */
    rb.rb_gc_stat(symbols.major_gc_count);
    rb.rb_gc_latest_gc_info(symbols.state);
}

void ruby_begin_tracing(void) {
    if (!probe_connect("ruby")) return;
    intern_symbols();
    ruby.record.cycle = (int64_t)rb.rb_gc_count();
    ruby_note_settings();
    ruby_announce(ruby.record.cycle);
    ruby_add_hook(on_event);
    rb.ruby_vm_at_exit(on_vm_exit);
    rb.rb_set_end_proc(on_end_of_program, 0);
    pthread_atfork(NULL, NULL, leave_parent);
}
