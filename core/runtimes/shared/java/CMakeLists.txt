gctap_add_library(java PUBLIC gctap_events PRIVATE Boost::headers)
