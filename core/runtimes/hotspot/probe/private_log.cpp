#include "private_log.h"

#include <sys/resource.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <gctap/events.hpp>
#include <utility>

#include "runtimes/shared/any_libc.h"
#include "system_calls.h"

namespace gctap::hotspot {
namespace {

constexpr off_t most_unread_bytes = 4 << 20;
constexpr rlim_t least_size_limit = 32 << 20;

constexpr std::uint32_t only(Collector collector) { return 1U << static_cast<std::uint32_t>(collector); }
constexpr std::uint32_t any_shenandoah = only(Collector::shenandoah) | only(Collector::generational_shenandoah);
constexpr std::uint32_t pausing =
    only(Collector::serial) | only(Collector::parallel) | only(Collector::g1) | only(Collector::cms);

enum Level : std::uint8_t { off, info, debug, trace };
constexpr const char* level_names[] = {"off", "info", "debug", "trace"};

enum Tag : std::uint8_t {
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
constexpr const char* tag_names[tag_count] = {"gc+start", "gc+phases", "gc+phases+task",  "gc+phases+ref", "gc+cpu",
                                              "gc+ergo",  "gc+stats",  "gc+refine+stats", "gc+remset",     "gc+heap",
                                              "gc+jni",   "safepoint", "vmthread",        "vmoperation"};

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
    {only(Collector::serial), true, GCTAP_DETAIL_PHASES, references, debug},
    {pausing, true, GCTAP_DETAIL_PAUSE_WAITS, cpu, info},
    {~0U, true, GCTAP_DETAIL_LAST_THREAD, safepoint, trace, first_jdk_logging_last_thread},
    {~0U, true, GCTAP_DETAIL_REQUESTER, vmthread, debug},
    {~0U, true, GCTAP_DETAIL_STACKS, safepoint, trace, first_jdk_logging_last_thread},
    {~0U, true, GCTAP_DETAIL_STACKS, vmthread, debug},
    {~0U, true, GCTAP_DETAIL_STACKS, vmoperation, debug, first_jdk_logging_last_thread},
};

/// Room for every tag with its level.
constexpr std::size_t most_tags = 32 * tag_count;

Level level_of(std::uint64_t levels, unsigned tag) {
    return std::max(static_cast<Level>(levels >> (4 * tag) & 15U), tag == safepoint ? info : off);
}

constexpr const char* basic_tags = "gc=info,safepoint=info";

rlim_t file_size_limit() {
    rlimit limit{};
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

/// The JVM goes on writing to its log's number after a program has closed it, so that should not be the number of the
/// program's next file. Past this one, the kernel's table would grow, which takes milliseconds.
constexpr int high_descriptor = 63;

/// Gives the JVM something to close in place of its log. False if the program has taken the number.
bool plug_high_descriptor() {
    const int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nothing < 0 || nothing == high_descriptor) return nothing >= 0;
    const int copy = fcntl(nothing, F_DUPFD_CLOEXEC, high_descriptor);
    close(nothing);
    if (copy > high_descriptor) close(copy);
    return copy == high_descriptor;
}

/// Takes the free ones below it for a moment.
class LowDescriptors {
public:
    void take(int original) {
        rlimit limit{};
        if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur < 256) return;
        int copy = -1;
        while ((copy = fcntl(original, F_DUPFD_CLOEXEC, 3)) >= 0 && copy < high_descriptor)
            taken_ |= std::uint64_t{1} << copy;
        if (copy >= 0) close(copy);
    }
    ~LowDescriptors() {
        for (; taken_ != 0; taken_ &= taken_ - 1) close(__builtin_ctzll(taken_));
    }

private:
    std::uint64_t taken_ = 0;
};

}  // namespace

// The MBean would do the same, after loading hundreds of classes.
void PrivateLog::prepare(JavaVM* vm, jvmtiEnv* jvmti, const Jvm& jvm) {
    collector_ = jvm.collector;
    jdk_ = jvm.jdk;
    is_hotspot_ = jvm.is_hotspot;
    if (!is_hotspot_) return;
    char* home = nullptr;
    if (jvmti->GetSystemProperty("java.home", &home) != JVMTI_ERROR_NONE) return;
    char path[PATH_MAX];
    std::snprintf(path, sizeof path, "%s/lib/libmanagement_ext.so", home);
    jvmti->Deallocate(reinterpret_cast<unsigned char*>(home));
    void* library = dlopen(path, RTLD_LAZY);
    if (library == nullptr) return;
    const auto on_load = reinterpret_cast<jint (*)(JavaVM*, void*)>(dlsym(library, "JNI_OnLoad"));
    if (on_load == nullptr || on_load(vm, nullptr) < 0) return;
    execute_ = reinterpret_cast<Execute>(
        dlsym(library, "Java_com_sun_management_internal_DiagnosticCommandImpl_executeDiagnosticCommand"));
}

