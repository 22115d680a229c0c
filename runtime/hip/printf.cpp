#include "printf.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>

#include "../common/basics.hpp"

namespace rocsmith {
namespace {

// Takes values from the front of a message. Past its end they are zero, or empty.
class MessageReader {
 public:
  explicit MessageReader(const std::vector<uint64_t>& words)
      : rest_(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint64_t)) {}

  bool empty() const { return rest_.empty(); }

  template <typename Number>
  Number number() {
    Number value{};
    rest_.copy(reinterpret_cast<char*>(&value), sizeof value);
    skip(sizeof value);
    return value;
  }

  std::string text() {
    std::string value(rest_.substr(0, rest_.find('\0')));
    skip(value.size() + 1);
    return value;
  }

 private:
  void skip(size_t bytes) {
    rest_.remove_prefix(std::min<size_t>(round_up(bytes, sizeof(uint64_t)), rest_.size()));
  }

  std::string_view rest_;
};

// The flags, width and precision of a conversion, with each star replaced by its argument.
std::string fill_stars(std::string_view modifiers, MessageReader& reader) {
  std::string filled = "%";
  for (const char letter : modifiers) {
    if (letter != '*') {
      filled += letter;
      continue;
    }
    const int value = reader.number<int>();
    // A negative precision counts as none.
    if (value < 0 && filled.back() == '.') {
      filled.pop_back();
    } else {
      filled += std::to_string(value);
    }
  }
  return filled;
}

// Prints one conversion, and returns the count of characters. The host's printf gets only a
// specification that is rebuilt here, so it always agrees with the type of its argument.
int print_conversion(FILE* stream, const std::string& start, std::string_view length, char kind,
                     MessageReader& reader) {
  const std::string plain = start + kind;
  if (kind == 's') return std::fprintf(stream, plain.c_str(), reader.text().c_str());
  if (kind == 'p')
    return std::fprintf(stream, plain.c_str(), pointer_to(reader.number<uint64_t>()));
  if (kind == 'c') return std::fprintf(stream, plain.c_str(), reader.number<int>());
  if (std::strchr("aAeEfFgG", kind) != nullptr) {
    return std::fprintf(stream, plain.c_str(), reader.number<double>());
  }
  const auto integer = reader.number<long long>();
  // This leaves out `%n`, which HIP ignores too.
  if (std::strchr("diouxX", kind) == nullptr) return 0;
  if (length.empty() || length == "h" || length == "hh") {
    return std::fprintf(stream, (start + std::string(length) + kind).c_str(),
                        static_cast<int>(integer));
  }
  return std::fprintf(stream, (start + "ll" + kind).c_str(), integer);
}

// Removes the longest start of `text` that has only these `letters`, and returns it.
std::string_view take_any_of(std::string_view& text, const char* letters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(letters));
  text.remove_prefix(taken.size());
  return taken;
}

}  // namespace

int print_message(const std::vector<uint64_t>& message) {
  MessageReader reader(message);
  const auto destination = reader.number<uint64_t>();
  if (destination > 1) return -1;
  FILE* stream = destination == 0 ? stdout : stderr;
  const std::string format = reader.text();
  std::string_view rest = format;
  int count = 0;
  while (!rest.empty()) {
    const size_t literal = std::min(rest.find('%'), rest.size());
    count += static_cast<int>(std::fwrite(rest.data(), 1, literal, stream));
    rest.remove_prefix(std::min(literal + 1, rest.size()));
    const std::string start = fill_stars(take_any_of(rest, "#-+ .*0123456789"), reader);
    const std::string_view length = take_any_of(rest, "hljztL");
    // HIP stops at a conversion that has no argument.
    if (rest.empty() || (rest[0] != '%' && reader.empty())) break;
    const int printed = rest[0] == '%' ? std::fprintf(stream, "%%")
                                       : print_conversion(stream, start, length, rest[0], reader);
    if (printed < 0) return printed;
    count += printed;
    rest.remove_prefix(1);
  }
  return count;
}

}  // namespace rocsmith
