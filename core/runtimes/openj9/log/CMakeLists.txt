gctap_add_library(openj9_log PUBLIC gctap_events PRIVATE Boost::headers)
