/* What the probe does when the runtime calls it, through the COM objects of profiler.c. */
#pragma once

#include "runtimes/dotnet/clr.h"

hresult dotnet_on_start(clr_info info);
hresult dotnet_on_attach(clr_info info, const char* address);
void dotnet_on_attached(void);
void dotnet_on_module_loaded(void);
void dotnet_on_event(uint32_t id, uint32_t version, const void* payload, size_t size);
void dotnet_on_throw(uintptr_t exception);
void dotnet_on_catch(uintptr_t exception);
void dotnet_on_shutdown(void);
