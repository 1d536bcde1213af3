gctap_add_library(loader PUBLIC gctap_events PRIVATE Boost::headers ${CMAKE_DL_LIBS})

list(JOIN GCTAP_SHIPPED_PLUGINS " " shipped)
set_property(SOURCE catalogue.cpp PROPERTY COMPILE_DEFINITIONS GCTAP_SHIPPED_PLUGINS="${shipped}")
