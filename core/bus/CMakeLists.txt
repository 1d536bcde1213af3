gctap_add_library(bus PUBLIC gctap_events)
