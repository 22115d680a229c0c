# Reads the AMDGPU target's own lists of tables and sources, by standing in for the functions of
# LLVM's build that they call. clang uses neither the disassembler nor the analyser of machine code.

file(GLOB descriptions ${BACKEND}/*.td)

function(tablegen project output)
  if(NOT output MATCHES "Disassembler")
    add_custom_command(OUTPUT ${output} DEPENDS ${descriptions}
      COMMAND ${LLVM_PREFIX}/bin/llvm-tblgen ${ARGN} -I ${BACKEND} -I ${LLVM_PREFIX}/include
        ${BACKEND}/${LLVM_TARGET_DEFINITIONS} --write-if-changed -o ${output})
    set(tables ${tables} ${output} PARENT_SCOPE)
  endif()
endfunction()

function(add_public_tablegen_target name)
  add_custom_target(${name} DEPENDS ${tables})
  add_dependencies(backend ${name})
  set(tables "" PARENT_SCOPE)
endfunction()

function(add_llvm_component_library name)
  # The lists give these names dependencies.
  add_custom_target(${name})
  if(NOT name MATCHES "Disassembler|MCA")
    list(FILTER ARGN INCLUDE REGEX "\\.cpp$")
    target_sources(backend PRIVATE ${ARGN})
  endif()
endfunction()

function(add_llvm_target name)
  add_llvm_component_library(LLVM${name} ${ARGN})
endfunction()

function(add_llvm_component_group)
endfunction()

add_subdirectory(${BACKEND} AMDGPU)
