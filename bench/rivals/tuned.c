/* Q-learning, SARSA and Expected SARSA, one run at a time, in float64.
 *
 * tuned_c.py compiles this for each problem, so that every loop over actions or outcomes unrolls.
 * It defines N_ACTIONS (at most 64), N_OUTCOMES, RULE and BRANCHING. */

#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))

enum rule { q_learning, sarsa, expected_sarsa };

struct transition {
    double reward;
    uint32_t border;   /* a random word at or above this picks a later outcome */
    uint32_t next_row; /* the next state times N_ACTIONS, or ENDS */
};
#define ENDS UINT32_MAX

struct experiment {
    const struct transition *transitions;
    double *q, *returns;
    int64_t *lengths;
    int64_t n_values, start_row, n_seeds, n_episodes, max_steps;
    double alpha, epsilon, gamma;
};

/* The best value of a row, and a bit for each action that has it. */
struct peak {
    double value;
    uint64_t actions;
};

/* Wang Yi's wyrand: a counter, and one wide multiplication that is off the critical path. */
INLINE uint64_t random_bits(uint64_t *counter) {
    *counter += 0xa0761d6478bd642f;
    __uint128_t product = (__uint128_t)*counter * (*counter ^ 0xe7037ed1a0b428db);
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

INLINE double higher(double one, double other) { return one > other ? one : other; }

INLINE struct peak peak_of(const double *values) {
    /* Two running maxima halve the chain of dependent instructions. */
    double even = values[0], odd = values[N_ACTIONS > 1];
    for (size_t action = 2; action + 1 < N_ACTIONS; action += 2) {
        even = higher(even, values[action]);
        odd = higher(odd, values[action + 1]);
    }
    if (N_ACTIONS % 2) even = higher(even, values[N_ACTIONS - 1]);
    struct peak peak = {higher(even, odd), 0};
    for (size_t action = 0; action < N_ACTIONS; action++)
        peak.actions |= (uint64_t)(values[action] >= peak.value) << action;
    return peak;
}

INLINE size_t lowest_bit(uint64_t actions) {
    /* Where the greedy path repeats, the processor predicts these branches, and starts on the next
     * step before this one's values are known. The empty statement keeps them as branches. */
    if (BRANCHING) {
#pragma GCC unroll 64
        for (size_t action = 0; action + 1 < N_ACTIONS; action++)
            if (actions & (uint64_t)1 << action) {
                __asm__ volatile("");
                return action;
            }
        return N_ACTIONS - 1;
    }
    return __builtin_ctzll(actions);
}

/* The low half of `bits` decides whether to explore, and the high half picks among the options. */
INLINE size_t epsilon_greedy(struct peak peak, uint64_t bits, uint64_t exploring) {
    uint64_t fraction = bits >> 32, best = peak.actions;
    if (__builtin_expect((uint32_t)bits < exploring, 0)) return fraction * N_ACTIONS >> 32;
    if (__builtin_expect((best & (best - 1)) != 0, 0)) {
        uint64_t n_passed_over = fraction * __builtin_popcountll(best) >> 32;
        while (n_passed_over--) best &= best - 1;
        return __builtin_ctzll(best);
    }
    return lowest_bit(best);
}

INLINE const struct transition *sample(const struct transition *outcomes, uint64_t *counter) {
    size_t n_below = 0;
    if (N_OUTCOMES > 1) {
        uint32_t word = random_bits(counter);
        for (size_t i = 0; i + 1 < N_OUTCOMES; i++) n_below += outcomes[i].border <= word;
    }
    return outcomes + n_below;
}

INLINE double sum_of(const double *values) {
    double sum = values[0];
    for (size_t action = 1; action < N_ACTIONS; action++) sum += values[action];
    return sum;
}

INLINE void run_episode(const struct experiment e, uint64_t *counter, int64_t place) {
    const uint64_t exploring = e.epsilon * 0x1p32;
    const double of_best = e.gamma * (1 - e.epsilon), of_each = e.gamma * e.epsilon / N_ACTIONS;
    double *restrict q = e.q, total = 0;
    size_t row = e.start_row;
    size_t pair = row + epsilon_greedy(peak_of(q + row), random_bits(counter), exploring);
    int64_t steps_left = e.max_steps;
    do {
        const struct transition *move = sample(e.transitions + pair * N_OUTCOMES, counter);
        /* The part of the update that need not wait for the next state's values. */
        double settled = q[pair] + e.alpha * (move->reward - q[pair]);
        total += move->reward;
        steps_left--;
        if (__builtin_expect(move->next_row == ENDS, 0)) {
            q[pair] = settled;
            break;
        }
        size_t last_row = row;
        row = move->next_row;
        struct peak peak = peak_of(q + row);
        if (RULE == sarsa) {
            size_t next_pair = row + epsilon_greedy(peak, random_bits(counter), exploring);
            q[pair] = settled + e.alpha * e.gamma * q[next_pair];
            pair = next_pair;
            continue;
        }
        if (RULE == q_learning)
            q[pair] = settled + e.alpha * e.gamma * peak.value;
        else
            q[pair] = settled + e.alpha * (of_best * peak.value + of_each * sum_of(q + row));
        /* Only a step that stays put has changed the row from which the next action is chosen. */
        if (__builtin_expect(row == last_row, 0)) peak = peak_of(q + row);
        pair = row + epsilon_greedy(peak, random_bits(counter), exploring);
    } while (steps_left);
    e.returns[place] = total;
    e.lengths[place] = e.max_steps - steps_left;
}

void run_experiment(const struct experiment *given) {
    const struct experiment e = *given;
    uint64_t counter = 0;
    for (int64_t seed = 0; seed < e.n_seeds; seed++) {
        for (int64_t i = 0; i < e.n_values; i++) e.q[i] = 0;
        for (int64_t episode = 0; episode < e.n_episodes; episode++)
            run_episode(e, &counter, seed * e.n_episodes + episode);
    }
}
