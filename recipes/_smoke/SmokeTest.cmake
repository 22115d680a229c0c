# add_smoke_test(NAME SOURCE PACKAGE TARGET)
#
# Compiles SOURCE once, and links it twice with an installed library: as NAME with the TARGET of
# its CMake PACKAGE, and as NAME-pkg-config with what pkg-config says of PACKAGE.
function(add_smoke_test name source package target)
  find_package(hip CONFIG REQUIRED)
  find_package(${package} CONFIG REQUIRED)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET ${package})

  add_library(${name}-object OBJECT ${source})
  target_include_directories(${name}-object PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  target_link_libraries(${name}-object PRIVATE ${target} hip::host)
  add_executable(${name} $<TARGET_OBJECTS:${name}-object>)
  target_link_libraries(${name} PRIVATE ${target} hip::host)
  add_executable(${name}-pkg-config $<TARGET_OBJECTS:${name}-object>)
  target_link_libraries(${name}-pkg-config PRIVATE PkgConfig::${name})
  install(TARGETS ${name} ${name}-pkg-config)
endfunction()

# add_header_smoke_test(NAME SOURCE PACKAGE TARGET)
#
# The same for a library of headers, whose kernels are compiled with SOURCE. It has only NAME.
function(add_header_smoke_test name source package target)
  find_package(hip CONFIG REQUIRED)
  find_package(${package} CONFIG REQUIRED)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  target_link_libraries(${name} PRIVATE ${target} hip::device)
  install(TARGETS ${name})
endfunction()
