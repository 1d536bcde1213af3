#pragma once

#include "bus/tracer.h"

namespace gctap {

/// A plugin's tracer. Making one only tries the plugin's options, so it can stand beside the one it will replace.
class PluginTracer : public Tracer {
public:
    /// Lets the plugin take what only one can hold, such as a port. Throws Error if it refuses at once.
    /// A second call does nothing.
    virtual void start() = 0;

    /// Once it is no longer busy(), throws Error if the plugin has refused to load or start.
    virtual void require_accepted() const {}

    /// Whether the plugin judges the run, which must then not pass untraced. It is known once it is no longer busy().
    bool requires_tracing() const { return requires_tracing_; }

protected:
    bool requires_tracing_ = false;
};

}  // namespace gctap
