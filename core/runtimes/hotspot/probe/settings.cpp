#include "settings.h"

#include <algorithm>

#include "runtimes/hotspot/reported_flags.h"

namespace gctap::hotspot {
namespace {

/// JVMFlag::FlagType, which the JVM's tables do not describe.
enum FlagType : std::uint32_t { bool_type, int_type, uint_type, intx_type, uintx_type, uint64_type, size_type };

/// Before this JDK, a flag's type is text, and the tables lack the constants for its origin.
constexpr int first_jdk_with_typed_flags = 16;

std::uint32_t type_named(std::string_view name) {
    constexpr std::string_view types[] = {"bool", "int", "uint", "intx", "uintx", "uint64_t", "size_t"};
    return std::find(std::begin(types), std::end(types), name) - std::begin(types);
}

Chooser untyped_chooser_of(const VmStructs& vm, Address flag, bool is_switch) {
    enum Origin : std::uint32_t { by_default = 0, ergonomic = 5, internal = 7, mask = 15 };
    const Field bits = vm.field({"JVMFlag::_flags", "Flag::_flags"});
    if (!bits) return Chooser::unknown;
    const std::uint32_t origin = bits.word(flag) & mask;
    // A size that the JVM has worked out may be the user's, rounded.
    if (origin == ergonomic || origin == internal) return is_switch ? Chooser::runtime : Chooser::unknown;
    return origin == by_default ? Chooser::runtime : Chooser::user;
}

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

Settings::Settings(const VmStructs& vm, int jdk, Collector collector) : jdk_(jdk) {
    static_assert(std::size(collector_flags) + std::size(reported_flags) <= sizeof settings_ / sizeof *settings_);
    for (const char* name : collector_flags) {
        if (vm.flag_is_on(name)) add(vm, name);
    }
    // JDK 8 sets no flag when it falls back on Serial.
    if (count_ == 0 && collector == Collector::serial)
        settings_[count_++].name("UseSerialGC").number(1).chosen_by(Chooser::runtime);
    for (const char* name : reported_flags) add(vm, name);
}

void Settings::add(const VmStructs& vm, const char* name) {
    const Address flag = vm.flag_entry(name);
    const Field type_field = vm.field({"JVMFlag::_type", "Flag::_type"});
    if (flag == nullptr || !type_field) return;
    const bool typed = jdk_ >= first_jdk_with_typed_flags;
    const std::uint32_t type = typed ? type_field.word(flag) : type_named(type_field.pointer(flag));
    if (type > size_type) return;
    const Address value = vm.value_of(flag);
    GcSetting& setting = settings_[count_++].name(name);
    setting.chosen_by(typed ? chooser_of(vm, flag) : untyped_chooser_of(vm, flag, type == bool_type));
    switch (type) {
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
