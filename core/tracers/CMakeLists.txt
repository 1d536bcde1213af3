gctap_add_library(tracers PUBLIC gctap_bus gctap_config)
