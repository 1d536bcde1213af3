gctap_add_library(node_adapter PUBLIC gctap_shared)
gctap_add_probe(node announce.c probe.c profiler.c stacks.c ../shared/probe.c)
