#include "jvm.hpp"

namespace diagnosis {
namespace {

Traits of_a_jvm(Traits traits) {
    traits.always_has_heap_limit = true;
    traits.soft_reference_class = "Soft";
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

std::optional<double> Jvm::young_share() const {
    const auto young = setup.number("MaxNewSize");
    if (young <= 0 || young >= setup.heap_max_bytes) return std::nullopt;
    return fraction(young.value(), setup.heap_max_bytes.value());
}

double Jvm::live_in(double size, double live) const {
    return size > largest_compressed_heap().value_or(INT64_MAX / 2) + 1024 * megabyte ? 1.5 * live : live;
}

// Its nursery is a quarter of the heap, of which a third is kept for survivors.
std::optional<Layout> Jvm::heap_layout(double size, double live) const {
    const double young = size * young_share().value_or(0.25);
    return Layout{young * 2 / 3, size - young - live_in(size, live)};
}

Remedy Jvm::heap_settings(const Case& c, std::int64_t size) const {
    const auto exact = [](std::int64_t bytes) {
        const std::int64_t count = std::max<std::int64_t>(bytes / megabyte, 1);
        return count % 1024 == 0 ? fmt::format("{}g", count / 1024) : fmt::format("{}m", count);
    };
    Remedy settings{{"-Xms" + exact(size), "-Xmx" + exact(size)}};
    if (const auto share = young_share(); share && young_is_fixed())
        settings.flags.push_back("-Xmn" + exact(scaled(Ns(size), *share).count()));
    // Unless it is set, the limit on direct buffers is the heap's maximum.
    if (c.memory.direct.most > size / 4 && c.memory.direct.limit > size)
        settings.flags.push_back("-XX:MaxDirectMemorySize=" + exact(c.memory.direct.limit.value()));
    return settings;
}

std::optional<std::int64_t> Jvm::memory_limit() const {
    const auto told = setup.chooser("MaxRAM") == Chooser::user ? setup.number("MaxRAM") : std::nullopt;
    return told > 0 && (!setup.memory_limit_bytes || told < setup.memory_limit_bytes) ? told : setup.memory_limit_bytes;
}

void Jvm::set_heap(Remedy& remedy, std::int64_t size, bool also_at_start) const {
    if (also_at_start) remedy.flags.push_back("-Xms" + flag_size(size));
    remedy.flags.push_back("-Xmx" + flag_size(size));
}

// A heap must be half as large again as the largest with compressed references, before it holds any more.
std::optional<std::int64_t> Jvm::next_heap(Finding& finding, const Case& c, std::int64_t wanted) const {
    const std::int64_t limit = c.heap_limit();
    const auto size = larger_heap(finding, c, limit, wanted);
    const auto largest = largest_compressed_heap();
    if (!size || !largest || *size <= *largest) return size;
    if (*largest >= limit + limit / 4) return largest;
    if (*size >= 2 * limit) return size;
    append(finding.advice, "A somewhat larger heap would hold less, as references take twice the room from 32 GB.");
    return std::nullopt;
}

void Jvm::advise_larger_heap(Finding& finding, const Case& c) const { raise_heap(finding, c, roomier_heap(c)); }

void Jvm::raise_heap(Finding& finding, const Case& c, std::int64_t wanted) const {
    const auto limit = c.memory.heap.limit();
    if (!limit) return Runtime::advise_larger_heap(finding, c);
    Remedy& remedy = finding.remedy;
    // A heap that is far from its maximum would take no notice of a higher one.
    if (const std::int64_t has = c.memory.most_committed.value_or(*limit); has < *limit / 2 && !c.memory.exhausted) {
        const auto size = larger_heap(finding, c, has, std::min(wanted, 4 * has));
        if (!size) return;
        const std::int64_t start = std::min(*size, *limit / 16 * 15);
        remedy.flags = {"-Xms" + flag_size(start)};
        remedy.text =
            fmt::format("The heap grew only to {}, so start it larger: {}.", bytes_text(has), remedy.flags[0]);
        remedy.price = price_of_heap(c, start);
        return;
    }
    const auto size = next_heap(finding, c, wanted);
    if (!size) return;
    set_heap(remedy, *size, setup.number("InitialHeapSize") == limit);
    remedy.text = fmt::format("Raise the heap from {}: {}.", bytes_text(*limit), remedy.flags.back());
    remedy.price = price_of_heap(c, *size);
}

void Jvm::advise_smaller_heap(Finding& finding, const Case& c, std::int64_t size) const {
    // It is rounded to the nearest figure, which must not be above the size.
    set_heap(finding.remedy, size / 16 * 15, setup.number("InitialHeapSize") > size / 16 * 15);
    finding.remedy.text = fmt::format("With {}, collections come more often.", finding.remedy.flags.back());
    // Unless it is set, the limit on direct buffers is the heap's maximum.
    if (const auto limit = c.memory.direct.limit; limit > size / 16 * 15) {
        finding.remedy.flags.push_back(fmt::format("-XX:MaxDirectMemorySize={}m", (limit.value() - 1) / megabyte + 1));
        append(finding.remedy.text, finding.remedy.flags.back() + " keeps the limit that direct buffers have now.");
    }
}

void Jvm::advise_room_to_evacuate(Finding& finding, const Case& c) const {
    const std::int64_t limit = c.heap_limit();
    advise_larger_heap(finding, c);
    // A young generation of a fixed size would go on copying as often, and that is most of what is left of the harm.
    const std::int64_t young = setup.number("MaxNewSize").value_or(0);
    const std::int64_t size = roomier_heap(c);
    const bool has_grown = std::ranges::count(finding.remedy.flags, "-Xmx" + flag_size(size)) > 0;
    if (young_is_fixed() && young > 0 && young <= limit / 2 && has_grown) {
        finding.remedy.flags.push_back("-Xmn" + flag_size(scaled(Ns(young), fraction(size, limit)).count()));
        append(finding.remedy.text, "Let the young generation keep its share: " + finding.remedy.flags.back() + ".");
    }
}

bool Jvm::set_young(Finding& finding, const Case& c, std::int64_t young) const {
    const std::int64_t limit = c.heap_limit();
    const auto floors = c.memory.heap.first_and_last();
    const std::int64_t live = c.memory.heap.most_live().value_or(floors ? floors->to_bytes : 0);
    const std::int64_t needed = young + std::max(2 * live, young / 4);
    if (limit == 0 || c.leaks()) return false;
    const auto heap = needed > limit ? next_heap(finding, c, needed) : limit;
    if (heap < needed) return false;
    Remedy& remedy = finding.remedy;
    if (heap > limit) set_heap(remedy, heap.value(), setup.number("InitialHeapSize") == limit);
    remedy.flags.push_back("-Xmn" + flag_size(young));
    remedy.text =
        fmt::format("Set {}{}.", remedy.flags.back(), heap > limit ? ", in a heap that grows to hold it" : "");
    remedy.price = price_of_heap(c, std::min(heap.value(), young + c.memory.most_committed.value_or(limit)));
    return true;
}

void Jvm::advise_room_for_garbage(Finding& finding, const Case& c) const {
    const std::int64_t young = setup.number("MaxNewSize").value_or(0);
    if (!young_is_fixed() || young <= 0) return advise_larger_heap(finding, c);
    if (set_young(finding, c, 4 * young))
        finding.remedy.price.longest_pause =
            std::max(finding.remedy.price.longest_pause, longest_pause_with_larger_young(c, 4));
}

// Each survivor space must hold what is in flight, and eden be large enough for that to die before the next collection.
void Jvm::advise_larger_young(Finding& finding, const Case& c) const {
    const Flow& flow = c.evidence.flow;
    const std::int64_t in_flight = bytes_in_flight(c);
    const std::int64_t young = 6 * std::max(in_flight + in_flight / 2, flow.mean_eden());
    const Ns longest = longest_pause_with_larger_young(c, fraction(young, flow.mean_eden()));
    const Ns usual = scaled(c.unclaimed.sum({Cause::garbage, Cause::survivors}).stopped.wall / flow.local_pauses,
                            fraction(in_flight, flow.mean_survivors()));
    if (usual > std::max<Ns>(c.evidence.pauses.longest_wall / 2 * 3, 100ms)) {
        return append(finding.advice,
                      fmt::format("But each of its pauses would then take about {}, so hold fewer objects "
                                  "at one time instead.",
                                  time_text(usual)));
    }
    if (!set_young(finding, c, young)) return;
    widen_survivor_spaces(finding.remedy);
    append(finding.remedy.text,
           fmt::format("A survivor space then holds the {} that are in use at one time.", bytes_text(in_flight)));
    finding.remedy.price.longest_pause = std::max(finding.remedy.price.longest_pause, longest);
}

void Jvm::advise_on_growing_part(Finding& finding, MemoryPart part) const {
    if (part == MemoryPart::malloc)
        append(finding.advice, "The usual ones are a Deflater or an Inflater without end(), and zip or gzip streams.");
}

Price Jvm::price_of_fewer_collections(const Case& c) {
    const std::int64_t start =
        std::max(c.memory.most_committed.value_or(0), c.runtime.setup.number("InitialHeapSize").value_or(0));
    return price_of_heap(c, c.heap_limit() > 0 ? std::min(c.heap_limit(), 2 * start) : 2 * start);
}

void Jvm::advise_cheaper_explicit_gc(Finding& finding, const Case& c) const {
    advise_on_library_calls(finding, c);
    if (!finding.code && !c.memory.direct.last) {
        append(finding.advice,
               "If there is no such call, the JDK makes it: for RMI once an hour, or when direct memory runs out.");
    }
}

// The JDK makes the same call to free direct buffers, and fails to allocate one if it is ignored.
void Jvm::advise_ignoring_calls(Finding& finding, const Case& c, const std::string& flag) {
    const auto direct = c.memory.direct.most;
    if (!direct || *direct > megabyte) {
        return append(finding.advice, fmt::format("Do not set {}{}, as it would then run out of them.", flag,
                                                  direct ? " in this program, which uses direct buffers"
                                                         : " if the program uses direct buffers"));
    }
    finding.remedy.flags = {flag};
    finding.remedy.text =
        "If it is in a library, " + flag + " ignores it, which is safe while the program uses no direct buffers.";
    finding.remedy.price = price_of_fewer_collections(c);
}

}  // namespace diagnosis
