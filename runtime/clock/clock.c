// Preloaded into the tools of a second build, to set their clock back by over a year.
//
// Back and not forward, because a wait until some time then ends early rather than never.
#include <stddef.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

// It changes the year, the month, the day of the week and the time of day.
static const time_t kShift = (((400L * 24) + 7) * 3600) + 1903;

int clock_gettime(clockid_t clock, struct timespec* now) {
  const int result = (int)syscall(SYS_clock_gettime, clock, now);
  if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
    now->tv_sec -= kShift;
  }
  return result;
}

int gettimeofday(struct timeval* now, void* zone) {
  const int result = (int)syscall(SYS_gettimeofday, now, zone);
  if (result == 0) now->tv_sec -= kShift;
  return result;
}

time_t time(time_t* copy) {
  struct timespec now = {0};
  clock_gettime(CLOCK_REALTIME, &now);
  if (copy != NULL) *copy = now.tv_sec;
  return now.tv_sec;
}
