gctap_add_library(ruby PUBLIC gctap_shared)
add_subdirectory(dump)

# The probe is a part of the preloaded library, whose folder is read after this one.
cmake_language(DEFER DIRECTORY .. CALL target_sources preload PRIVATE
  ruby/announce.c ruby/attach.c ruby/fast_path.c ruby/probe.c ruby/stack.c ruby/survey.c)
