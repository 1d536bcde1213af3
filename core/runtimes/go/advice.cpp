#include "runtimes/go/descriptor.h"
#include "system/elf.h"
#include "system/error.h"

namespace gctap::go {

std::string advise(const Launch& launch) {
    try {
        const ElfFile program(launch.program);
        if (!program.has_section(".go.buildinfo") && !program.has_section(".gopclntab")) return "";
    } catch (const Error&) {
        return "";  // It is a script, or cannot be read.
    }
    return launch.arguments[0] +
           " is a Go program, which gctap reads from its log: start it with GODEBUG=gctrace=1 and 2>gc.log, then run "
           "gctap replay gc.log, with --follow while it runs";
}

}  // namespace gctap::go
