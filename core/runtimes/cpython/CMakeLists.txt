# The probe is a part of the preloaded library.
gctap_add_library(cpython PUBLIC gctap_shared)
