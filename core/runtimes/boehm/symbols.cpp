#include "runtimes/boehm/symbols.h"

#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <fmt/core.h>

#include "system/files.h"

namespace gctap::boehm {
namespace {

// The standard search for debugging information may use the network, and this one looks only in /usr/lib/debug.
constexpr Dwfl_Callbacks callbacks{nullptr, dwfl_build_id_find_debuginfo, dwfl_offline_section_address, nullptr};

std::string demangled(const std::string& symbol) {
    const std::unique_ptr<char, void (*)(void*)> name(
        symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr, std::free);
    return name ? name.get() : symbol.substr(0, symbol.find('@'));
}

}  // namespace

Symbols::Symbols(const std::string& path) : path_(path), session_(dwfl_begin(&callbacks), dwfl_end) {
    if (!session_ || !is_regular_file(path)) return;
    module_ = dwfl_report_elf(session_.get(), path.c_str(), path.c_str(), -1, 0, true);
    dwfl_report_end(session_.get(), nullptr, nullptr);
}

Frame Symbols::call_before(std::uint64_t address) const {
    Frame frame{fmt::format("{}+{:#x}", name_of_file(path_), address), path_};
    if (module_ == nullptr) return frame;
    GElf_Off offset = 0;
    GElf_Sym symbol{};
    const char* name = dwfl_module_addrinfo(module_, address - 1, &offset, &symbol, nullptr, nullptr, nullptr);
    // In a stripped file, the nearest symbol can be that of another function.
    if (name != nullptr && offset < symbol.st_size) frame.function = demangled(name);
    int line = 0;
    Dwfl_Line* row = dwfl_module_getsrc(module_, address - 1);
    if (const char* source = dwfl_lineinfo(row, nullptr, &line, nullptr, nullptr, nullptr)) {
        frame.file = source;
        frame.line = line;
    }
    return frame;
}

}  // namespace gctap::boehm
