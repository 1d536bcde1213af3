#include "runtimes/hotspot/dump/objects.h"

#include <atomic>

#include "heap/parallel.h"

namespace gctap::hotspot::hprof {
namespace {

using heap::no_node;
using heap::Node;

/// How many references a thread takes room for at a time.
constexpr std::uint64_t claim_size = 1 << 16;
/// How many objects of a shape have their gaps measured.
constexpr std::uint8_t gap_samples = 24;

/// What the threads share.
struct Work {
    heap::Reading& reading;
    const Survey& survey;
    const JavaClasses& classes;
    heap::Graph& graph;
    std::atomic<std::size_t> next_run = 0;
    std::atomic<std::uint64_t> claimed = 0;
    std::mutex shapes_lock;  ///< and the gaps'
    Gaps gaps;
};

class Worker {
public:
    explicit Worker(Work& work)
        : work_(work), index_(work.survey.index), graph_(work.graph), in_(work.reading.file, work.survey.id_bytes) {}

    void run() {
        // Neighbouring runs go to one thread, which in a gzipped file need then not inflate its way to each.
        constexpr std::size_t batch = 16;
        const std::vector<Run>& runs = work_.survey.runs;
        for (std::size_t first = 0; (first = work_.next_run.fetch_add(batch)) < runs.size();) {
            for (const Run& each : std::span(runs).subspan(first, std::min(batch, runs.size() - first))) {
                for (in_.seek(each.begin); in_.offset() < each.end;) read_object();
            }
        }
    }

private:
    struct KnownShape {
        heap::ShapeId id;
        std::uint8_t samples = 0;
    };

    void read_object() {
        const std::uint8_t tag = in_.u8();
        head_ = in_.object(tag);
        node_ = index_.find(head_.id);
        if (node_ == no_node || !Input::is_object(tag)) throw in_.damaged("the file has changed while it was read");
        if (tag == primitive_array_dump) {
            in_.seek(in_.offset() + head_.body_bytes);
            return define_array(work_.classes.array_of(static_cast<std::uint8_t>(head_.type)), next_);
        }
        const JavaClass* its = work_.classes.with_id(head_.type);
        if (tag == object_array_dump) {
            return read_array(its != nullptr && its->is_array ? *its : work_.classes.array_of(reference_type));
        }
        if (its == nullptr) throw in_.damaged("the dump lacks this object's class");
        if (its->record_bytes != head_.body_bytes) throw in_.damaged("this object does not have its class's fields");
        read_instance(*its);
    }

    /// Makes room for so many references, and returns where the first goes.
    std::uint64_t reserve(std::uint64_t count) {
        if (next_ + count <= limit_) return next_;
        const std::uint64_t size = std::max(count, claim_size);
        next_ = work_.claimed.fetch_add(size);
        limit_ = next_ + size;
        work_.reading.require_room(graph_.size(), limit_ > heap::most_references ? limit_ : next_);
        if (limit_ > graph_.references.size()) throw in_.damaged("the file has changed while it was read");
        return next_;
    }

    bool add_reference(const char* bytes) {
        const Id id = in_.id_at(bytes);
        const Node target = id != 0 ? index_.find(id) : no_node;
        if (target != no_node) graph_.references[next_++] = target;
        return target != no_node;
    }

