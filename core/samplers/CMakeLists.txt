find_library(NUMA_LIBRARY numa REQUIRED)
gctap_add_library(samplers PUBLIC gctap_events PRIVATE ${NUMA_LIBRARY})
