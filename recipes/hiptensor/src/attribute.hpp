// Copies the value of an attribute from and to the program's untyped buffer.
#pragma once

#include <cstring>

#include "call.hpp"

namespace rocsmith::tensor {

inline void checkAttributeBuffer(const void* buffer, std::size_t size, std::size_t wanted) {
  requireValid(buffer != nullptr, "the attribute's buffer is null");
  requireValid(size == wanted, "the attribute has " + std::to_string(wanted) + " bytes, not " +
                                   std::to_string(size));
}

template <class Value>
Value readAttribute(const void* buffer, std::size_t size) {
  checkAttributeBuffer(buffer, size, sizeof(Value));
  Value value;
  std::memcpy(&value, buffer, sizeof(Value));
  return value;
}

template <class Value>
void writeAttribute(Value value, void* buffer, std::size_t size) {
  checkAttributeBuffer(buffer, size, sizeof(Value));
  std::memcpy(buffer, &value, sizeof(Value));
}

}  // namespace rocsmith::tensor
