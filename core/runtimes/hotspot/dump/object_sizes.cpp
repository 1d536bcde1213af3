#include "runtimes/hotspot/dump/object_sizes.h"

#include <algorithm>

namespace gctap::hotspot::hprof {
namespace {

/// The usual one is first.
constexpr Layout layouts_of_64_bits[] = {
    {12, 4, 16, true}, {12, 4, 16, false}, {12, 8, 16, true}, {16, 8, 24, true}, {16, 8, 24, false},
    {16, 4, 24, true}, {16, 4, 24, false}, {16, 8, 20, true}, {16, 4, 20, true},  // from JDK 23
    {8, 4, 12, true},  {8, 8, 12, true},                                          // compact headers
};
constexpr Layout layouts_of_32_bits[] = {{8, 4, 12, true}, {8, 4, 12, false}};

/// Classes to which some JDK adds fields of its own, or padding against false sharing. The dump shows neither, so their
/// sizes are measured. The bytes are for when that cannot be done.
constexpr struct {
    std::string_view name;
    unsigned usual_bytes;
} extended_classes[] = {
    {"java.lang.Class", 32},
    {"java.lang.ClassLoader", 8},
    {"java.lang.InternalError", 0},
    {"java.lang.Module", 8},
    {"java.lang.StackFrameInfo", 0},
    {"java.lang.Thread", 0},
    {"java.lang.VirtualThread", 0},
    {"java.lang.invoke.CallSite", 0},
    {"java.lang.invoke.MemberName", 8},
    {"java.lang.invoke.MethodHandleNatives$CallSiteContext", 16},
    {"java.lang.invoke.ResolvedMethodName", 8},
    {"java.util.concurrent.ConcurrentHashMap$CounterCell", 256},
    {"java.util.concurrent.Exchanger$Node", 0},
    {"java.util.concurrent.Exchanger$Slot", 256},
    {"java.util.concurrent.ForkJoinPool", 256},
    {"java.util.concurrent.ForkJoinPool$WorkQueue", 256},
    {"java.util.concurrent.SubmissionPublisher$BufferedSubscription", 384},
    {"java.util.concurrent.atomic.Striped64$Cell", 256},
    {"jdk.internal.vm.StackChunk", 16},
};
constexpr std::uint64_t most_extra_bytes = 640;

std::uint64_t aligned(std::uint64_t bytes, std::uint64_t unit) { return (bytes + unit - 1) / unit * unit; }

/// How many fields there are of 8, 4, 2 and 1 bytes, and how many references.
struct FieldCounts {
    std::array<std::uint64_t, 9> of_width{};
    std::uint64_t references = 0;

    void add(const FieldRecord& field) {
        ++(field.type == reference_type ? references : of_width[basic_types[field.type].bytes]);
    }
    std::uint64_t small_bytes() const { return 4 * of_width[4] + 2 * of_width[2] + of_width[1]; }
};

/// Where the fields end, before JDK 15. A class's own fields come by falling width, and its references last. Only they
/// can fill the hole before its first long.
std::uint64_t end_of_packed(std::uint64_t start, FieldCounts counts, const Layout& layout) {
    std::uint64_t end = aligned(start, layout.reference);
    if (counts.of_width[8] > 0 && end % 8 != 0) {
        std::uint64_t hole = 4;
        for (const std::uint64_t width : {4, 2, 1}) {
            for (; hole >= width && counts.of_width[width] > 0; hole -= width) --counts.of_width[width];
        }
        if (hole >= layout.reference && counts.references > 0) --counts.references;
        end += 4;
    }
    end += 8 * counts.of_width[8] + counts.small_bytes();
    return aligned(end, layout.reference) + counts.references * layout.reference;
}

/// From JDK 15, each field goes in the smallest hole that takes it, or else at the end.
class FieldPlacer {
public:
    explicit FieldPlacer(std::uint64_t header) : end_(header) {}

    void add(const FieldCounts& counts, const Layout& layout) {
        for (const std::uint64_t width : {8, 4, 2, 1}) {
            for (std::uint64_t left = counts.of_width[width]; left > 0; --left) place(width);
        }
        for (std::uint64_t left = counts.references; left > 0; --left) place(layout.reference);
    }
    std::uint64_t end() const { return end_; }

private:
    /// Holes are kept as aligned pieces of 1, 2 and 4 bytes.
    void place(std::uint64_t width) {
        for (std::uint64_t piece = width; piece < 8; piece *= 2) {
            if (holes_[piece] == 0) continue;
            --holes_[piece];
            for (std::uint64_t rest = width; rest < piece; rest *= 2) ++holes_[rest];
            return;
        }
        for (std::uint64_t piece = 1; piece < width; piece *= 2) {
            if ((end_ & piece) == 0) continue;
            ++holes_[piece];
            end_ += piece;
        }
        end_ += width;
    }

