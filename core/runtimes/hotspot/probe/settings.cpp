#include "settings.h"

namespace gctap::hotspot {
namespace {

constexpr const char* collectors[] = {"UseSerialGC", "UseParallelGC",   "UseG1GC",
                                      "UseZGC",      "UseShenandoahGC", "UseEpsilonGC"};

constexpr const char* names[] = {
    "MaxHeapSize",
    "InitialHeapSize",
    "SoftMaxHeapSize",
    "NewSize",
    "MaxNewSize",
    "NewRatio",
    "SurvivorRatio",
    "MaxTenuringThreshold",
    "G1HeapRegionSize",
    "G1ReservePercent",
    "InitiatingHeapOccupancyPercent",
    "MaxGCPauseMillis",
    "ParallelGCThreads",
    "ConcGCThreads",
    "MetaspaceSize",
    "MaxMetaspaceSize",
    "MaxDirectMemorySize",
    "ActiveProcessorCount",
    "UseCountedLoopSafepoints",
    "DisableExplicitGC",
    "ExplicitGCInvokesConcurrent",
    "ParallelRefProcEnabled",
    "ZGenerational",
};

/// JVMFlag::FlagType, which the JVM's tables do not describe.
enum FlagType : std::uint32_t { bool_type, int_type, uint_type, intx_type, uintx_type, uint64_type, size_type };

Chooser chooser_of(const VmStructs& vm, Address flag) {
    RequiredFields required(vm);
    const Field bits = required.field({"JVMFlag::_flags"});
    const std::int64_t origin_mask = required.constant({"JVMFlag::VALUE_ORIGIN_MASK"});
    // The JVM makes itself the origin when it rounds the user's value, and then leaves this bit.
    const std::int64_t was_given = required.constant({"JVMFlag::WAS_SET_ON_COMMAND_LINE"});
    const std::int64_t its_own[] = {required.constant({"JVMFlagOrigin::DEFAULT"}),
                                    required.constant({"JVMFlagOrigin::ERGONOMIC"}),
                                    required.constant({"JVMFlagOrigin::INTERNAL"})};
    if (!required.all_found()) return Chooser::unknown;
    for (const std::int64_t origin : its_own) {
        if ((bits.word(flag) & (origin_mask | was_given)) == origin) return Chooser::runtime;
    }
    return Chooser::user;
}

}  // namespace

Settings::Settings(const VmStructs& vm) {
    static_assert(std::size(collectors) + std::size(names) <= sizeof settings_ / sizeof *settings_);
    for (const char* name : collectors) {
        if (vm.flag_is_on(name)) add(vm, name);
    }
    for (const char* name : names) add(vm, name);
}

void Settings::add(const VmStructs& vm, const char* name) {
    const Address flag = vm.flag_entry(name);
    const Field type = vm.field({"JVMFlag::_type"});
    if (flag == nullptr || !type || type.word(flag) > size_type) return;
    const Address value = vm.field({"JVMFlag::_addr"}).pointer(flag);
    GcSetting& setting = settings_[count_++].name(name).chosen_by(chooser_of(vm, flag));
    switch (type.word(flag)) {
        case bool_type: setting.number(peek<bool>(value) ? 1 : 0); break;
        case int_type: setting.number(peek<std::int32_t>(value)); break;
        case uint_type: setting.number(peek<std::uint32_t>(value)); break;
        case intx_type: setting.number(peek<std::int64_t>(value)); break;
        default:
            // The JVM writes "no limit" as a number near the largest.
            if (peek<std::int64_t>(value) < 0) {
                setting.text("unlimited");
            } else {
                setting.number(peek<std::int64_t>(value));
            }
    }
}

}  // namespace gctap::hotspot
