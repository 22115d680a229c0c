// hipRTC needs no GPU, so the runtime's own copies of its functions pass on to the real library.
#pragma once

#include <cstdint>

namespace rocsmith {

// Each takes up to eight arguments and returns one result, all integers or pointers.
using Word = std::uintptr_t;
using CompilerFunction = Word (*)(Word, Word, Word, Word, Word, Word, Word, Word);

// The function `name` of libhiprtc. Without it, the process ends with a message.
CompilerFunction compiler_function(const char* name);

}  // namespace rocsmith

#define ROCSMITH_PASS_TO_COMPILER(name)                                                \
  extern "C" rocsmith::Word name(rocsmith::Word a, rocsmith::Word b, rocsmith::Word c, \
                                 rocsmith::Word d, rocsmith::Word e, rocsmith::Word f, \
                                 rocsmith::Word g, rocsmith::Word h) {                 \
    return rocsmith::compiler_function(#name)(a, b, c, d, e, f, g, h);                 \
  }
