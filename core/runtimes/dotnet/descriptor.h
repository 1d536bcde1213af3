#pragma once

#include "runtimes/dotnet/attachment.h"
#include "runtimes/shared/runtime.h"

namespace gctap::dotnet {

void inject(Launch& launch, const std::string& probes);
std::unique_ptr<Adapter> adapt(const Adapter::Context& context);

inline std::unique_ptr<Attachment> prepare_attachment(const RunningProcess& target) {
    return std::make_unique<ClrAttachment>(target);
}

inline compare::Change read_tried_variables(std::string_view text) {
    return compare::read_variables(text, {"DOTNET_", "COMPlus_"});
}

/// CoreCLR loads the probe as a profiler, which passes on the events of an EventPipe session.
inline constexpr Runtime descriptor{
    .name = "dotnet",
    .inject = inject,
    .adapt = adapt,
    .attach = {".NET program", is_in, prepare_attachment, title_of},
    .tunable = {".NET", read_tried_variables, compare::apply_variables},
};

}  // namespace gctap::dotnet
