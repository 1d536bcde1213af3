#include "jvm.h"

#include <cstdio>
#include <span>

#include "runtimes/shared/any_libc.h"
#include "runtimes/shared/jvmti/java_class.h"
#include "runtimes/shared/jvmti/own_stack.h"
#include "runtimes/shared/jvmti/title.h"

namespace gctap::openj9 {
namespace {

class Property : public JvmtiText {
public:
    Property(jvmtiEnv* jvmti, const char* name) : JvmtiText(jvmti) { jvmti->GetSystemProperty(name, place()); }
};

std::int64_t read_heap_max(JNIEnv* jni) {
    const JavaClass type(jni, "java/lang/Runtime");
    jobject runtime = type.call_static("getRuntime", "()Ljava/lang/Runtime;");
    jmethodID max_memory = type.method("maxMemory", "()J");
    const jlong bytes = runtime != nullptr && max_memory != nullptr ? jni->CallLongMethod(runtime, max_memory) : unread;
    jni->ExceptionClear();
    return bytes;
}

const char* either(const char* first, const char* second) { return *first != '\0' ? first : second; }

/// The folder of the library that holds this address.
std::string_view folder_of(const void* in_library) {
    Dl_info library{};
    const char* end = dladdr(in_library, &library) != 0 ? std::strrchr(library.dli_fname, '/') : nullptr;
    return end != nullptr ? std::string_view(library.dli_fname, end) : ".";
}

}  // namespace

void Jvm::find_extensions() {
    const std::pair<std::string_view, jvmtiExtensionFunction*> wanted[] = {
        {"com.ibm.RegisterVerboseGCSubscriber", &subscribe},
        {"com.ibm.GetOSThreadID", &get_tid},
        {"com.ibm.GetJ9vmThread", &get_address},
        {"com.ibm.GetHeapFreeMemory", &get_free_bytes},
        {"com.ibm.GetHeapTotalMemory", &get_total_bytes},
        {"com.ibm.GetMemoryCategories", &get_memory_categories},
    };
    jvmtiEnv* environment = jvmti;
    const auto release = [&](void* memory) { environment->Deallocate(static_cast<unsigned char*>(memory)); };
    jint total = 0;
    jvmtiExtensionFunctionInfo* all = nullptr;
    if (environment->GetExtensionFunctions(&total, &all) != JVMTI_ERROR_NONE) return;
    for (const jvmtiExtensionFunctionInfo& function : std::span(all, total)) {
        for (const auto& [name, place] : wanted) {
            if (name == function.id) *place = function.func;
        }
        for (const jvmtiParamInfo& parameter : std::span(function.params, function.param_count))
            release(parameter.name);
        for (void* part :
             std::initializer_list<void*>{function.id, function.short_description, function.params, function.errors}) {
            release(part);
        }
    }
    release(all);
}

// The JVM lists them from all its sources, variables and files too, in the order in which the last one wins.
void Jvm::read_options(JNIEnv* jni) {
    std::snprintf(policy, sizeof policy, "gencon");
    auto* all = static_cast<jobjectArray>(
        JavaClass(jni, "com/ibm/oti/vm/VM").call_static("getVMArgs", "()[Ljava/lang/String;"));
    for (jsize index = 0; all != nullptr && index < jni->GetArrayLength(all); ++index) {
        constexpr jsize longest = 200;
        char text[3 * longest + 1] = {};
        auto* string = static_cast<jstring>(jni->GetObjectArrayElement(all, index));
        if (string != nullptr)
            jni->GetStringUTFRegion(string, 0, std::min(jni->GetStringLength(string), longest), text);
        jni->DeleteLocalRef(string);
        const std::string_view option = text;
        if (option.starts_with("-Xgcpolicy:"))
            std::snprintf(policy, sizeof policy, "%.15s", std::strchr(text, ':') + 1);
        if (option == "-XX:+UseNoGC") std::snprintf(policy, sizeof policy, "nogc");
        if (option.ends_with("ExitOnOutOfMemoryError")) exits_on_failure = option.starts_with("-XX:+");
        has_java_agent = has_java_agent || option.starts_with("-javaagent");
        const bool is_collectors = option.starts_with("-Xm") || option.starts_with("-Xgc") ||
                                   option.starts_with("-Xsoftmx") || option.starts_with("-XXgc");
        if (!is_collectors || option.size() >= sizeof options - option_bytes) continue;
        std::memcpy(options + option_bytes, text, option.size());
        option_bytes += option.size() + 1;
    }
}

bool Jvm::open(JNIEnv* jni) {
    find_extensions();
    if (subscribe == nullptr || get_tid == nullptr || get_free_bytes == nullptr || get_total_bytes == nullptr)
        return false;
    read_options(jni);
    heap_max_bytes = read_heap_max(jni);
    is_jdk_8 = std::string_view(Property(jvmti, "java.vm.specification.version").text()) == "1.8";
    if (void* libjava = dlopen("libjava.so", RTLD_LAZY | RTLD_NOLOAD))
        in_libjava = dlsym(libjava, "Java_java_lang_Runtime_gc");
    dlerror();
    // OpenJ9's JNIEnv is the start of its structure for the thread.
    structures.open(folder_of(reinterpret_cast<const void*>(jni->functions->GetVersion)),
                    reinterpret_cast<Address>(jni), heap_max_bytes, uses("balanced"));
    return true;
}

void Jvm::publish_process_start(const Link::Use& link, const Obstacles& obstacles, bool attached) const {
    const Structures::Obstacles& unread_by = structures.obstacles();
    const bool balanced = uses("balanced");
    const bool metronome = uses("metronome");
    const VmFacts facts{attached, metronome, reports_failures, !metronome && *unread_by.bytes == '\0',
                        balanced && *unread_by.contexts == '\0'};
    structures.share_heap_ranges(link);
    link.send(vm_record, facts, options, option_bytes);

    const char* no_details = metronome ? "Metronome does not report it for its quanta" : obstacles.log;
    const bool marks_concurrently = uses("gencon") || uses("optavgpause");
    const char* no_cards = balanced || marks_concurrently ? obstacles.log : "this GC policy has no card table";
    const char* no_regions = either(unread_by.regions, obstacles.log);
    const auto gives = [](const char* name, const char* reason = "") { return Capability().name(name).reason(reason); };
    const Capability capabilities[] = {
        gives("cycle_start"),
        gives("cycle_end"),
        gives("pause_start"),
        gives("pause_end"),
        gives("stop", "OpenJ9 reports only the stops of its collector"),
        gives("stall", balanced ? "Balanced collects during JNI critical sections" : no_details),
        gives("threads", metronome                  ? "Metronome counts only a part of what each thread allocates"
                         : *unread_by.bytes == '\0' ? ""
                                                    : obstacles.log),
        gives("heap_regions", no_regions),
        gives("numa_placement", no_regions),
        gives("alloc_contexts", either(unread_by.contexts, no_regions)),
        gives("card_cleaning", either(no_cards, balanced ? unread_by.cards : "")),
        gives("card_refinement", balanced ? "Balanced does not clean cards for its next pause" : no_cards),
        gives("cpu_sample", obstacles.gc_threads),
        gives("last_thread", no_details),
        gives("requester", metronome ? obstacles.gc_calls : obstacles.log),
        gives("remembered_set", balanced || uses("gencon") ? obstacles.log : "this GC policy has no remembered set"),
        gives("buffers", no_details),
        gives("phases", no_details),
        gives("sampling", obstacles.sampler),
        gives("allocation_sample", obstacles.sampler),
        gives("survivors", obstacles.sampler),
        gives("stacks", obstacles.gc_calls),
        gives("memory_use"),
        gives("memory_parts", unread_by.regions),
        gives("out_of_memory", reports_failures ? "" : obstacles.log),
        gives("pause_waits", "gctap does not measure it on OpenJ9"),
        gives("native", "gctap does not sample malloc on OpenJ9"),
        gives("native_sites", "gctap does not sample malloc on OpenJ9"),
        gives("thread_sites", "gctap does not follow the start of threads on OpenJ9"),
    };

    const Property command(jvmti, "sun.java.command");
    const std::string_view main = title_of(command.text(), Property(jvmti, "java.class.path").text());
    char title[256] = {};
    std::memcpy(title, main.data(), std::min(main.size(), sizeof title - 1));
    const Property version(jvmti, "java.runtime.version");
    ProcessStart start{Ns(gctap_now())};
    start.runtime("OpenJ9").version(version.text()).collector(policy).title(title).joined_late(attached);
    start.heap_max_bytes(if_read(heap_max_bytes)).capabilities(capabilities);
    gctap_publish(&link.source, &start.raw.event);
}

}  // namespace gctap::openj9
