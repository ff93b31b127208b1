/* Stands in for a libggml-base.so that goes wrong on Q6_K, in the way that FAULT names. REAL_GGML encodes. */

#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef size_t Quantize(int, const float*, void*, int64_t, int64_t, int64_t, const float*);

enum { q6_k = 14 };

static int is_fault(const char* name) {
    return strcmp(getenv("FAULT"), name) == 0;
}

__attribute__((constructor)) static void on_load(void) {
    if (is_fault("abort on load")) {
        abort();
    }
}

size_t ggml_quantize_chunk(int type, const float* weights, void* blocks, int64_t start, int64_t rows,
                           int64_t row_length, const float* importance) {
    puts("a library may print");
    fflush(stdout);
    if (type == q6_k) {
        if (is_fault("abort")) {
            fputs("GGML_ASSERT(grid_index >= 0) failed\n", stderr);
            abort();
        }
        if (is_fault("crash")) {
            raise(SIGSEGV);
        }
        if (is_fault("exit")) {
            exit(0);
        }
        if (is_fault("short")) {
            return 1;
        }
        if (is_fault("hang")) {
            FILE* note = fopen("hanging.part", "w");
            fprintf(note, "%d", getpid());
            fclose(note);
            rename("hanging.part", "hanging");
            sleep(600);
        }
    }
    Quantize* real = (Quantize*)dlsym(dlopen(getenv("REAL_GGML"), RTLD_NOW), "ggml_quantize_chunk");
    return real(type, weights, blocks, start, rows, row_length, importance);
}
