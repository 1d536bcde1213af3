#include "method_reader.h"

namespace gctap::hotspot {

std::uint32_t PackedNumbers::next() {
    constexpr std::uint32_t first_continuing = 192;
    std::uint32_t sum = 0;
    for (unsigned place = 0; place < 5; ++place) {
        const std::uint32_t part = byte();
        sum += (part - excluded_) << (6 * place);
        if (part < first_continuing) break;
    }
    return sum;
}

std::int32_t PackedNumbers::next_signed() {
    const std::uint32_t folded = next();
    return static_cast<std::int32_t>(folded >> 1U ^ (0 - (folded & 1U)));
}

bool MethodReader::open(const VmStructs& vm, int jdk) {
    jdk_ = jdk;
    RequiredFields required(vm);
    constant_part_ = required.field({"Method::_constMethod"});
    pool_ = required.field({"ConstMethod::_constants"});
    flags_ = required.field({"ConstMethod::_flags._flags", "ConstMethod::_flags"});
    code_size_ = required.field({"ConstMethod::_code_size"});
    name_index_ = required.field({"ConstMethod::_name_index"});
    holder_ = required.field({"ConstantPool::_pool_holder"});
    file_in_class_ = !vm.field({"ConstantPool::_source_file_name_index"});
    file_index_ = required.field({"ConstantPool::_source_file_name_index", "InstanceKlass::_source_file_name_index"});
    class_name_ = required.field({"Klass::_name"});
    loader_data_ = required.field({"Klass::_class_loader_data", "InstanceKlass::_class_loader_data"});
    loader_ = required.field({"ClassLoaderData::_class_loader"});
    symbol_length_ = required.field({"Symbol::_length"});
    symbol_body_ = required.field({"Symbol::_body"});
    bytecodes_ = required.note({vm.size_of("ConstMethod")});
    pool_slots_ = required.note({vm.size_of("ConstantPool")});
    has_lines_ =
        required.constant({"ConstMethodFlags::_misc_has_linenumber_table", "ConstMethod::_has_linenumber_table"});
    return required.all_found();
}

std::int64_t MethodReader::index_of(CheckedMemory& memory, Address method, Address bytecode) const {
    const Address part = memory.pointer(constant_part_.in(method));
    const std::uintptr_t index =
        reinterpret_cast<std::uintptr_t>(bytecode) - reinterpret_cast<std::uintptr_t>(bytecodes_.in(part));
    return index < memory.read<std::uint16_t>(code_size_.in(part)) ? static_cast<std::int64_t>(index) : -1;
}

std::int32_t MethodReader::line_of(CheckedMemory& memory, Address constant_part, std::int64_t index) const {
    if (index < 0 || (memory.read<std::uint16_t>(flags_.in(constant_part)) & has_lines_) == 0) return 0;
    const auto code_size = memory.read<std::uint16_t>(code_size_.in(constant_part));
    PackedNumbers table(memory, bytecodes_.in(constant_part) + code_size, jdk_);
    std::int64_t start = 0;
    std::int64_t line = 0;
    std::int64_t best_start = -1;
    std::int64_t best_line = 0;
    // An entry is the steps from the one before: five and three bits of one byte, or two numbers after an escape.
    constexpr std::uint32_t escape = 0xff;
    for (std::uint32_t step = table.byte(), left = 1U << 16U; step != 0 && left > 0; step = table.byte(), --left) {
        start += step == escape ? table.next_signed() : static_cast<std::int32_t>(step >> 3U);
        line += step == escape ? table.next_signed() : static_cast<std::int32_t>(step & 7U);
        if (start > index || start <= best_start) continue;
        best_start = start;
        best_line = line;
    }
    return static_cast<std::int32_t>(best_line);
}

bool MethodReader::describe(CheckedMemory& memory, Address method, std::int64_t index, FrameText& text) const {
    const Address part = memory.pointer(constant_part_.in(method));
    const Address pool = memory.pointer(pool_.in(part));
    const Address holder = memory.pointer(holder_.in(pool));
    const auto text_of = [&](Address symbol, char(&room)[256]) {
        const std::size_t length =
            symbol != nullptr ? std::min<std::size_t>(memory.read<std::uint16_t>(symbol_length_.in(symbol)), 255) : 0;
        memory.copy(symbol_body_.in(symbol), room, length);
        return std::string_view(room, strnlen(room, length));
    };
    const auto in_pool = [&](Address place) {
        const auto slot = memory.read<std::uint16_t>(place);
        return slot != 0 ? memory.pointer(pool_slots_.in(pool) + slot * sizeof(Address)) : nullptr;
    };
    char rooms[3][256];
    const bool is_boot = memory.pointer(loader_.in(memory.pointer(loader_data_.in(holder)))) == nullptr;
    text.set(text_of(memory.pointer(class_name_.in(holder)), rooms[0]),
             text_of(in_pool(name_index_.in(part)), rooms[1]),
             text_of(in_pool(file_index_.in(file_in_class_ ? holder : pool)), rooms[2]), line_of(memory, part, index),
             is_boot);
    return !memory.take_failure();
}

}  // namespace gctap::hotspot