bool PrivateLog::run(JNIEnv* jni, const char* command) {
    bool done = false;
    if (jni->PushLocalFrame(4) == 0) {
        jstring text = jni->NewStringUTF(command);
        jstring complaint = text != nullptr ? execute_(jni, nullptr, text) : nullptr;
        done = jni->ExceptionCheck() == 0 && (complaint == nullptr || jni->GetStringLength(complaint) == 0);
        jni->ExceptionClear();
        jni->PopLocalFrame(nullptr);
    }
    jni->ExceptionClear();
    return done;
}

// The list has a line for each output: " #0: stdout all=warning uptime,level,tags".
bool PrivateLog::switch_jvmti_tag(JNIEnv* jni, bool on) {
    if (execute_ == nullptr || jni->PushLocalFrame(4) != 0) {
        jni->ExceptionClear();
        return false;
    }
    jstring request = jni->NewStringUTF("VM.log list");
    jstring answer = request != nullptr ? execute_(jni, nullptr, request) : nullptr;
    const char* list =
        jni->ExceptionCheck() == 0 && answer != nullptr ? jni->GetStringUTFChars(answer, nullptr) : nullptr;
    jni->ExceptionClear();
    const char* line = list != nullptr ? std::strstr(list, "\n #0: ") : nullptr;
    bool silent = line != nullptr;
    for (; silent && line != nullptr; line = std::strstr(line + 1, "\n #")) {
        const char* tags = std::strstr(line, " all=");
        silent = tags != nullptr;
        if (!silent) break;
        const std::string_view selection(tags + 1, std::strcspn(tags + 1, " \n"));
        const int number = std::atoi(line + 3);
        const std::uint64_t bit = std::uint64_t{1} << (number & 63);
        const bool has_own_level = selection.find("jvmti") != std::string_view::npos;
        if (on ? (silenced_outputs_ & bit) == 0 : selection.starts_with("all=off") || has_own_level) continue;
        silenced_outputs_ |= bit;
        const char* level = on ? tags + std::strlen(" all=") : "off";
        // The command would reset decorators that it was not given.
        const char* decorators = selection.end() + std::strspn(selection.end(), " ");
        char command[256];
        std::snprintf(command, sizeof command, "VM.log output=#%d what=jvmti=%.*s decorators=%.*s", number,
                      static_cast<int>(std::strcspn(level, ", \n")), level,
                      static_cast<int>(std::strcspn(decorators, " \n")), decorators);
        silent = run(jni, command);
    }
    if (list != nullptr) jni->ReleaseStringUTFChars(answer, list);
    jni->PopLocalFrame(nullptr);
    return silent;
}

bool PrivateLog::select(JNIEnv* jni, const char* tags) {
    char command[most_tags + 128];
    with_tids_ = !logging_ || !relay_.adds_tids();
    // The JVM complains of options for an output that it already has.
    std::snprintf(command, sizeof command, "VM.log output=/proc/self/fd/%d %s decorators=timenanos%s what=\"%s\"",
                  file_, logging_ ? "" : "output_options=filecount=0", with_tids_ ? ",tid" : "", tags);
    LowDescriptors low;
    if (!logging_) low.take(file_);
    const bool done = run(jni, command);
    struct stat status {};
    if (!logging_) is_high_ = file_ != high_descriptor && is_ours(high_descriptor, status);
    return done;
}

const char* PrivateLog::open(JNIEnv* jni) {
    struct stat status {};
    file_ = make_memory_file("gctap-log");
    inode_ = file_ >= 0 && status_of(file_, "", status) ? status.st_ino : 0;
    if (!is_hotspot_) return not_hotspot;
    if (jdk_ == 8) return "JDK 8 has no log that gctap can open for itself";
    if (execute_ == nullptr) return "this Java runtime lacks the module jdk.management, which opens the JVM's log";
    if (abandoned_) return "the program has closed the descriptors of the JVM's log";
    if (file_size_limit() < least_size_limit) return "the limit on file size (ulimit -f) is too low for the JVM's log";
    // The JVM would print an error of its own on a path that it cannot open.
    char path[32];
    std::snprintf(path, sizeof path, "/proc/self/fd/%d", file_);
    usable_ = logging_ = access(path, W_OK) == 0 && select(jni, basic_tags);
    return usable_ ? nullptr : "the JVM could not open a log for gctap";
}

