#pragma once

#include <atomic>

#include "runtimes/shared/imports.h"

namespace gctap::jvmti {

/// A function of the JDK's that the probe wraps for as long as it is connected.
class AnyWrap {
public:
    /// Puts back every function that nobody has wrapped since. No thread may be wrapping one.
    static void remove_all() {
        for (AnyWrap* each = first_; each != nullptr; each = each->next_wrap_) unwrap(&each->state_);
    }

protected:
    wrapping* listed_state() {
        if (!listed_.exchange(true)) next_wrap_ = first_.exchange(this);
        return &state_;
    }

    wrapping state_{};

private:
    static inline std::atomic<AnyWrap*> first_ = nullptr;
    AnyWrap* next_wrap_ = nullptr;
    std::atomic<bool> listed_ = false;
};

/// Calling it calls the function that was there before.
template <class Function>
class Wrap : public AnyWrap {
public:
    /// Both return whether the wrapper is in place. `inside` is an address in the library that imports `name`.
    bool import(const void* inside, const char* name, Function* wrapper) {
        return wrap_import(listed_state(), inside, name, reinterpret_cast<void*>(wrapper)) != 0;
    }
    bool entry(Function* const& place, Function* wrapper) {
        auto* address = reinterpret_cast<void**>(const_cast<Function**>(&place));
        return wrap_pointer(listed_state(), address, reinterpret_cast<void*>(wrapper)) != 0;
    }

    auto operator()(auto... arguments) const { return reinterpret_cast<Function*>(state_.next)(arguments...); }
};

}  // namespace gctap::jvmti
