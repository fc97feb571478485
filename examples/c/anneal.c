/* Simulated annealing for a travelling salesman, as a program that knows nothing of Leadline.
 *
 * Usage: anneal --temperature=T --cooling=C --reach=N [--checkpoint=FILE]
 * It prints the tour's length after each epoch. With a checkpoint, it goes on where it left off.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { CITIES = 200, EPOCHS = 20, MOVES = 50000 };

static double x[CITIES], y[CITIES];
static struct { int epoch, tour[CITIES]; } state;

static double gap(int i, int j) {
    int a = state.tour[i % CITIES], b = state.tour[j % CITIES];
    return hypot(x[a] - x[b], y[a] - y[b]);
}

/* Reverses a stretch of the tour, if that shortens it or the temperature allows it. */
static void move(double temperature, int reach) {
    int i = lrand48() % CITIES, j = i + 2 + lrand48() % reach;
    double change = gap(i, j) + gap(i + 1, j + 1) - gap(i, i + 1) - gap(j, j + 1);
    if (change > -temperature * log(drand48())) return;
    for (i++; i < j; i++, j--) {
        int city = state.tour[i % CITIES];
        state.tour[i % CITIES] = state.tour[j % CITIES];
        state.tour[j % CITIES] = city;
    }
}

/* Written aside and renamed, so that a kill never leaves half a checkpoint. */
static void save(const char *path) {
    char draft[4200];
    snprintf(draft, sizeof draft, "%s.draft", path);
    FILE *file = fopen(draft, "wb");
    if (file && fwrite(&state, sizeof state, 1, file) && !fclose(file)) rename(draft, path);
}

int main(int argc, char **argv) {
    double temperature = 0.1, cooling = 0.8;
    int reach = 50;
    char checkpoint[4096] = "";
    for (int i = 1; i < argc; i++) {
        if (sscanf(argv[i], "--temperature=%lf", &temperature) < 1 &&
            sscanf(argv[i], "--cooling=%lf", &cooling) < 1 &&
            sscanf(argv[i], "--reach=%d", &reach) < 1 &&
            sscanf(argv[i], "--checkpoint=%4095[^\n]", checkpoint) < 1) {
            fprintf(stderr, "unknown option %s\n", argv[i]);
            return 2;
        }
    }
    srand48(1);
    for (int i = 0; i < CITIES; i++) x[i] = drand48(), y[i] = drand48(), state.tour[i] = i;
    FILE *saved = fopen(checkpoint, "rb");
    if (saved && fread(&state, sizeof state, 1, saved)) printf("resuming after %d\n", state.epoch);

    double length;
    do {
        if (state.epoch < EPOCHS) {
            srand48(state.epoch);
            for (int i = 0; i < MOVES; i++) move(temperature * pow(cooling, state.epoch), reach);
            state.epoch++;
        }
        length = 0;
        for (int i = 0; i < CITIES; i++) length += gap(i, i + 1);
        if (*checkpoint) save(checkpoint);
        printf("epoch=%d length=%.4f\n", state.epoch, length);
        fflush(stdout); /* a pipe is buffered, and steps should arrive as they happen */
    } while (state.epoch < EPOCHS);
    return 0;
}
