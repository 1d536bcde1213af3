gctap_add_library(node_adapter PUBLIC gctap_shared)
add_subdirectory(dump)
gctap_add_probe(node announce.c probe.c profiler.c stacks.c ../shared/probe.c)
target_sources(node PRIVATE snapshots.c ../shared/dump_writer.c)
