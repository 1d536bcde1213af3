#pragma once

#include <link.h>

#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "system/error.h"
#include "system/fd.h"

namespace gctap {

/// An ELF file of this machine's kind, read as data: none of its code runs. Any call throws Error on a bad file.
class ElfFile {
public:
    using Address = ElfW(Addr);

    explicit ElfFile(const std::string& path);

    /// The dynamic loader that a program asks for; empty for a static program or a library.
    std::string interpreter() const;

    bool has_section(std::string_view name) const;

    std::optional<Address> exported_symbol(std::string_view name) const;

    /// The bytes at an address as they will be once loaded, with pointers holding addresses within this file.
    /// Reads at most `size` bytes, and leaves the rest of the value zero.
    template <class T>
    T read(Address address, std::size_t size = sizeof(T)) const {
        T value{};
        copy(address, &value, std::min(size, sizeof value));
        return value;
    }

    std::string text_at(Address address) const;

private:
    template <class T>
    T at_offset(std::size_t offset) const;
    std::string_view bytes_from(std::size_t offset) const;
    std::string_view loaded_from(Address address) const;
    void copy(Address address, void* out, std::size_t size) const;
    void read_relocations(const ElfW(Shdr) & section);

    std::string path_;
    Mapping bytes_;
    std::vector<ElfW(Phdr)> segments_;
    std::vector<ElfW(Shdr)> sections_;
    std::map<Address, Address> pointers_;
};

}  // namespace gctap
