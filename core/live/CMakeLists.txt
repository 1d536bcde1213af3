gctap_add_library(live PUBLIC gctap_bus gctap_output gctap_ring gctap_samplers PRIVATE Boost::headers Threads::Threads)
