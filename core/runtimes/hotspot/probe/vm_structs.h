// HotSpot describes its own data for debuggers, in tables that even a stripped libjvm exports.
#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>

namespace gctap::hotspot {

using Address = const char*;

/// Reads memory that the JVM may be changing.
template <class T>
T peek(Address address) {
    return *reinterpret_cast<const volatile T*>(address);
}

/// Where a field lies in its object. A static field lies at its own address in the object at null.
struct Field {
    std::intptr_t offset = -1;

    explicit operator bool() const { return offset >= 0; }
    Address in(Address object) const {
        return reinterpret_cast<Address>(reinterpret_cast<std::intptr_t>(object) + offset);
    }
    Address pointer(Address object = nullptr) const { return peek<Address>(in(object)); }
    std::int64_t size(Address object = nullptr) const {
        return static_cast<std::int64_t>(peek<std::size_t>(in(object)));
    }
    std::uint32_t word(Address object = nullptr) const { return peek<std::uint32_t>(in(object)); }
};

/// Each lookup takes the names that a fact has had in different versions, as "Type::field".
using Names = std::initializer_list<const char*>;

class VmStructs {
public:
    /// `in_libjvm` is any address in that library.
    void open(const void* in_libjvm);

    /// Whether the library has the tables, as every HotSpot with JVMTI does.
    bool found() const { return fields_.first != nullptr; }

    Field field(Names names) const;
    /// Negative if there is none.
    std::int64_t constant(Names names) const;
    std::int64_t size_of(const char* type) const;

    /// The JVMFlag of this name; null if there is none.
    Address flag_entry(const char* name) const;
    /// Where the value of the flag with this entry is.
    Address value_of(Address entry) const;
    /// The value of a -XX flag; null if there is none.
    Address flag(const char* name) const;
    bool flag_is_on(const char* name) const;
    /// Of a flag whose type is size_t; 0 if there is none.
    std::int64_t size_flag(const char* name) const;

private:
    /// An array that ends with an entry whose name is null.
    struct Table {
        Address first = nullptr;
        std::uint64_t stride = 0;
        std::uint64_t name = 0;
        std::uint64_t value = 0;

        Address find(const char* wanted) const;
    };

    Table fields_;
    Table constants_;
    Table types_;
    std::uint64_t field_name_ = 0;
    std::uint64_t field_is_static_ = 0;
    std::uint64_t field_address_ = 0;
};

/// Looks up what one fact needs, and remembers whether all of it was there.
class RequiredFields {
public:
    explicit RequiredFields(const VmStructs& vm) : vm_(vm) {}

    Field field(Names names) { return note(vm_.field(names)); }
    std::int64_t constant(Names names) { return note(Field{vm_.constant(names)}).offset; }
    Field note(Field found) {
        all_found_ = all_found_ && static_cast<bool>(found);
        return found;
    }
    bool all_found() const { return all_found_; }

private:
    const VmStructs& vm_;
    bool all_found_ = true;
};

}  // namespace gctap::hotspot
