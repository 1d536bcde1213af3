gctap_add_plugin(doctor doctor.cpp)
target_link_libraries(doctor PRIVATE diagnosis)