    void read_instance(const JavaClass& its) {
        const char* body = in_.take(its.record_bytes);
        const std::uint64_t first = reserve(its.references.size() + 2);
        if (its.can_be_unloaded) graph_.references[next_++] = its.kept;
        std::uint64_t present = 0;
        for (const JavaClass::Reference& each : its.references)
            present = present << 1 | (add_reference(body + each.offset) ? 1 : 0);
        const auto strong = static_cast<std::uint32_t>(next_ - first);
        const std::uint32_t weak = its.referent_offset && add_reference(body + *its.referent_offset) ? 1 : 0;
        const std::uint32_t words = its.stack_words_offset ? u32_at(body + *its.stack_words_offset) : 0;
        const auto make = [&] {
            std::vector<heap::LabelId> labels(its.can_be_unloaded ? 1 : 0, its.kept_label);
            for (const JavaClass::Reference& each : its.references) {
                const Id id = in_.id_at(body + each.offset);
                if (id != 0 && index_.find(id) != no_node) labels.push_back(each.label);
            }
            return graph_.shape({words, its.type, strong, weak, its.weakness}, labels);
        };
        if (its.references.size() <= 63)
            return define(std::uint64_t{words} << 32 | its.type, present << 1 | weak, first, make);
        std::unique_lock lock(work_.shapes_lock);
        const heap::ShapeId shape = make();
        lock.unlock();
        define(~std::uint64_t{0}, shape, first, [&] { return shape; });
    }

    void read_array(const JavaClass& its) {
        const std::uint64_t first = reserve(std::uint64_t{head_.length} + 1);
        if (its.can_be_unloaded) graph_.references[next_++] = its.kept;
        for (std::uint64_t left = head_.length; left > 0;) {
            const std::uint64_t count = std::min<std::uint64_t>(left, 1024);
            const char* elements = in_.take(count * in_.id_bytes);
            for (std::uint64_t at = 0; at < count; ++at) add_reference(elements + at * in_.id_bytes);
            left -= count;
        }
        define_array(its, first);
    }

    void define_array(const JavaClass& its, std::uint64_t first) {
        const auto count = static_cast<std::uint32_t>(next_ - first);
        define(std::uint64_t{head_.length} << 32 | 1U << 31 | its.type, count, first, [&] {
            const bool has_class = its.can_be_unloaded && count > 0;
            return graph_.shape({head_.length, its.type, count}, std::span(&its.kept_label, has_class ? 1 : 0));
        });
    }

    /// The two words tell its shape from any other, which `make` adds to the graph.
    void define(std::uint64_t kind, std::uint64_t detail, std::uint64_t first, const auto& make) {
        const std::uint32_t number = numbers_.number(kind, detail);
        if (number == known_.size()) {
            const std::scoped_lock lock(work_.shapes_lock);
            known_.push_back({make()});
        }
        KnownShape& shape = known_[number];
        graph_.objects[node_] = {shape.id, static_cast<std::uint32_t>(first)};
        if (shape.samples < gap_samples) measure(shape);
    }

    void measure(KnownShape& shape) {
        ++shape.samples;
        if (head_.body_bytes >= 2 * widest_gap) return;
        const auto gap = static_cast<std::uint32_t>(index_.gap_after(head_.id, widest_gap));
        const std::scoped_lock lock(work_.shapes_lock);
        work_.gaps.resize(graph_.shapes.size());
        if (std::uint32_t& least = work_.gaps[shape.id]; gap != 0 && (least == 0 || gap < least)) least = gap;
    }

    Work& work_;
    const heap::AddressIndex& index_;
    heap::Graph& graph_;
    Input in_;
    ObjectHead head_{};
    Node node_ = no_node;
    std::uint64_t next_ = 0;  ///< in the graph's references, as is the next
    std::uint64_t limit_ = 0;
    heap::FlatMap numbers_;
    std::vector<KnownShape> known_;
};

}  // namespace

Gaps read_objects(heap::Reading& reading, const Survey& survey, const JavaClasses& classes, heap::Graph& graph) {
    const unsigned threads = survey.runs.size() > 16 ? heap::worker_count() : 1;
    // The end of a claim goes unused when the next object does not fit, but costs no memory.
    graph.references.resize(
        std::min(2 * (survey.most_references + survey.objects) + threads * claim_size, heap::most_references));
    Work work{reading, survey, classes, graph};
    heap::in_parallel(threads, [&] { Worker(work).run(); });
    graph.references.resize(work.claimed);
    work.gaps.resize(graph.shapes.size());
    return std::move(work.gaps);
}

}  // namespace gctap::hotspot::hprof
