/* What the parts of the probe for .NET ask of each other. */
#pragma once

#include "runtimes/dotnet/profiler.h"

/* process.c. Sends what the process is, and how its collector is set up. The heap must exist. */
void dotnet_send_process(clr_info info, int attached);

/* gc_threads.c. The threads of server GC and of background collections, and the CPU time that goes to collecting. */

/* Looks for new ones, tells gctap of all, and returns whether any is a thread of server GC. It reads /proc. */
int dotnet_find_gc_threads(void);
/* The calling thread has suspended the program. If it is one of the program's, it now does the collector's work. */
void dotnet_begin_pause(void);
/* Another thread can end the pause. */
void dotnet_end_pause(void);
int64_t dotnet_gc_cpu(void);

/* callers.c. These send an event with the thread that caused it, and with its stack where that is wanted. */
void dotnet_send_trigger(clr_info info, uint32_t version, const void* payload, size_t size);
void dotnet_sample_allocation(clr_info info, uint32_t version, const void* payload, size_t size);
void dotnet_send_exception(clr_info info, uint32_t what, uintptr_t exception);
/* A new gctap knows no module yet. */
void dotnet_forget_modules(void);
