gctap_add_library(hotspot_jfr PUBLIC gctap_hotspot_log gctap_replay PRIVATE Boost::headers)
