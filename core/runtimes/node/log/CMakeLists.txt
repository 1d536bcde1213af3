gctap_add_library(node_log PUBLIC gctap_replay)
