gctap_add_library(events PUBLIC gctap_system PRIVATE Boost::headers)
