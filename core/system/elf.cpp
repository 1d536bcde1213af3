#include "system/elf.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

extern "C" const ElfW(Ehdr) __ehdr_start;  // this program's own header, from the linker

namespace gctap {

ElfFile::ElfFile(const std::string& path) : path_(path) {
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status {};
    if (!file || fstat(file.get(), &status) != 0) throw system_failure("read " + path);
    if (S_ISREG(status.st_mode)) bytes_ = map_shared(file.get(), status.st_size, PROT_READ);
    if (!bytes_ || !bytes_from(0).starts_with(ELFMAG)) throw Error("{} is not a shared object", path);

    const auto header = at_offset<ElfW(Ehdr)>(0);
    if (header.e_machine != __ehdr_start.e_machine || header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS]) {
        throw Error("{} was built for another kind of processor", path);
    }
    for (std::size_t index = 0; index < header.e_phnum; ++index) {
        segments_.push_back(at_offset<ElfW(Phdr)>(header.e_phoff + index * header.e_phentsize));
    }
    for (std::size_t index = 0; index < header.e_shnum; ++index) {
        sections_.push_back(at_offset<ElfW(Shdr)>(header.e_shoff + index * header.e_shentsize));
    }
    for (const auto& section : sections_) {
        if (section.sh_type == SHT_RELA && section.sh_link < sections_.size()) read_relocations(section);
    }
}

// Other forms of relocation keep the address in the pointer itself, and so need no work.
void ElfFile::read_relocations(const ElfW(Shdr) & section) {
    constexpr unsigned symbol_shift = sizeof(Address) == 8 ? 32 : 8;
    for (std::size_t at = 0; at < section.sh_size; at += sizeof(ElfW(Rela))) {
        const auto relocation = at_offset<ElfW(Rela)>(section.sh_offset + at);
        const std::size_t symbol = (relocation.r_info >> symbol_shift) * sizeof(ElfW(Sym));
        pointers_[relocation.r_offset] =
            at_offset<ElfW(Sym)>(sections_[section.sh_link].sh_offset + symbol).st_value + relocation.r_addend;
    }
}

std::string_view ElfFile::bytes_from(std::size_t offset) const {
    const std::string_view all(bytes_.get(), bytes_.get_deleter().size);
    return all.substr(std::min(offset, all.size()));
}

template <class T>
T ElfFile::at_offset(std::size_t offset) const {
    const std::string_view bytes = bytes_from(offset);
    if (bytes.size() < sizeof(T)) throw Error("{} is cut short or damaged", path_);
    T value;
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
}

std::string ElfFile::interpreter() const {
    for (const auto& segment : segments_) {
        if (segment.p_type == PT_INTERP) return text_at(segment.p_vaddr);
    }
    return "";
}

bool ElfFile::has_section(std::string_view name) const {
    const std::size_t table = at_offset<ElfW(Ehdr)>(0).e_shstrndx;
    return table < sections_.size() && std::ranges::any_of(sections_, [&](const auto& section) {
               const std::string_view names = bytes_from(sections_[table].sh_offset + section.sh_name);
               return names.substr(0, names.find('\0')) == name;
           });
}

std::optional<ElfFile::Address> ElfFile::exported_symbol(std::string_view name) const {
    for (const auto& section : sections_) {
        if (section.sh_type != SHT_DYNSYM || section.sh_link >= sections_.size()) continue;
        for (std::size_t at = 0; at < section.sh_size; at += sizeof(ElfW(Sym))) {
            const auto symbol = at_offset<ElfW(Sym)>(section.sh_offset + at);
            const std::string_view names = bytes_from(sections_[section.sh_link].sh_offset + symbol.st_name);
            if (symbol.st_shndx != SHN_UNDEF && names.substr(0, names.find('\0')) == name) return symbol.st_value;
        }
    }
    return std::nullopt;
}

std::string_view ElfFile::loaded_from(Address address) const {
    for (const auto& segment : segments_) {
        const Address offset = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && offset < segment.p_filesz) {
            return bytes_from(segment.p_offset + offset).substr(0, segment.p_filesz - offset);
        }
    }
    throw Error("{} points to data that is not a compile-time constant", path_);
}

void ElfFile::copy(Address address, void* out, std::size_t size) const {
    const std::string_view bytes = loaded_from(address);
    if (bytes.size() < size) throw Error("{} is cut short or damaged", path_);
    std::memcpy(out, bytes.data(), size);
    for (auto at = pointers_.lower_bound(address); at != pointers_.end(); ++at) {
        if (size < sizeof(Address) || at->first - address > size - sizeof(Address)) break;
        std::memcpy(static_cast<char*>(out) + (at->first - address), &at->second, sizeof(Address));
    }
}

std::string ElfFile::text_at(Address address) const {
    const std::string_view bytes = loaded_from(address);
    return std::string(bytes.substr(0, bytes.find('\0')));
}

}  // namespace gctap