bool PrivateLog::reader_is_dead() const {
    struct stat status {};
    struct flock lock {};
    lock.l_type = F_WRLCK;
    return is_ours(file_, status) && fcntl(file_, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

bool PrivateLog::is_ours(int file, struct stat& status) const {
    return file >= 0 && status_of(file, "", status) && status.st_ino == inode_ && status.st_nlink == 0;
}

void PrivateLog::close(JNIEnv* jni) {
    struct stat status {};
    const bool ours = is_ours(file_, status);
    // An output with no tags is removed, and its descriptor closed. If that may be the program's by now, the output
    // stays, with a tag that says nothing.
    if (logging_) {
        const bool removable = is_high_ ? is_ours(high_descriptor, status) || plug_high_descriptor() : ours;
        select(jni, removable ? "all=off" : "all=off,safepoint=error");
        abandoned_ = abandoned_ || !removable;
    }
    if (ours) ::close(file_);
    file_ = -1;
    usable_ = logging_ = false;
    levels_ = 0;
}

void PrivateLog::follow(JNIEnv* jni, const Link::Use& link, bool reader) {
    struct stat status {};
    // If the program has closed our descriptor, its number may be a file of the program's by now.
    if (!is_ours(file_, status)) return close(jni);
    if (!usable_ || !reader || !link.wanted()) {
        if (logging_) select(jni, "all=off");
        logging_ = false;
        return;
    }
    // The user's "VM.log disable" removes our output with theirs.
    constexpr int most_polls_without_lines = 10;
    if (!logging_ || polls_without_lines_ > most_polls_without_lines) {
        logging_ = false;
        select(jni, basic_tags);
        logging_ = true;
        levels_ = 0;
        polls_without_lines_ = 0;
    }
    if (with_tids_ == relay_.adds_tids()) select(jni, "gc=info");
    follow_tags(jni, link);
}

void PrivateLog::follow_tags(JNIEnv* jni, const Link::Use& link) {
    const auto is_wanted = [&](const Need& need) {
        return (need.collectors & only(collector_)) != 0 && jdk_ >= need.since_jdk &&
               (need.is_detail ? link.wants_detail(need.number) : link.wants(need.number));
    };
    // A tag can serve several needs, and gets the finest level that any of them has.
    const std::uint64_t before = std::exchange(levels_, 0);
    for (const Need& need : needs) {
        if (!is_wanted(need) || level_of(levels_, need.tag) >= need.level) continue;
        const unsigned shift = 4U * need.tag;
        levels_ = (levels_ & ~(std::uint64_t{15} << shift)) | std::uint64_t{need.level} << shift;
    }
    const auto select_changed = [&](unsigned first, unsigned end) {
        char tags[most_tags] = {};
        std::size_t length = 0;
        for (unsigned tag = first; tag < end; ++tag) {
            if (level_of(levels_, tag) == level_of(before, tag)) continue;
            length += std::snprintf(tags + length, sizeof tags - length, ",%s=%s", tag_names[tag],
                                    level_names[level_of(levels_, tag)]);
        }
        return length == 0 || select(jni, tags + 1);
    };
    // Each command delays the JVM's start. But one unknown tag spoils a command, and then each tag gets its own.
    if (select_changed(0, tag_count)) return;
    for (unsigned tag = 0; tag < tag_count; ++tag) {
        if (select_changed(tag, tag + 1)) continue;
        for (const Need& need : needs) {
            if (need.tag != tag || !is_wanted(need)) continue;
            link.withdraw(
                need.is_detail ? gctap::name_of(static_cast<Detail>(need.number)) : gctap_schema_of(need.number)->name,
                "this JDK does not have the log tags for it, or its heap was too full to ask for them");
        }
    }
}

void PrivateLog::limit_size(std::int64_t pauses, std::int64_t relayed_lines) {
    struct stat status {};
    if (!is_ours(file_, status)) return;
    if (status.st_size != size_seen_ || relayed_lines != relayed_lines_seen_ || !logging_) {
        polls_without_lines_ = 0;
        size_seen_ = status.st_size;
        relayed_lines_seen_ = relayed_lines;
        pauses_seen_ = pauses;
    } else if (pauses > pauses_seen_ + 1) {
        ++polls_without_lines_;
    }
    // Holes do not make a file shorter, and one that reached the limit would have the JVM print errors.
    if (static_cast<rlim_t>(status.st_size) > file_size_limit() / 2 && ftruncate(file_, 0) == 0) return;
    if (status.st_blocks * 512 > most_unread_bytes) {
        fallocate(file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, status.st_size);
    }
}

}  // namespace gctap::hotspot