    std::uint64_t end_;
    std::array<std::uint64_t, 5> holes_{};
};

std::uint64_t instance_size(const JavaClass& its, const Layout& layout) {
    std::vector<const ClassRecord*> line;
    for (const JavaClass* each = &its; each != nullptr && each->record != nullptr; each = each->super) {
        line.push_back(each->record);
    }
    FieldPlacer placer(layout.header);
    std::uint64_t packed = layout.header;
    for (auto record = line.rbegin(); record != line.rend(); ++record) {
        FieldCounts counts;
        for (const FieldRecord& field : (*record)->fields) counts.add(field);
        if (layout.fills_holes) placer.add(counts, layout);
        packed = end_of_packed(packed, counts, layout);
    }
    return aligned(layout.fills_holes ? placer.end() : packed, layout.alignment);
}

std::optional<unsigned> usual_extension_of(const JavaClass& its) {
    for (const JavaClass* each = &its; each != nullptr; each = each->super) {
        for (const auto& [name, usual_bytes] : extended_classes) {
            if (each->name == name) return usual_bytes;
        }
    }
    return std::nullopt;
}

}  // namespace

ObjectSizes::ObjectSizes(const Survey& survey, const JavaClasses& classes, const heap::Graph& graph, const Gaps& gaps)
    : survey_(survey), classes_(classes) {
    const auto candidates = survey.id_bytes == 4 ? std::span<const Layout>(layouts_of_32_bits) : layouts_of_64_bits;
    const std::uint64_t lowest_bit = survey.address_bits & -survey.address_bits;
    std::vector<std::uint32_t> least_gaps(classes.all().size());
    std::int64_t measured = 0;
    for (heap::ShapeId id = 0; id < gaps.size(); ++id) {
        std::uint32_t& least = least_gaps[graph.shapes[id].type];
        if (gaps[id] != 0 && (least == 0 || gaps[id] < least)) least = gaps[id];
        measured += gaps[id] != 0 ? 1 : 0;
    }
    // An object that would overlap the next tells more against a layout than one that touches it tells for it.
    std::int64_t best_score = 0;
    Layout best = candidates[0];
    for (const Layout& candidate : lowest_bit >= 8 ? candidates : candidates.first(0)) {
        layout_ = candidate;
        layout_.alignment = static_cast<unsigned>(std::min<std::uint64_t>(lowest_bit, 256));
        instance_bytes_.assign(classes.all().size(), 0);
        std::int64_t score = 0;
        for (heap::ShapeId id = 0; id < gaps.size(); ++id) {
            if (gaps[id] == 0) continue;
            const heap::Shape& shape = graph.shapes[id];
            std::uint64_t& bytes = instance_bytes_[shape.type];
            if (bytes == 0) bytes = instance_size(classes.all()[shape.type], layout_);
            score += size_of(shape) == gaps[id] ? 1 : size_of(shape) > gaps[id] ? -8 : 0;
        }
        if (score > best_score) std::tie(best_score, best) = std::pair(score, layout_);
    }
    proven_ = best_score > measured / 8;
    layout_ = proven_ ? best : candidates[0];
    instance_bytes_.clear();
    for (const JavaClass& each : classes.all()) {
        const std::uint64_t declared = instance_size(each, layout_);
        const std::uint64_t gap = proven_ && !each.stack_words_offset ? least_gaps[each.type] : 0;
        const auto usual = usual_extension_of(each);
        const bool is_measured = usual && gap >= declared && gap <= declared + most_extra_bytes;
        instance_bytes_.push_back(is_measured ? gap : aligned(declared + usual.value_or(0), layout_.alignment));
    }
}

std::uint64_t ObjectSizes::size_of(const heap::Shape& shape) const {
    const JavaClass& its = classes_.all()[shape.type];
    if (its.is_array) {
        const unsigned width =
            its.element_type == reference_type ? layout_.reference : basic_types[its.element_type].bytes;
        return aligned(aligned(layout_.array_header, width) + shape.bytes * width, layout_.alignment);
    }
    // A virtual thread's stack is followed by a bit for each place in it where a reference can be.
    const std::uint64_t stack = 8 * shape.bytes;
    return aligned(instance_bytes_[shape.type] + stack + aligned(stack / layout_.reference, 64) / 8, layout_.alignment);
}

void ObjectSizes::apply(heap::Graph& graph) const {
    for (heap::Shape& shape : graph.shapes) shape.bytes = size_of(shape);
}

// Static references come first, and then the other fields by falling width.
std::uint64_t ObjectSizes::of_mirror(const JavaClass& its) const {
    FieldCounts counts;
    for (const FieldRecord& field : its.record->statics) {
        // The dump adds some of the JVM's own references under such names.
        if (!survey_.text(field.name).starts_with('<')) counts.add(field);
    }
    std::uint64_t end = instance_bytes_[classes_.mirror().type] + counts.references * layout_.reference;
    end += 8 * counts.of_width[8] + counts.small_bytes();
    if (counts.of_width[8] > 0) end += counts.references * layout_.reference % 8;
    end = aligned(end, layout_.alignment);
    // JDK 8 lists more static fields than some classes have, but no object reaches into the next.
    const std::uint64_t gap =
        proven_ ? survey_.index.gap_after(its.record->id, std::min<std::uint64_t>(end, widest_gap)) : 0;
    return gap != 0 ? gap : end;
}

}  // namespace gctap::hotspot::hprof
