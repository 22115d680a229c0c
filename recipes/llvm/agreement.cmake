# Stops the build unless the new objects and Debian's can be linked together.

# Debian's patches are not applied here, so none may change a file that is compiled again.
file(GLOB_RECURSE patches ${SOURCE}/debian/patches/*)
if(NOT patches)
  message(FATAL_ERROR "Debian's patches are missing, so they cannot be checked")
endif()
foreach(patch ${patches})
  file(STRINGS ${patch} changes REGEX "^\\+\\+\\+ ")
  foreach(change ${changes})
    if(change MATCHES "^\\+\\+\\+ [^/]*/((llvm|clang)/[^ \t]+)")
      if(EXISTS ${SOURCE}/${CMAKE_MATCH_1})
        message(FATAL_ERROR "${patch} changes ${CMAKE_MATCH_1}, which is compiled without it")
      endif()
    endif()
  endforeach()
endforeach()

# This is the one kept header that Debian's objects include. They take from it only each builtin's
# number, which is its place in the list.
function(builtin_names include result)
  file(READ ${include}/clang/Basic/BuiltinsAMDGPU.def text)
  string(REGEX MATCHALL "BUILTIN\\([A-Za-z0-9_]+" names "${text}")
  set(${result} "${names}" PARENT_SCOPE)
endfunction()
builtin_names(${SOURCE}/clang/include ours)
builtin_names(${LLVM_PREFIX}/include debians)
if(NOT ours STREQUAL debians)
  message(FATAL_ERROR "a patch adds, removes or moves a builtin, which needs all of clang rebuilt")
endif()
