/* The threads of server GC and of background collections, and the CPU time that goes to collecting. */
#pragma once

#include "runtimes/shared/probe.h"

/* Looks for new ones, tells gctap of all, and returns whether any is a thread of server GC. It reads /proc. */
int dotnet_find_gc_threads(void);
/* The calling thread has suspended the program. If it is one of the program's, it now does the collector's work. */
void dotnet_begin_pause(void);
/* Another thread can end the pause. */
void dotnet_end_pause(void);
int64_t dotnet_gc_cpu(void);
