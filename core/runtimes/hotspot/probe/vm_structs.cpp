#include "vm_structs.h"

#include <algorithm>

#include "runtimes/shared/any_libc.h"

namespace gctap::hotspot {

void VmStructs::open(const void* in_libjvm) {
    Dl_info library{};
    void* handle = dladdr(in_libjvm, &library) != 0 ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (handle == nullptr) return;
    bool whole = true;
    const auto number = [&](const char* name) {
        const void* symbol = dlsym(handle, name);
        whole = whole && symbol != nullptr;
        return symbol != nullptr ? *static_cast<const std::uint64_t*>(symbol) : 0;
    };
    const auto table = [&](const char* array, const char* stride, const char* name, const char* value) {
        const auto* first = static_cast<const Address*>(dlsym(handle, array));
        return Table{first != nullptr ? *first : nullptr, number(stride), number(name), number(value)};
    };
    fields_ = table("gHotSpotVMStructs", "gHotSpotVMStructEntryArrayStride", "gHotSpotVMStructEntryTypeNameOffset",
                    "gHotSpotVMStructEntryOffsetOffset");
    constants_ = table("gHotSpotVMIntConstants", "gHotSpotVMIntConstantEntryArrayStride",
                       "gHotSpotVMIntConstantEntryNameOffset", "gHotSpotVMIntConstantEntryValueOffset");
    types_ = table("gHotSpotVMTypes", "gHotSpotVMTypeEntryArrayStride", "gHotSpotVMTypeEntryTypeNameOffset",
                   "gHotSpotVMTypeEntrySizeOffset");
    field_name_ = number("gHotSpotVMStructEntryFieldNameOffset");
    field_is_static_ = number("gHotSpotVMStructEntryIsStaticOffset");
    field_address_ = number("gHotSpotVMStructEntryAddressOffset");
    if (!whole) *this = {};
    dlclose(handle);
}

Address VmStructs::Table::find(const char* wanted) const {
    for (Address entry = first; entry != nullptr && peek<Address>(entry + name) != nullptr; entry += stride) {
        if (std::strcmp(peek<Address>(entry + name), wanted) == 0) return entry;
    }
    return nullptr;
}

Field VmStructs::field(Names names) const {
    for (const char* name : names) {
        const char* member = std::strrchr(name, ':') + 1;
        const std::size_t type_length = member - name - 2;
        for (Address entry = fields_.first; entry != nullptr; entry += fields_.stride) {
            const auto type = peek<Address>(entry + fields_.name);
            if (type == nullptr) break;
            if (type[0] != name[0] || std::strncmp(type, name, type_length) != 0 || type[type_length] != '\0' ||
                std::strcmp(peek<Address>(entry + field_name_), member) != 0) {
                continue;
            }
            const bool is_static = peek<std::int32_t>(entry + field_is_static_) != 0;
            return {is_static ? peek<std::intptr_t>(entry + field_address_)
                              : static_cast<std::intptr_t>(peek<std::uint64_t>(entry + fields_.value))};
        }
    }
    return {};
}

std::int64_t VmStructs::constant(Names names) const {
    for (const char* name : names) {
        if (const Address entry = constants_.find(name)) return peek<std::int32_t>(entry + constants_.value);
    }
    return -1;
}

std::int64_t VmStructs::size_of(const char* type) const {
    const Address entry = types_.find(type);
    return entry != nullptr ? peek<std::int64_t>(entry + types_.value) : -1;
}

Address VmStructs::flag_entry(const char* name) const {
    RequiredFields required(*this);
    const Field all = required.field({"JVMFlag::flags", "Flag::flags"});
    const Field count = required.field({"JVMFlag::numFlags", "Flag::numFlags"});
    const Field name_field = required.field({"JVMFlag::_name", "Flag::_name"});
    required.field({"JVMFlag::_addr", "Flag::_addr"});
    const std::int64_t stride = std::max(size_of("JVMFlag"), size_of("Flag"));
    for (std::int64_t index = 0; required.all_found() && stride > 0 && index < count.size(); ++index) {
        const Address entry = all.pointer() + index * stride;
        const Address found = name_field.pointer(entry);
        if (found != nullptr && std::strcmp(found, name) == 0) return entry;
    }
    return nullptr;
}

Address VmStructs::value_of(Address entry) const { return field({"JVMFlag::_addr", "Flag::_addr"}).pointer(entry); }

Address VmStructs::flag(const char* name) const {
    const Address entry = flag_entry(name);
    return entry != nullptr ? value_of(entry) : nullptr;
}

std::int64_t VmStructs::size_flag(const char* name) const {
    const Address value = flag(name);
    return value != nullptr ? static_cast<std::int64_t>(peek<std::size_t>(value)) : 0;
}

bool VmStructs::flag_is_on(const char* name) const {
    const Address value = flag(name);
    return value != nullptr && peek<bool>(value);
}

}  // namespace gctap::hotspot
