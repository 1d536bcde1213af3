#pragma once

#include <dlfcn.h>

#include "system/error.h"
#include "system/files.h"

namespace gctap {

/// A function of one of gctap's own modules, which stays loaded. Throws Error if it is not there.
template <class Function>
Function* module_entry(const std::string& module, const char* name) {
    const std::string path = resolve(Installation::find().plugins, "../" + module + ".so");
    void* library = dlopen(path.c_str(), RTLD_NOW);
    void* entry = library != nullptr ? dlsym(library, name) : nullptr;
    if (entry == nullptr) throw Error("cannot load the part of gctap that runs {}: {}", module, dlerror());
    return reinterpret_cast<Function*>(entry);
}

}  // namespace gctap
