add_subdirectory(common)

file(GLOB tools CONFIGURE_DEPENDS */main.cc)
foreach(tool ${tools})
  cmake_path(GET tool PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
