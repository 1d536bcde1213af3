#pragma once

#include "runtimes/cpython/dump/dumps.h"
#include "runtimes/cpython/dump_records.h"
#include "runtimes/cpython/tuning.h"
#include "runtimes/shared/preload.h"
#include "runtimes/shared/runtime.h"

namespace gctap::cpython {

std::unique_ptr<Adapter> adapt(const Adapter::Context& context);

inline constexpr Runtime descriptor{
    .name = "cpython",
    .inject = inject_preload,
    .adapt = adapt,
    .tunable = {"CPython", read_tried_code, apply_tried_code},
    .dumps = {{"gctap's dump of a CPython heap", CPYTHON_DUMP_MAGIC, read_dump}, prepare_dumper},
};

}  // namespace gctap::cpython
