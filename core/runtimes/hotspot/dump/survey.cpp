#include "runtimes/hotspot/dump/survey.h"

#include <algorithm>

namespace gctap::hotspot::hprof {
namespace {

enum Section : std::uint8_t {
    text_section = 1,
    load_class_section = 2,
    frame_section = 4,
    trace_section = 5,
    whole_dump_section = 0x0c,
    last_old_section = 0x0e,
    segment_section = 0x1c,
    end_section = 0x2c,
};

constexpr std::uint64_t run_bytes = std::uint64_t{1} << 20;
/// The JVM's own limit for a name.
constexpr std::size_t longest_text = 65535;
/// A class has at most 65,535 fields of its own, and real ones have far fewer with all that they inherit.
constexpr std::uint64_t most_instance_bytes = std::uint64_t{4} << 20;

class Surveyor {
public:
    explicit Surveyor(heap::Reading& reading) : reading_(reading), in_(reading.file, 0) {}

    Survey run() {
        read_header();
        try {
            while (!in_.peek(1).empty() && read_section()) continue;
            found_.cut_off = !ended_;
        } catch (const heap::CutOff&) {
            found_.cut_off = !ended_;
        }
        if (found_.objects == 0 && ended_) throw Error("{} holds no objects", reading_.file.name());
        if (found_.objects == 0) throw heap::CutOff();
        require_room();
        found_.index.finish();
        return std::move(found_);
    }

private:
    void read_header() {
        const std::string_view version(in_.take(19), 19);
        if (version.substr(13) == std::string_view("1.0.3\0", 6)) {
            throw Error("{} is Android's kind of hprof file; convert it with hprof-conv", reading_.file.name());
        }
        if (version.back() != '\0') throw reading_.file.damaged(13, "there is no such version of the format");
        found_.id_bytes = in_.id_bytes = in_.u32();
        if (in_.id_bytes != 4 && in_.id_bytes != 8) throw reading_.file.damaged(19, "identifiers have 4 or 8 bytes");
        in_.skip(8);
    }

    void require_room() const {
        reading_.require_room(found_.objects, found_.objects, found_.index.bytes() + found_.texts.size());
    }

    /// Returns whether the next is wanted.
    bool read_section() {
        const std::uint64_t begin = in_.offset();
        const std::uint8_t tag = in_.u8();
        if (tag == 0 || (tag > last_old_section && tag != segment_section && tag != end_section)) {
            throw reading_.file.damaged(begin, fmt::format("there is no record with the tag {:#x}", tag));
        }
        in_.skip(4);
        const std::uint32_t length = in_.u32();
        const std::uint64_t end = in_.offset() + length;
        switch (tag) {
            case text_section: read_text(length); break;
            case load_class_section: read_class_name(); break;
            case frame_section: read_frame(); break;
            case trace_section: read_trace(length); break;
            case whole_dump_section:
            case segment_section:
                found_.has_more_dumps = ended_;
                if (ended_) return false;
                read_heap(length == 0 && is_unfinished_segment() ? ~std::uint64_t{0} : end);
                ended_ = tag == whole_dump_section;
                break;
            case end_section: ended_ = true; break;
            default: break;
        }
        if (in_.offset() > end) throw reading_.file.damaged(begin, "this record is longer than it says");
        in_.skip(end - in_.offset());
        return true;
    }

    /// Older JVMs go back to fill in a segment's length once they have written it.
    bool is_unfinished_segment() {
        const std::string_view next = in_.peek(1);
        return !next.empty() && next[0] >= class_dump && next[0] <= primitive_array_dump;
    }

    void read_text(std::uint32_t length) {
        const Id id = in_.id();
        if (length < in_.id_bytes) return;
        const std::size_t size = std::min<std::size_t>(length - in_.id_bytes, longest_text);
        const std::string_view text(in_.take(size), size);
        // Most of a JVM's symbols are signatures of methods, which nothing here names.
        if (text.starts_with('(') || found_.text_numbers.number(id) + 1 != found_.text_starts.size()) return;
        found_.text_starts.push_back(found_.texts.append(text).size());
        if (found_.text_starts.size() % 4096 == 0) require_room();
    }

    void read_class_name() {
        const std::uint32_t serial = in_.u32();
        const Id id = found_.classes_by_serial[serial] = in_.id();
        in_.skip(4);
        found_.class_names[id] = in_.id();
    }

