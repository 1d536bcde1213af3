gctap_add_library(dotnet_adapter PUBLIC gctap_shared)
gctap_add_probe(dotnet callers.c gc_threads.c probe.c process.c profiler.c ../shared/probe.c)
