# The probe is a part of the preloaded library.
target_sources(gctap_core PRIVATE cpython.cpp)