    void read_frame() {
        const Id id = in_.id();
        const Id method = in_.id();
        in_.skip(2 * in_.id_bytes);
        found_.frames[id] = {method, in_.u32()};
    }

    void read_trace(std::uint32_t length) {
        std::vector<Id>& frames = found_.traces[in_.u32()];
        in_.skip(4);
        for (std::uint32_t left = std::min(in_.u32(), length / in_.id_bytes); left > 0; --left) {
            frames.push_back(in_.id());
        }
    }

    void read_heap(std::uint64_t end) {
        for (std::uint64_t begin = in_.offset(); begin < end; begin = in_.offset()) {
            const std::uint8_t tag = in_.u8();
            if (Input::is_object(tag)) {
                read_object(tag, begin, end);
            } else if (tag == class_dump) {
                read_class(begin);
            } else {
                read_root(tag, begin);
            }
        }
    }

    void read_object(std::uint8_t tag, std::uint64_t begin, std::uint64_t end) {
        const ObjectHead head = in_.object(tag);
        if (in_.offset() + head.body_bytes > end || (tag == instance_dump && head.body_bytes > most_instance_bytes)) {
            throw reading_.file.damaged(begin, "this object is longer than the record that holds it");
        }
        in_.skip(head.body_bytes);
        if (head.id == 0 || !found_.index.add(head.id)) {
            throw reading_.file.damaged(begin, "this object has no address of its own");
        }
        ++found_.objects;
        found_.address_bits |= head.id;
        if (tag != primitive_array_dump) found_.most_references += head.body_bytes / 4 + 1;
        if (found_.runs.empty() || found_.runs.back().end != begin || begin - found_.runs.back().begin >= run_bytes) {
            found_.runs.push_back({begin});
            require_room();
        }
        Run& run = found_.runs.back();
        run = {run.begin, in_.offset(), std::min(run.lowest, head.id), std::max(run.highest, head.id)};
    }

    /// Gives the value of a reference, and 0 for any other.
    Id read_value(std::uint8_t type) {
        if (type == reference_type) return in_.id();
        in_.skip(in_.bytes_of(type));
        return 0;
    }

    void read_class(std::uint64_t begin) {
        ClassRecord record{in_.id()};
        in_.skip(4);
        record.super = in_.id();
        record.loader = in_.id();
        record.others = {in_.id(), in_.id()};
        in_.skip(2 * in_.id_bytes + 4);
        for (std::uint32_t left = in_.u16(); left > 0; --left) {
            in_.skip(2);
            record.others.push_back(read_value(in_.u8()));
        }
        for (std::uint32_t left = in_.u16(); left > 0; --left) {
            FieldRecord& field = record.statics.emplace_back(FieldRecord{in_.id(), in_.u8()});
            field.target = read_value(field.type);
        }
        for (std::uint32_t left = in_.u16(); left > 0; --left) {
            in_.bytes_of(record.fields.emplace_back(FieldRecord{in_.id(), in_.u8()}).type);
        }
        if (record.id == 0) throw reading_.file.damaged(begin, "this class has no address");
        // Some JVMs write an array class twice.
        if (!found_.index.add(record.id)) return;
        ++found_.objects;
        found_.classes.push_back(std::move(record));
        if (found_.classes.size() % 256 == 0) require_room();
    }

    void read_root(std::uint8_t tag, std::uint64_t begin) {
        if (tag != root_unknown && (tag < root_jni_global || tag > root_thread)) {
            throw reading_.file.damaged(begin, fmt::format("there is no part of a heap with the tag {:#x}", tag));
        }
        RootRecord root{in_.id(), tag};
        if (tag == root_jni_global) in_.id();
        const bool has_place = tag == root_jni_local || tag == root_java_frame || tag == root_thread;
        if (has_place || tag == root_native_stack || tag == root_thread_block) root.thread = in_.u32();
        root.place = has_place ? in_.u32() : ~std::uint32_t{0};
        found_.roots.push_back(root);
    }

    heap::Reading& reading_;
    Input in_;
    Survey found_;
    bool ended_ = false;
};

}  // namespace

Survey survey(heap::Reading& reading) { return Surveyor(reading).run(); }

}  // namespace gctap::hotspot::hprof
