/* For the twin of a product or a convolution: a chain on its results as they are written. They start
 * in the register after the operands'. */
@include elementwise/chain.inc
@read any chain_first?, any chain_second?, any chain_third?

#define HAS_CHAIN 1
#define REGISTER(step, which) reals[REGISTER_OF(step, which)]
#define EPILOGUE_STEP(step) \
    if ((step) != 0u) { \
        REGISTER(step, 0u) = step_on_reals(step, next, REGISTER(step, 1u), REGISTER(step, 2u), REGISTER(step, 3u)); \
        next += COEFFICIENTS_OF(step); \
    }

realv chained(realv value, ChainPlaces places)
{
    realv reals[CHAIN_REGISTERS];
    UNROLL for (uint i = 0u; i < CHAIN_REGISTERS; i++)
        reals[i] = value;
    LOAD_OPERAND(chain_first, 0u, places, reals[0])
    LOAD_OPERAND(chain_second, 1u, places, reals[1u % CHAIN_REGISTERS])
    LOAD_OPERAND(chain_third, 2u, places, reals[2u % CHAIN_REGISTERS])
    uint next = FIRST_COEFFICIENT;
    RUN_PROGRAM(EPILOGUE_STEP)
    measure_chain(reals[0], places.count);
    return reals[0];
}

realv chained_at(realv value, uint at, uint count)
{
    ChainPlaces places;
    places.first = at;
    places.count = min(count, LANES);
    places.adjacent = true;
    return chained(value, places);
}
