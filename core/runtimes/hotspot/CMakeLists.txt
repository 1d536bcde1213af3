# A folder may use only those before it.
foreach(folder probe log live reader legacy jfr attach counters dump)
  add_subdirectory(${folder})
endforeach()
