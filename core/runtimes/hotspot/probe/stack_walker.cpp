#include "stack_walker.h"

namespace gctap::hotspot {
namespace {

constexpr int most_inlined = 48;

// x86-64 and AArch64 lay these words out alike. The slots are counted from an interpreted frame's pointer.
#if defined(__x86_64__) || defined(__aarch64__)
constexpr bool frames_are_known = true;
#else
constexpr bool frames_are_known = false;
#endif
constexpr int return_slot = 1;
constexpr int callers_sp_slot = -1;
constexpr int method_slot = -3;
/// The address of the current bytecode is in one of these, depending on the machine and the JDK.
constexpr int bytecode_slots[] = {-7, -8, -9, -10, -11};

Address slot(Address base, std::int64_t words) { return Field{words * std::int64_t{sizeof(Address)}}.in(base); }

}  // namespace

// Up to JDK 22, an nmethod holds its debug information itself. In JDK 25, it points to two blocks that hold it.
bool StackWalker::open_nmethods(const VmStructs& vm) {
    RequiredFields required(vm);
    method_ = required.field({"nmethod::_method", "CompiledMethod::_method"});
    original_pc_ = required.field({"nmethod::_orig_pc_offset"});
    places_ = required.field({"nmethod::_scopes_pcs_offset"});
    place_offset_ = required.field({"PcDesc::_pc_offset"});
    place_scope_ = required.field({"PcDesc::_scope_decode_offset"});
    place_bytes_ = required.note({vm.size_of("PcDesc")}).offset;
    mutable_data_ = vm.field({"CodeBlob::_mutable_data"});
    if (mutable_data_) {
        immutable_data_ = required.field({"nmethod::_immutable_data"});
        code_ = required.field({"CodeBlob::_code_offset"});
        places_end_ = scopes_ = required.field({"nmethod::_scopes_data_offset"});
        metadata_ = required.field({"CodeBlob::_relocation_size"});
    } else {
        code_ = required.field({jdk_ == 8 ? "CodeBlob::_code_offset" : "CodeBlob::_code_begin"});
        places_end_ = required.field({"nmethod::_dependencies_offset"});
        scopes_ = required.field({jdk_ == 8 ? "nmethod::_scopes_data_offset" : "CompiledMethod::_scopes_data_begin"});
        metadata_ = required.field({"nmethod::_metadata_offset"});
    }
    return required.all_found();
}

void StackWalker::open(const VmStructs& vm, int jdk) {
    jdk_ = jdk;
    RequiredFields required(vm);
    anchor_ = required.field({"JavaThread::_anchor"});
    last_sp_ = required.field({"JavaFrameAnchor::_last_Java_sp"});
    last_pc_ = required.field({"JavaFrameAnchor::_last_Java_pc"});
    last_fp_ = required.field({"JavaFrameAnchor::_last_Java_fp"});
    heaps_ = required.field({jdk == 8 ? "CodeCache::_heap" : "CodeCache::_heaps"});
    array_length_ = required.field({"GrowableArrayBase::_len", "GenericGrowableArray::_len"});
    array_items_ = required.field({"GrowableArray<int>::_data"});
    heap_memory_ = required.field({"CodeHeap::_memory"});
    heap_map_ = required.field({"CodeHeap::_segmap"});
    segment_shift_ = required.field({"CodeHeap::_log2_segment_size"});
    low_ = required.field({"VirtualSpace::_low"});
    high_ = required.field({"VirtualSpace::_high"});
    block_body_ = required.note({vm.size_of("HeapBlock")});
    blob_name_ = required.field({"CodeBlob::_name"});
    frame_words_ = required.field({"CodeBlob::_frame_size"});
    const Field stubs = required.field({"AbstractInterpreter::_code"});
    const Field buffer = required.field({"StubQueue::_stub_buffer"});
    const Field limit = required.field({"StubQueue::_buffer_limit"});
    usable_ = frames_are_known && required.all_found() && open_nmethods(vm) && methods_.open(vm, jdk) &&
              stubs.pointer() != nullptr && CheckedMemory().usable();
    if (!usable_) return;
    interpreter_ = buffer.pointer(stubs.pointer());
    interpreter_end_ = interpreter_ + limit.word(stubs.pointer());
}

Address StackWalker::blob_at(CheckedMemory& memory, Address pc) const {
    const Address heaps = heaps_.pointer();
    // JDK 8 has one heap of code, and no array of them.
    for (std::uint32_t index = 0; index < (jdk_ == 8 ? 1 : array_length_.word(heaps)); ++index) {
        const auto heap = jdk_ == 8 ? heaps : peek<Address>(slot(array_items_.pointer(heaps), index));
        const Address low = low_.pointer(heap_memory_.in(heap));
        if (pc < low || pc >= high_.pointer(heap_memory_.in(heap))) continue;
        // The map has a byte for each segment: how far to step back towards the start of its block.
        constexpr std::uint8_t unused = 0xff;
        const std::uint32_t shift = segment_shift_.word(heap);
        for (std::int64_t segment = (pc - low) >> shift; segment >= 0;) {
            const auto back = memory.read<std::uint8_t>(low_.pointer(heap_map_.in(heap)) + segment);
            if (back == 0) return block_body_.in(low + (segment << shift));
            if (back == unused) break;
            segment -= back;
        }
    }
    return nullptr;
}

StackWalker::DebugInfo StackWalker::debug_info_of(CheckedMemory& memory, Address blob) const {
    const auto past = [&](Address base, Field offset) {
        return Field{memory.read<std::int32_t>(offset.in(blob))}.in(base);
    };
    if (jdk_ == 8) {
        return {past(blob, code_), past(blob, places_), past(blob, places_end_), past(blob, scopes_),
                past(blob, metadata_)};
    }
    if (!mutable_data_) {
        return {memory.pointer(code_.in(blob)), past(blob, places_), past(blob, places_end_),
                memory.pointer(scopes_.in(blob)), past(blob, metadata_)};
    }
    const Address fixed = memory.pointer(immutable_data_.in(blob));
    return {past(blob, code_), past(fixed, places_), past(fixed, places_end_), past(fixed, scopes_),
            past(memory.pointer(mutable_data_.in(blob)), metadata_)};
}

/// Where the innermost scope at this address begins; 0 if there is none.
std::uint32_t StackWalker::scope_at(CheckedMemory& memory, const DebugInfo& info, Address pc) const {
    for (std::int64_t first = 0, end = (info.places_end - info.places) / place_bytes_; first < end;) {
        const std::int64_t middle = (first + end) / 2;
        const Address place = info.places + middle * place_bytes_;
        const std::int64_t offset = memory.read<std::int32_t>(place_offset_.in(place));
        if (offset == pc - info.code) return memory.read<std::uint32_t>(place_scope_.in(place));
        if (offset < pc - info.code) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    return 0;
}

bool StackWalker::add_method(CheckedMemory& memory, Address method, std::int64_t index, StackText& text) const {
    FrameText frame;
    return methods_.describe(memory, method, index, frame) && text.add(frame);
}

bool StackWalker::add_interpreted(CheckedMemory& memory, const Frame& frame, StackText& text) const {
    const Address method = memory.pointer(slot(frame.fp, method_slot));
    std::int64_t index = -1;
    for (const int each : bytecode_slots) {
        if (index < 0) index = methods_.index_of(memory, method, memory.pointer(slot(frame.fp, each)));
    }
    return add_method(memory, method, index, text);
}

bool StackWalker::add_compiled(CheckedMemory& memory, const Frame& frame, Address blob, StackText& text) const {
    char name[16] = {};
    memory.copy(memory.pointer(blob_name_.in(blob)), name, sizeof name - 1);
    const Address method = memory.pointer(method_.in(blob));
    if (std::strcmp(name, "native nmethod") == 0) return add_method(memory, method, -1, text);
    // The other blobs are the JVM's stubs.
    if (std::strcmp(name, "nmethod") != 0) return true;

    const DebugInfo info = debug_info_of(memory, blob);
    std::uint32_t scope = scope_at(memory, info, frame.pc);
    // A frame that is to be deoptimised returns elsewhere, and keeps its own address in itself.
    if (scope == 0) {
        const Field original{memory.read<std::int32_t>(original_pc_.in(blob))};
        scope = scope_at(memory, info, memory.pointer(original.in(frame.sp)));
    }
    if (scope == 0) return add_method(memory, method, -1, text);
    // Each scope is a method, which was inlined into the one that it names as its caller.
    for (int depth = 0; scope != 0 && depth < most_inlined; ++depth) {
        PackedNumbers numbers(memory, info.scopes + scope, jdk_);
        scope = numbers.next();
        const Address inlined = memory.pointer(slot(info.metadata, std::int64_t{numbers.next()} - 1));
        if (!add_method(memory, inlined, std::max<std::int64_t>(0, std::int64_t{numbers.next()} - 1), text))
            return false;
    }
    return true;
}

void StackWalker::add_frames(Address thread, StackText& text, int most_frames) const {
    if (!usable_ || thread == nullptr) return;
    CheckedMemory memory;
    const Address anchor = anchor_.in(thread);
    Frame frame{memory.pointer(last_pc_.in(anchor)), memory.pointer(last_sp_.in(anchor)),
                memory.pointer(last_fp_.in(anchor))};
    if (frame.sp == nullptr) return;
    if (frame.pc == nullptr) frame.pc = memory.pointer(slot(frame.sp, -1));
    for (int depth = 0; depth < most_frames && !memory.take_failure(); ++depth) {
        if (frame.pc >= interpreter_ && frame.pc < interpreter_end_) {
            if (!add_interpreted(memory, frame, text)) return;
            frame = {memory.pointer(slot(frame.fp, return_slot)), memory.pointer(slot(frame.fp, callers_sp_slot)),
                     memory.pointer(frame.fp)};
            continue;
        }
        const Address blob = blob_at(memory, frame.pc);
        // The stub by which native code calls Java has no size.
        const std::int32_t words = blob != nullptr ? memory.read<std::int32_t>(frame_words_.in(blob)) : 0;
        if (words <= 0 || !add_compiled(memory, frame, blob, text)) return;
        const Address sp = slot(frame.sp, words);
        frame = {memory.pointer(slot(sp, -1)), sp, memory.pointer(slot(sp, -2))};
    }
}

}  // namespace gctap::hotspot
