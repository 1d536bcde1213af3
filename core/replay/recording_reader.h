#pragma once

#include "replay/reader.h"

namespace gctap::recording {

Format format();

}  // namespace gctap::recording
