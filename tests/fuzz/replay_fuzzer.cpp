// The input is a byte for audience_for(), and then a recording or a GC log.
#include "audience.h"
#include "cli/formats.h"
#include "replay/replay.h"
#include "system/error.h"

extern "C" int LLVMFuzzerTestOneInput(const unsigned char* data, std::size_t size) {
    if (size == 0) return 0;
    gctap::Audience& audience = gctap::audience_for(data[0]);
    try {
        gctap::replay_bytes({reinterpret_cast<const char*>(data + 1), size - 1}, gctap::formats(), audience.bus,
                            audience.console);
    } catch (const gctap::Error& refusal) {
        audience.console.say("{}", refusal.what());
    }
    return 0;
}
