# A folder may use only those before it.
foreach(folder probe log live reader attach)
  add_subdirectory(${folder})
endforeach()
