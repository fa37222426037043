#pragma once

#include <chrono>
#include <list>
#include <mutex>

#include "libexec/cluster/cluster.h"
#include "libexec/cluster/repeating_task.h"

namespace stele {

// While it lives, a call that keeps this thread waiting for half a second is given up.
class Impatience {
 public:
  Impatience();
  Impatience(const Impatience&) = delete;
  Impatience& operator=(const Impatience&) = delete;
  ~Impatience();
};

// gRPC's blocking reads and writes know nothing of a thread's Cancellation, and would wait for a
// paused node until it counts as lost. This cancels their calls.
class CallWatch {
 private:
  struct Waiter {
    Call& call;
    const Cancellation* cancellation;
    bool is_impatient;
    std::chrono::steady_clock::time_point since;
  };

 public:
  // Spans one read or write.
  class Wait {
   public:
    Wait(CallWatch& watch, Call& call);
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    ~Wait();

   private:
    CallWatch& watch_;
    std::list<Waiter>::iterator own_;
  };

  CallWatch();

 private:
  void CancelUnwanted();

  std::mutex mutex_;
  std::list<Waiter> waiters_;
  RepeatingTask watching_;
};

}  // namespace stele
