#pragma once

#include "method_reader.h"

namespace gctap::hotspot {

/// Reads the stack of a Java thread that is in native code, inside the JVM or at a safepoint, without JVMTI. It
/// only reads memory, and ends the stack at the first frame that it does not understand.
class StackWalker {
public:
    void open(const VmStructs& vm, int jdk);
    bool usable() const { return usable_; }

    /// `thread` is the JavaThread, whose Java frames must not change meanwhile.
    void add_frames(Address thread, StackText& text, int most_frames = 48) const;

private:
    struct Frame {
        Address pc;
        Address sp;
        Address fp;
    };
    /// The parts of an nmethod that say which bytecodes an address belongs to.
    struct DebugInfo {
        Address code;
        Address places;  ///< its PcDescs
        Address places_end;
        Address scopes;
        Address metadata;
    };

    bool open_nmethods(const VmStructs& vm);
    Address blob_at(CheckedMemory& memory, Address pc) const;
    DebugInfo debug_info_of(CheckedMemory& memory, Address blob) const;
    std::uint32_t scope_at(CheckedMemory& memory, const DebugInfo& info, Address pc) const;
    bool add_method(CheckedMemory& memory, Address method, std::int64_t index, StackText& text) const;
    bool add_interpreted(CheckedMemory& memory, const Frame& frame, StackText& text) const;
    bool add_compiled(CheckedMemory& memory, const Frame& frame, Address blob, StackText& text) const;

    bool usable_ = false;
    int jdk_ = 0;
    MethodReader methods_;
    Address interpreter_ = nullptr;
    Address interpreter_end_ = nullptr;
    Field anchor_, last_sp_, last_pc_, last_fp_;
    Field heaps_, array_length_, array_items_, heap_memory_, heap_map_, segment_shift_, low_, high_, block_body_;
    Field blob_name_, frame_words_, method_, original_pc_, place_offset_, place_scope_;
    std::int64_t place_bytes_ = 0;
    Field code_, places_, places_end_, scopes_, metadata_, immutable_data_, mutable_data_;
};

}  // namespace gctap::hotspot
