// The socket that every process under `rocsmith exec` inherits, and what is reported through it.
#pragma once

namespace rocsmith {

// The inherited socket, or -1 if this process has none.
int inherited_socket();

// Writes a message of ours to stderr, marked so that it is not taken for the program's.
void say(const char* message);

// Tells the user, and rocsmith, that the program asked for something that is not modelled.
void report_unmodelled(const char* what);

// The body of each export that is not modelled: reports it, and returns the library's own status
// for "not supported". Each stand-in defines this.
int refuse(const char* name);

}  // namespace rocsmith
