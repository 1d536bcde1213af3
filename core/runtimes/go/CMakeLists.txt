gctap_add_library(go PUBLIC gctap_replay)
