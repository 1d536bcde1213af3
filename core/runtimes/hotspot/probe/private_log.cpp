#include "private_log.h"

#include <algorithm>
#include <climits>
#include <cstdio>
#include <gctap/events.hpp>

#include "runtimes/shared/any_libc.h"
#include "runtimes/shared/jvmti/wrap.h"

namespace gctap::hotspot {
namespace {

constexpr std::uint32_t only(Collector collector) { return 1U << static_cast<std::uint32_t>(collector); }
constexpr std::uint32_t any_shenandoah = only(Collector::shenandoah) | only(Collector::generational_shenandoah);
constexpr std::uint32_t pausing =
    only(Collector::serial) | only(Collector::parallel) | only(Collector::g1) | only(Collector::cms);

enum Level : std::uint8_t { off, info, debug, trace };
constexpr const char* level_names[] = {"off", "info", "debug", "trace"};

enum Tag : std::uint8_t {
    gc,
    start,
    phases,
    tasks,
    references,
    cpu,
    ergo,
    stats,
    refine,
    remset,
    heap,
    jni_locks,
    safepoint,
    vmthread,
    vmoperation,
    tag_count
};
constexpr const char* tag_names[tag_count] = {"gc",      "gc+start", "gc+phases", "gc+phases+task",  "gc+phases+ref",
                                              "gc+cpu",  "gc+ergo",  "gc+stats",  "gc+refine+stats", "gc+remset",
                                              "gc+heap", "gc+jni",   "safepoint", "vmthread",        "vmoperation"};

/// A tag that one hook or detail needs under some collectors.
struct Need {
    std::uint32_t collectors;
    bool is_detail;
    unsigned number;
    Tag tag;
    Level level;
    int since_jdk = 0;
};

constexpr Need needs[] = {
    {~0U, false, GCTAP_HOOK_CYCLE_END, gc, info},
    {~0U, false, GCTAP_HOOK_CYCLE_END, safepoint, info},
    {only(Collector::z), false, GCTAP_HOOK_CYCLE_END, start, info},
    {only(Collector::z) | only(Collector::generational_z), false, GCTAP_HOOK_CYCLE_END, phases, info},
    {only(Collector::generational_z), false, GCTAP_HOOK_CYCLE_END, heap, info},
    {only(Collector::generational_shenandoah), false, GCTAP_HOOK_CYCLE_END, ergo, info},
    {only(Collector::generational_shenandoah), false, GCTAP_HOOK_CYCLE_END, start, info},
    // JDK-8387469 moves Shenandoah's phases, and so its pauses, under this tag.
    {any_shenandoah, false, GCTAP_HOOK_CYCLE_END, phases, info, newest_tested_jdk + 1},
    {any_shenandoah, false, GCTAP_HOOK_STALL, stats, info},
    {pausing, false, GCTAP_HOOK_STALL, jni_locks, debug},
    {only(Collector::g1), false, GCTAP_HOOK_CARD_CLEANING, phases, debug},
    {only(Collector::g1), false, GCTAP_HOOK_CARD_CLEANING, tasks, trace},
    {only(Collector::g1), false, GCTAP_HOOK_CARD_REFINEMENT, refine, debug, first_jdk_logging_refinement},
    {only(Collector::g1), true, GCTAP_DETAIL_REMEMBERED_SET, remset, debug, first_jdk_logging_merged_cards},
    {pausing, true, GCTAP_DETAIL_PHASES, phases, debug},
    {pausing, true, GCTAP_DETAIL_PHASES, references, debug},
    {pausing, true, GCTAP_DETAIL_PAUSE_WAITS, cpu, info},
    {~0U, true, GCTAP_DETAIL_LAST_THREAD, safepoint, trace, first_jdk_logging_last_thread},
    {~0U, true, GCTAP_DETAIL_REQUESTER, vmthread, debug},
    {~0U, true, GCTAP_DETAIL_STACKS, safepoint, trace, first_jdk_logging_last_thread},
    {~0U, true, GCTAP_DETAIL_STACKS, vmthread, debug},
    {~0U, true, GCTAP_DETAIL_STACKS, vmoperation, debug, first_jdk_logging_last_thread},
};

/// Room for every tag with its level.
constexpr std::size_t most_tags = 32 * tag_count;

Level level_of(std::uint64_t levels, unsigned tag) { return static_cast<Level>(levels >> (4 * tag) & 15U); }

bool is_wanted(const Need& need, const Jvm& jvm, const Link::Use& link) {
    return (need.collectors & only(jvm.collector)) != 0 && jvm.jdk >= need.since_jdk &&
           (need.is_detail ? link.wants_detail(need.number) : link.wants(need.number));
}

/// A tag can serve several needs, and gets the finest level that any of them has.
std::uint64_t levels_for(const Jvm& jvm, const Link::Use& link, bool pause_starts) {
    std::uint64_t levels = pause_starts && link.wanted() ? std::uint64_t{info} << (4U * start) : 0;
    for (const Need& need : needs) {
        if (!is_wanted(need, jvm, link) || level_of(levels, need.tag) >= need.level) continue;
        const unsigned shift = 4U * need.tag;
        levels = (levels & ~(std::uint64_t{15} << shift)) | std::uint64_t{need.level} << shift;
    }
    return levels;
}

/// No such file can exist, so the JVM neither empties one nor makes one.
constexpr const char* file_name = "/proc/self/gctap";

PrivateLog::Reader* read_lines = nullptr;
/// The JVM closes its stream when the last tag is turned off, as the user's "VM.log disable" does too.
std::atomic<bool> is_open = false;
/// The JVM flushes after each message, so this need only hold the longest.
char stream_buffer[64 << 10];

FILE* open_stream() {
    cookie_io_functions_t functions{};
    functions.write = [](void*, const char* text, std::size_t size) {
        const int saved_errno = errno;
        read_lines({text, size});
        errno = saved_errno;
        return static_cast<ssize_t>(size);
    };
    functions.close = [](void*) {
        is_open = false;
        return 0;
    };
    if (is_open.exchange(true)) return nullptr;
    FILE* stream = fopencookie(nullptr, "w", functions);
    is_open = stream != nullptr;
    if (stream != nullptr) std::setvbuf(stream, stream_buffer, _IOFBF, sizeof stream_buffer);
    return stream;
}

using Open = FILE*(const char*, const char*);
constinit Wrap<Open> open_file;
constinit Wrap<Open> open_large_file;

template <const Wrap<Open>& next>
FILE* on_open(const char* path, const char* mode) {
    return path != nullptr && std::strcmp(path, file_name) == 0 ? open_stream() : next(path, mode);
}

}  // namespace

// The MBean would do the same, after loading hundreds of classes.
void PrivateLog::prepare(const Jvm& jvm, JNIEnv* jni, Reader* reader) {
    jvm_ = &jvm;
    read_lines = reader;
    if (!jvm.is_hotspot || jvm.jdk == 8) return;
    writer_.open(jvm.structs);
    char path[PATH_MAX];
    std::snprintf(path, sizeof path, "%s/lib/libmanagement_ext.so", Property(jvm, jni, "java.home").text());
    void* library = dlopen(path, RTLD_LAZY);
    if (library == nullptr) return;
    const auto on_load = reinterpret_cast<jint (*)(JavaVM*, void*)>(dlsym(library, "JNI_OnLoad"));
    if (on_load == nullptr || on_load(jvm.vm, nullptr) < 0) return;
    execute_ = reinterpret_cast<Execute>(
        dlsym(library, "Java_com_sun_management_internal_DiagnosticCommandImpl_executeDiagnosticCommand"));
}

jstring PrivateLog::run(JNIEnv* jni, const char* command) const {
    jstring text = execute_ != nullptr ? jni->NewStringUTF(command) : nullptr;
    jstring answer = text != nullptr ? execute_(jni, nullptr, text) : nullptr;
    jni->ExceptionClear();
    return answer;
}

bool PrivateLog::select(JNIEnv* jni, const char* tags) {
    char command[most_tags + 128];
    // The JVM complains of options for an output that it already has.
    std::snprintf(command, sizeof command, "VM.log output=%s %s decorators=timenanos,tid what=\"%s\"", file_name,
                  is_open ? "" : "output_options=filecount=0", tags);
    bool done = false;
    if (jni->PushLocalFrame(4) == 0) {
        jstring text = jni->NewStringUTF(command);
        // Making the string can take a whole collection, so the writer is looked at last.
        jstring complaint = text != nullptr && writer_.is_idle(100) ? execute_(jni, nullptr, text) : text;
        done = jni->ExceptionCheck() == 0 && (complaint == nullptr || jni->GetStringLength(complaint) == 0);
        jni->ExceptionClear();
        jni->PopLocalFrame(nullptr);
    }
    jni->ExceptionClear();
    return done;
}

bool PrivateLog::select_changed(JNIEnv* jni, std::uint64_t levels, unsigned first_tag, unsigned end_tag) {
    char tags[most_tags] = {};
    std::size_t length = 0;
    for (unsigned tag = first_tag; tag < end_tag; ++tag) {
        if (level_of(levels, tag) == level_of(levels_, tag)) continue;
        length += std::snprintf(tags + length, sizeof tags - length, ",%s=%s", tag_names[tag],
                                level_names[level_of(levels, tag)]);
    }
    return length == 0 || select(jni, tags + 1);
}

// Each command delays the JVM's start. But one unknown tag spoils a command, and then each tag gets its own.
void PrivateLog::change_levels(JNIEnv* jni, const Link::Use& link, std::uint64_t levels) {
    const bool all_taken = select_changed(jni, levels, 0, tag_count);
    if (!all_taken && !writer_.is_idle(0)) return;
    for (unsigned tag = 0; !all_taken && tag < tag_count; ++tag) {
        if (select_changed(jni, levels, tag, tag + 1)) continue;
        if (!is_open) return;
        for (const Need& need : needs) {
            if (need.tag != tag || !is_wanted(need, *jvm_, link)) continue;
            link.withdraw(
                need.is_detail ? gctap::name_of(static_cast<Detail>(need.number)) : gctap_schema_of(need.number)->name,
                "this JDK does not have the log tags for it, or its heap was too full to ask for them");
        }
    }
    levels_ = levels;
}

const char* PrivateLog::open(JNIEnv* jni, const Link::Use& link, bool pause_starts) {
    if (!jvm_->is_hotspot) return not_hotspot;
    if (jvm_->jdk == 8) return "JDK 8 has no log that gctap can open for itself";
    if (execute_ == nullptr) return "this Java runtime lacks the module jdk.management, which opens the JVM's log";
    const bool plain = open_file.import(jvm_->in_libjvm, "fopen", on_open<open_file>);
    const bool large = open_large_file.import(jvm_->in_libjvm, "fopen64", on_open<open_large_file>);
    if (!plain && !large) return "the probe cannot give this JVM a stream to log to";
    if (!is_open) levels_ = 0;
    change_levels(jni, link, levels_for(*jvm_, link, pause_starts));
    wanted_ = is_open || !link.wanted();
    if (wanted_) return nullptr;
    return writer_.is_idle(0) ? "the JVM could not open a log for gctap"
                              : "the writer of -Xlog:async may be stuck, and asking for a log could then stop the JVM";
}

void PrivateLog::follow(JNIEnv* jni, const Link::Use& link, bool pause_starts) {
    if (!wanted_) return;
    if (!is_open && levels_ != 0) {
        levels_ = 0;
        Lost lost = Lost(Ns(gctap_now())).what(Loss::events).count(1).where("a stretch of the JVM's log");
        gctap_publish(&link.source, &lost.raw.event);
    }
    const std::uint64_t levels = levels_for(*jvm_, link, pause_starts);
    if (levels != levels_ && writer_.is_idle(0)) change_levels(jni, link, levels);
}

bool PrivateLog::close(JNIEnv* jni) {
    wanted_ = false;
    if (!is_open) return true;
    if (!writer_.is_idle(0)) return false;
    // A heap that is too full for the command is not asked again. The output then stays, and its lines go nowhere.
    return select(jni, "all=off") || writer_.is_idle(0);
}

}  // namespace gctap::hotspot
