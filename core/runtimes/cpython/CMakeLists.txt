gctap_add_library(cpython PUBLIC gctap_shared)
add_subdirectory(dump)

# The probe is a part of the preloaded library, whose folder is read after this one.
cmake_language(DEFER DIRECTORY .. CALL target_sources preload PRIVATE
  cpython/freed_bytes.c cpython/native.c cpython/reserve.c cpython/stack.c cpython/title.c cpython/waits.c)
cmake_language(DEFER DIRECTORY .. CALL target_sources preload PRIVATE
  cpython/dump_trigger.c cpython/heap_walk.c cpython/object_table.c cpython/running_frames.c shared/dump_writer.c)
