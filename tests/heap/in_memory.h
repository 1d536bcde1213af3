#pragma once

#include "cli/heap_formats.h"
#include "heap/reading.h"
#include "heap/report.h"
#include "system/files.h"

namespace gctap::heap {

inline DumpFile file_of(std::string_view content) {
    Fd file(memfd_create("dump", MFD_CLOEXEC));
    write_all(file.get(), content);
    return {"the dump", std::move(file)};
}

/// On a machine with 64 MB free.
inline Analysis analyse_bytes(std::string_view content, const Analysis* baseline = nullptr) {
    DumpFile file = file_of(content);
    const DumpFormat* format = format_of(file, dump_formats());
    if (format == nullptr) throw Error("it is no dump");
    Progress silent(false);
    Reading reading(file, silent, 64 << 20);
    return analyse(read_graph(reading, *format), baseline, silent);
}

}  // namespace gctap::heap
