/* A mock of the runtime. Three threads take turns, each with a chunk of two passes, and reductions are sums of longs.
   The program puts the first value, the last and the step of its next loop into `bounds`; with a step of 0 the
   original runs. */
#include <sched.h>

int omp_get_thread_num(void), omp_get_num_threads(void);
long bounds[6], first_input;
int shared_loops, turns, compared;
static long next_first, sums[4];
static volatile int runner;
static __thread int has_chunk;
static __thread long buffers[4][64];

void *inspect(const long *inputs) {
  first_input = inputs[0];
  next_first = bounds[0];
  runner = 0;
  return bounds[2] ? bounds : 0;
}

static int is_past(long value) { return bounds[2] > 0 ? value > bounds[1] : value < bounds[1]; }

static void hand_on(void) {
  __sync_synchronize();
  runner = (omp_get_thread_num() + 1) % omp_get_num_threads();
}

int stayput_loop_next(long *own) {
  int k;
  if (has_chunk) hand_on();
  while (runner != omp_get_thread_num()) sched_yield();
  __sync_synchronize();
  has_chunk = !is_past(next_first);
  if (!has_chunk) return hand_on(), 0;
  for (k = 2; k < 6; k++) own[k] = bounds[k];
  own[0] = own[1] = next_first;
  if (!is_past(own[0] + bounds[2])) own[1] += bounds[2];
  next_first = own[1] + bounds[2];
  return 1;
}

void stayput_turn(void) { turns++; }
int stayput_loop_threads(void *loop) { return 3; }
void stayput_loop_enter(void *loop) {}
void stayput_loop_private(int k, void *copy) { *(long *)copy = 0; }
void *stayput_loop_buffer(int k) { return buffers[k]; }
void stayput_loop_start(void *loop, int k, void *value) { sums[k] = *(long *)value; }
void stayput_loop_seed(int k, void *value) { *(long *)value = 0; }
void stayput_loop_partial(int k, void *value) { sums[k] += *(long *)value; }
int stayput_loop_result(void *loop, int k, void *value) { return *(long *)value = sums[k], 1; }
long stayput_loop_close(void *loop) { return shared_loops++, next_first; }
void stayput_loop_ended(void) { compared++; }
