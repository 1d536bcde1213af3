gctap_add_library(hotspot_live PUBLIC gctap_hotspot_log gctap_java gctap_shared PRIVATE Boost::headers)
