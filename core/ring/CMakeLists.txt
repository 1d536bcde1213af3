gctap_add_library(ring PUBLIC gctap_events)
