# Builds clang from the few sources that the recipe keeps, and takes all else from the static
# libraries that Debian built from the same source. Headers are Debian's installed ones too, since
# its patches renumber clang's builtins.
cmake_minimum_required(VERSION 3.20)
project(clang CXX)

set(SOURCE ${CMAKE_SOURCE_DIR}/../source)
cmake_path(NORMAL_PATH SOURCE)
set(BACKEND ${SOURCE}/llvm/lib/Target/AMDGPU)
include(agreement.cmake)

# As Debian's objects are built, apart from optimisation: NDEBUG changes the layout of classes.
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O0 -DNDEBUG -fno-exceptions -ffunction-sections -fdata-sections -w")

file(CONFIGURE OUTPUT main.cpp CONTENT [[
int clang_main(int argc, char **argv);
int main(int argc, char **argv) { return clang_main(argc, argv); }
]])
add_executable(clang ${CMAKE_BINARY_DIR}/main.cpp ${SOURCE}/clang/lib/Basic/Targets/AMDGPU.cpp)
file(GLOB driver ${SOURCE}/clang/tools/driver/*.cpp)
target_sources(clang PRIVATE ${driver})
target_include_directories(clang PRIVATE ${SOURCE}/clang/include ${LLVM_PREFIX}/include)

add_library(backend OBJECT)
target_include_directories(backend PRIVATE
  ${CMAKE_BINARY_DIR}/AMDGPU ${BACKEND} ${LLVM_PREFIX}/include)
# Parsing these is most of the time that a file takes.
target_precompile_headers(backend PRIVATE
  <llvm/CodeGen/GlobalISel/MachineIRBuilder.h> <llvm/CodeGen/LiveIntervals.h>
  <llvm/CodeGen/MachineFunctionPass.h> <llvm/CodeGen/MachineScheduler.h>
  <llvm/CodeGen/TargetLowering.h> <llvm/IR/IRBuilder.h> <llvm/Target/TargetMachine.h>)
include(backend.cmake)

# Debian's AMDGPU libraries are left out, so none of their objects can stand in for a new one. The
# new AMDGPU.cpp comes before libclangBasic.a: were the old one drawn in, its symbols would clash.
file(GLOB reused ${LLVM_PREFIX}/lib/libclang[A-Z]*.a ${LLVM_PREFIX}/lib/libLLVM*.a
  ${LLVM_PREFIX}/lib/libPolly*.a)
list(FILTER reused EXCLUDE REGEX "libLLVMAMDGPU")
target_link_libraries(clang PRIVATE backend ${reused} z3 z zstd tinfo)
target_link_options(clang PRIVATE -fuse-ld=lld -s -Wl,--gc-sections,--as-needed)
set_target_properties(clang PROPERTIES INSTALL_RPATH $ORIGIN/../lib BUILD_WITH_INSTALL_RPATH ON)

install(TARGETS clang)
install(CODE [[file(CREATE_LINK clang ${CMAKE_INSTALL_PREFIX}/bin/clang++ SYMBOLIC)]])
install(DIRECTORY ${LLVM_PREFIX}/lib/clang/16/include/ DESTINATION lib/clang/16/include)
# Debian's libraries call it, and few hosts have it.
install(FILES /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/libz3.so.4 DESTINATION lib)
