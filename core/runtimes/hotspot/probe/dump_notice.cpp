#include "dump_notice.h"

#include <unistd.h>

#include <climits>
#include <cstring>

#include "records.h"

namespace gctap::hotspot {
namespace {

// The JVM writes one such dump in its life, on one thread.
bool ran_out = false;
char path[2 * PATH_MAX];

}  // namespace

void notice_dump(jvmti::Link& link, std::string_view printed) {
    constexpr std::string_view opening = "Dumping heap to ";
    if (printed.starts_with("java.lang.OutOfMemoryError")) {
        ran_out = true;
    } else if (ran_out && printed.starts_with(opening) && printed.size() < PATH_MAX) {
        printed.remove_prefix(opening.size());
        printed.remove_suffix(printed.size() - std::min(printed.size(), printed.rfind(" ...")));
        std::memset(path, 0, sizeof path);
        if (!printed.starts_with('/') && getcwd(path, PATH_MAX) != nullptr) path[std::strlen(path)] = '/';
        std::memcpy(path + std::strlen(path), printed.data(), printed.size());
        ran_out = false;
    } else if (path[0] != '\0' && printed.starts_with("Heap dump file created")) {
        jvmti::Link::Use(link).send(dump_record, path[0], path + 1, std::strlen(path + 1));
        path[0] = '\0';
    } else if (printed.starts_with("Unable to create") || printed.starts_with("Dump file is incomplete")) {
        path[0] = '\0';
    }
}

}  // namespace gctap::hotspot
