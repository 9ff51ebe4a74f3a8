/* streamv is storev for an output that the kernel does not read again. On x86, a long one then goes
 * past the caches, which saves fetching each line before it is overwritten. The lock that a driver
 * takes when a workgroup ends makes these stores visible. */

#if !GLSL && CPU_SHAPE && defined(__clang__) && defined(__x86_64__)
#define IS_STREAMED(x, i, count) (type_of(x) == REAL_TYPE && (count) >= LANES && args.launch_flags >> 31 != 0u && (size_t)ELEMENT(x, i) % sizeof(realv) == 0u)
#define streamv(x, i, count, value) do { realv streamed = (value); if (IS_STREAMED(x, i, count)) __builtin_nontemporal_store(streamed, (global realv *)ELEMENT(x, i)); else storev(x, i, count, streamed); } while (0)
#else
#define streamv(x, i, count, value) storev(x, i, count, value)
#endif
