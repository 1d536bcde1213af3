#pragma once

#include "checked_memory.h"
#include "records.h"
#include "runtimes/shared/jvmti/stack_text.h"

namespace gctap::hotspot {

/// The numbers of one to five bytes in which HotSpot keeps line tables and the scopes of compiled code.
class PackedNumbers {
public:
    /// From JDK 20, the bytes of a number are never zero.
    PackedNumbers(CheckedMemory& memory, Address at, int jdk)
        : memory_(memory), at_(at), excluded_(jdk >= 20 ? 1 : 0) {}

    std::uint32_t byte() { return memory_.read<std::uint8_t>(at_++); }
    std::uint32_t next();
    std::int32_t next_signed();

private:
    CheckedMemory& memory_;
    Address at_;
    std::uint32_t excluded_;
};

/// Reads a Method's names and line numbers from the JVM's memory.
class MethodReader {
public:
    /// Returns whether this JVM describes all that is needed.
    bool open(const VmStructs& vm, int jdk);

    /// The index of the bytecode at this address, or -1 if it is none of the method's.
    std::int64_t index_of(CheckedMemory& memory, Address method, Address bytecode) const;

    /// `index` is that of a bytecode, or negative if it is unknown. Returns false if `method` is no method.
    bool describe(CheckedMemory& memory, Address method, std::int64_t index, FrameText& text) const;

private:
    std::int32_t line_of(CheckedMemory& memory, Address constant_part, std::int64_t index) const;

    int jdk_ = 0;
    bool file_in_class_ = false;  ///< and not in its pool
    Field constant_part_, pool_, flags_, code_size_, name_index_, holder_, file_index_, class_name_, loader_data_,
        loader_, symbol_length_, symbol_body_;
    Field bytecodes_;   ///< follow the ConstMethod
    Field pool_slots_;  ///< follow the ConstantPool
    std::int64_t has_lines_ = 0;
};

}  // namespace gctap::hotspot
