// Which JVM it is, as the probe, the adapter, the log readers and `top` all know it.
#pragma once

#include <string_view>

namespace gctap::hotspot {

inline constexpr int newest_tested_jdk = 25;

/// What the user is told of a later one, after its number.
inline constexpr std::string_view newer_than_tested =
    "is newer than any that this gctap was tested with; a fact that it does not log as expected is shown as "
    "unavailable";

/// Shenandoah's pacing was its only stall with a line in the log.
inline constexpr int first_jdk_without_pacing = 26;
inline constexpr const char* no_pacing =
    "Shenandoah has no pacing from JDK 26, and does not log how long threads wait for memory";

/// Other JVMs have a libjvm.so too, and some of them have HotSpot's counters or its tables for debuggers. Returns the
/// name of such a JVM from its property java.vm.name, or null if that may be one of HotSpot's many names.
constexpr const char* other_jvm_named(std::string_view vm_name) {
    constexpr struct {
        std::string_view part;
        const char* runtime;
    } others[] = {{"J9", "OpenJ9"}, {"Zing", "Zing"}, {"Substrate VM", "Substrate VM"}, {"JRockit", "JRockit"}};
    for (const auto& other : others) {
        if (vm_name.find(other.part) != std::string_view::npos) return other.runtime;
    }
    return nullptr;
}

}  // namespace gctap::hotspot
