#include "transport.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <sstream>

#include "basics.hpp"
#include "mapping.hpp"
#include "unmodelled.hpp"

namespace rocsmith {
namespace {

constexpr uint64_t kProtocolVersion = 2;
// In place of a reply's status: rocsmith wants bytes of this process. Words: address, length.
constexpr uint64_t kWantsBytes = uint64_t{1} << 32;
// The same, for the descriptor of the file that the request is about.
constexpr uint64_t kWantsFile = kWantsBytes + 1;

struct Message {
  uint64_t code;
  std::vector<uint64_t> words;
  std::string bytes;
};

int connection = -1;
bool forked = false;

[[noreturn]] void lost(const std::string& reason) { refused(Status::kNoDevice, reason); }

// Calls `step(done, left)` until it has moved `size` bytes.
template <typename Step>
void transfer(size_t size, Step step) {
  for (size_t done = 0; done < size;) {
    const ssize_t moved = step(done, size - done);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) lost("the connection to the simulator is lost");
    done += moved;
  }
}

void send_message(uint64_t code, std::vector<uint64_t> words, const char* bytes, size_t size) {
  const auto send_all = [](const char* from, size_t count) {
    transfer(count, [&](size_t done, size_t left) {
      return send(connection, from + done, left, MSG_NOSIGNAL);
    });
  };
  words.insert(words.begin(), {code, words.size(), size});
  send_all(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint64_t));
  send_all(bytes, size);
}

Message receive_message() {
  const auto receive_all = [](void* to, size_t count) {
    transfer(count, [&](size_t done, size_t left) {
      return read(connection, static_cast<char*>(to) + done, left);
    });
  };
  std::array<uint64_t, 3> header{};
  receive_all(header.data(), sizeof header);
  Message message{header[0], std::vector<uint64_t>(header[1]), std::string(header[2], '\0')};
  receive_all(message.words.data(), message.words.size() * sizeof(uint64_t));
  receive_all(message.bytes.data(), message.bytes.size());
  return message;
}

// How many of `size` bytes can be read. An image's header may claim more than the program has.
size_t readable(uint64_t address, size_t size) {
  std::array<int, 2> probe{};
  if (pipe2(probe.data(), O_CLOEXEC) != 0) refused(Status::kOperatingSystem, "cannot make a pipe");
  const uint64_t page = getpagesize();
  size_t good = 0;
  char byte = 0;
  while (good < size && write(probe[1], pointer_to(address + good), 1) == 1 &&
         read(probe[0], &byte, 1) == 1) {
    good += page - (address + good) % page;
  }
  // The writing end goes first. Without a reader it reports an error to `poll`, and rocFFT's other
  // threads poll numbers that they have closed, which this pipe may have taken.
  close(probe[1]);
  close(probe[0]);
  return std::min(good, size);
}

// A one-byte message with room for one file descriptor.
struct Envelope {
  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{nullptr, 0, &part, 1, control.data(), control.size(), 0};
};

void send_descriptor(int socket, int descriptor) {
  Envelope envelope;
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  *rights = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), &descriptor, sizeof(int));
  transfer(1, [&](size_t, size_t) { return sendmsg(socket, &envelope.header, MSG_NOSIGNAL); });
}

Message exchange(Request request, const std::vector<uint64_t>& words, const std::string& bytes,
                 int file = -1) {
  send_message(static_cast<uint64_t>(request), words, bytes.data(), bytes.size());
  Message reply = receive_message();
  if (reply.code == kWantsFile) {
    send_descriptor(connection, file);
    reply = receive_message();
  }
  for (; reply.code == kWantsBytes; reply = receive_message()) {
    const auto* from = static_cast<const char*>(pointer_to(reply.words[0]));
    send_message(kWantsBytes, {}, from, readable(reply.words[0], reply.words[1]));
  }
  if (reply.code != 0) refused(static_cast<Status>(reply.code), reply.bytes);
  return reply;
}

// Each process hands rocsmith one end of a socket of its own, and gets GPUs of its own.
void open_connection() {
  const int inherited = inherited_socket();
  if (inherited < 0) {
    lost(
        "this process cannot reach the simulator: it needs ROCSMITH_SOCKET, and the file "
        "descriptor that it names, from `rocsmith exec`");
  }
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    lost("cannot make a socket");
  }
  send_descriptor(inherited, ends[1]);
  close(ends[1]);
  connection = ends[0];
}

int receive_memory() {
  Envelope envelope;
  transfer(1,
           [&](size_t, size_t) { return recvmsg(connection, &envelope.header, MSG_CMSG_CLOEXEC); });
  const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  if (rights == nullptr) lost("cannot receive the device's memory");
  int fd = -1;
  std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
  return fd;
}

// Keeps this process's mapping in step with what the simulator has just done.
void update_mapping(Request request, const std::vector<uint64_t>& words,
                    const std::vector<uint64_t>& reply) {
  auto& mapping = the<DeviceMapping>();
  if (request == Request::kAllocate && !mapping.add(reply[0], words[1])) {
    exchange(Request::kFree, {reply[0]}, {});
    refused(Status::kOutOfMemory, "");
  }
  if (request == Request::kVariable && !mapping.add(reply[0], reply[1], words[0])) {
    refused(Status::kOutOfMemory, "");
  }
  if (request == Request::kFree) mapping.remove(words[0]);
  if (request == Request::kUnload) mapping.remove_variables(words[0]);
}

// A child that spoke on its parent's connection would garble both conversations.
void disown_after_fork() {
  close(connection);
  forked = true;
  // Another thread of the parent may have held the lock.
  new (&the<std::recursive_mutex>()) std::recursive_mutex;
}

Gpu receive_gpu() {
  const auto [_, n, text] = receive_message();
  const size_t line = text.find('\n');
  return {n[0],
          n[1],
          n[2],
          n[3],
          n[4],
          n[5],
          n[6] != 0,
          n[7] != 0,
          n[8],
          n[9],
          n[10],
          n[11],
          text.substr(0, line),
          text.substr(line + 1)};
}

}  // namespace

const Machine& machine() {
  auto& known = the<Machine>();
  if (forked) lost("a process that was forked after its parent used a GPU cannot use one itself");
  if (connection < 0) {
    open_connection();
    pthread_atfork(nullptr, nullptr, disown_after_fork);
    const std::vector<uint64_t> n = exchange(Request::kDescribe, {kProtocolVersion}, {}).words;
    known = {n[0], n[1], {}};
    the<DeviceMapping>().open(receive_memory(), known.base);
    while (known.gpus.size() < n[2]) known.gpus.push_back(receive_gpu());
  }
  return known;
}

std::vector<uint64_t> ask(Request request, const std::vector<uint64_t>& words,
                          const std::string& bytes) {
  machine();
  std::vector<uint64_t> reply = exchange(request, words, bytes).words;
  update_mapping(request, words, reply);
  return reply;
}

uint64_t load_file(uint64_t gpu, int file, uint64_t offset) {
  machine();
  return exchange(Request::kLoadFile, {gpu, offset}, {}, file).words[0];
}

std::vector<std::string> symbol_names(uint64_t module) {
  machine();
  std::istringstream list(exchange(Request::kSymbols, {module}, {}).bytes);
  std::vector<std::string> names;
  for (std::string name; std::getline(list, name, '\0');) names.push_back(name);
  return names;
}

}  // namespace rocsmith
