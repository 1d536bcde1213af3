#include "jvm.hpp"

namespace diagnosis {
namespace {

Traits of_a_jvm(Traits traits) {
    traits.always_has_heap_limit = true;
    traits.critical_section = "JNI critical section";
    return traits;
}

}  // namespace

std::string flag_size(std::int64_t bytes) {
    std::int64_t megabytes = std::max<std::int64_t>(bytes / megabyte + (bytes % megabyte > 0 ? 1 : 0), 1);
    std::int64_t step = 1;
    while (step <= megabytes / 16) step *= 2;
    megabytes = (megabytes + step / 2) / step * step;
    return megabytes % 1024 == 0 ? fmt::format("{}g", megabytes / 1024) : fmt::format("{}m", megabytes);
}

Jvm::Jvm(const ProcessStart& process, const Traits& own_traits) : Runtime(process, of_a_jvm(own_traits)) {}

bool Jvm::young_is_fixed() const {
    return setup.chooser("MaxNewSize") == Chooser::user || setup.chooser("NewSize") == Chooser::user;
}

void Jvm::advise_larger_heap(Finding& finding, const Case& c, std::int64_t wanted) const {
    const auto limit = c.memory.heap.limit();
    if (!limit) return Runtime::advise_larger_heap(finding, c, wanted);
    const auto size = larger_heap(finding, *limit, wanted);
    if (!size) return;
    if (setup.number("InitialHeapSize") == limit) finding.remedy.flags.push_back("-Xms" + flag_size(*size));
    finding.remedy.flags.push_back("-Xmx" + flag_size(*size));
    append(finding.advice, fmt::format("Raise the heap from {}: {}.", bytes_text(*limit), finding.remedy.flags.back()));
}

void Jvm::advise_room_to_evacuate(Finding& finding, const Case& c) const {
    const std::int64_t limit = c.heap_limit();
    advise_larger_heap(finding, c, 2 * limit);
    // A young generation of a fixed size would go on copying as often, and that is most of what is left of the harm.
    const std::int64_t young = setup.number("MaxNewSize").value_or(0);
    if (young_is_fixed() && young > 0 && young <= limit / 2 && setup.affordable(2 * limit, limit) == 2 * limit) {
        finding.remedy.flags.push_back("-Xmn" + flag_size(2 * young));
        append(finding.advice, "Let the young generation keep its share: " + finding.remedy.flags.back() + ".");
    }
}

void Jvm::advise_room_for_garbage(Finding& finding, const Case& c) const {
    advise_larger_heap(finding, c, 4 * c.heap_limit());
}

// Eden is four fifths of the young generation. The heap grows if the old generation would be left too little.
void Jvm::advise_larger_young(Finding& finding, const Case& c, std::int64_t eden) const {
    const auto limit = c.memory.heap.limit();
    if (!limit) return;
    const std::int64_t young = 4 * (eden / 4 * 5);
    const std::int64_t needed = young + c.memory.heap.most_live().value_or(0) / 2 * 3;
    if (needed > *limit) {
        advise_larger_heap(finding, c, young + *limit);
        if (setup.affordable(std::max(young + *limit, *limit / 2 * 3), *limit) < needed) return;
    }
    finding.remedy.flags.push_back("-Xmn" + flag_size(young));
    append(finding.advice, "Set " + finding.remedy.flags.back() + ".");
}

void Jvm::advise_cheaper_explicit_gc(Finding& finding, const Case& c) const {
    advise_on_library_calls(finding, c);
    if (!finding.code && !c.memory.direct.last) {
        append(finding.advice,
               "If there is no such call, the JDK makes it: for RMI once an hour, or when direct memory runs out.");
    }
}

void Jvm::advise_ignoring_calls(Finding& finding, const std::string& flag) {
    finding.remedy.flags = {flag};
    append(finding.advice,
           "If it is in a library, " + flag + " ignores it, though direct buffers may then be freed late.");
}

}  // namespace diagnosis
