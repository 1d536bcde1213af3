#pragma once

#include "runtimes/dotnet/clr.h"

/* These send an event with the thread that caused it, and with its stack where that is wanted. */
void dotnet_send_trigger(clr_info info, uint32_t version, const void* payload, size_t size);
void dotnet_sample_allocation(clr_info info, uint32_t version, const void* payload, size_t size);
void dotnet_send_exception(clr_info info, uint32_t what, uintptr_t exception);
/* A new gctap knows no module yet. */
void dotnet_forget_modules(void);
