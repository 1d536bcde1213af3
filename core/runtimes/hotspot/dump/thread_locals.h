#pragma once

#include "runtimes/hotspot/dump/java_classes.h"

namespace gctap::hotspot::hprof {

/// A thread holds the value of a ThreadLocal, but the program knows it by the field that holds the ThreadLocal. So the
/// reference to the value gets that field's name.
void name_thread_locals(const JavaClasses& classes, heap::Graph& graph);

}  // namespace gctap::hotspot::hprof
