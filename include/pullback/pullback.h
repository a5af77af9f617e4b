/* The C API, for C99 and later, and for any language that can call C.
 *
 * A function that can fail returns a status, and then leaves its results and its graph as they
 * were. Lists of extents, attributes and settings are JSON text, where NULL stands for none. The
 * rules for threads are those of the C++ API. */
#ifndef PULLBACK_PULLBACK_H
#define PULLBACK_PULLBACK_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* PB_LIMIT is for work that would pass a limit, such as that of the memory. */
typedef enum pb_status { PB_OK, PB_ERROR, PB_LIMIT } pb_status;

/* The message of this thread's latest failure, which lasts until its next one. */
const char* pb_last_error(void);
/* "major.minor.patch". */
const char* pb_version(void);

/* The values of an `int dtype`, from 0. */
enum {
  PB_BOOL,
  PB_INT8,
  PB_INT16,
  PB_INT32,
  PB_INT64,
  PB_UINT8,
  PB_UINT16,
  PB_UINT32,
  PB_UINT64,
  PB_FLOAT16,
  PB_BFLOAT16,
  PB_FLOAT32,
  PB_FLOAT64
};

/* The caller's own dense, row-major memory. No call uses it after it has returned. */
typedef struct pb_array {
  void* data;
  int dtype;
  int rank;
  const int64_t* shape;
} pb_array;

typedef struct pb_graph pb_graph;
/* A variable. It belongs to its graph, and is freed with that. */
typedef struct pb_var pb_var;

/* An empty graph, whose seed decides what initialisers and random ops draw. */
pb_status pb_graph_create(uint64_t seed, pb_graph** graph);
/* Any model that `load_model` reads and `save_model` writes. */
pb_status pb_graph_load(const char* path, pb_graph** graph);
pb_status pb_graph_save(const pb_graph* graph, const char* path);
/* Its plans and trainers go on working. Here and below, NULL may be freed. */
void pb_graph_free(pb_graph* graph);

/* A variable that is fed at each run. Its shape may have symbols: ["batch", 3]. */
pb_status pb_input(pb_graph* graph, const char* name, int dtype, const char* shape,
                   pb_var** result);
/* Variables that store a copy of `value`. A constant's name may be NULL. */
pb_status pb_parameter(pb_graph* graph, const char* name, const pb_array* value, pb_var** result);
pb_status pb_constant(pb_graph* graph, const char* name, const pb_array* value, pb_var** result);
/* A parameter from an initialiser such as "xavier_normal", with options such as {"gain": 2}. */
pb_status pb_parameter_init(pb_graph* graph, const char* name, int dtype, const char* shape,
                            const char* initializer, const char* options, pb_var** result);

/* The variable of that name. */
pb_status pb_graph_find(pb_graph* graph, const char* name, pb_var** result);
/* The values of an `int list`, from 0. */
enum { PB_INPUTS, PB_PARAMETERS, PB_OUTPUTS };
/* Gives the length of a list, and as many of its variables as there is room for. */
pb_status pb_graph_list(pb_graph* graph, int list, pb_var** variables, int room, int* count);
/* What the graph computes as a model. */
pb_status pb_graph_set_outputs(pb_graph* graph, pb_var* const* outputs, int count);

/* The name lasts until the variable is renamed or freed. */
pb_status pb_var_name(const pb_var* variable, const char** name);
pb_status pb_var_rename(pb_var* variable, const char* name);
/* Its dtype, its rank, and as many extents as there is room for. `dims` gives sizes to symbols, as
 * in
 * {"batch": 8}. An extent that is still not known is -1. */
pb_status pb_var_type(const pb_var* variable, const char* dims, int* dtype, int* rank,
                      int64_t* shape, int room);
/* Copy the value of a stored variable to or from an array of its dtype and shape. */
pb_status pb_var_get(const pb_var* variable, const pb_array* value);
pb_status pb_var_set(pb_var* variable, const pb_array* value);

/* Applies an op as a node of a graph file does: with the inputs that the op reference lists, of
 * which an optional one may be NULL, and with attributes such as {"axes": [0], "keepdims": true}.
 */
pb_status pb_apply(pb_graph* graph, const char* op, pb_var* const* inputs, int input_count,
                   const char* attributes, pb_var** results, int result_count);

/* For each x, the gradient of sum(y), or of sum(y * seed) unless that is NULL. */
pb_status pb_grad(pb_var* y, pb_var* const* xs, int count, pb_var* seed, pb_var** gradients);
/* The rate of change of y as each x moves along its tangent. */
pb_status pb_jvp(pb_var* y, pb_var* const* xs, pb_var* const* tangents, int count, pb_var** result);
/* The derivative of each element of y by each of x, with the axes of y and then of x; and the
 * second derivatives of sum(y). */
pb_status pb_jacobian(pb_var* y, pb_var* x, pb_var** result);
pb_status pb_hessian(pb_var* y, pb_var* x, pb_var** result);
/* Their elements that may be other than 0, and of the Hessian those of the lower triangle. `rows`
 * and `columns` are int64 constants, which count from 0 through the flattened y and x. */
pb_status pb_sparse_jacobian(pb_var* y, pb_var* x, pb_var** values, pb_var** rows,
                             pb_var** columns);
pb_status pb_sparse_hessian(pb_var* y, pb_var* x, pb_var** values, pb_var** rows, pb_var** columns);

typedef struct pb_plan pb_plan;

/* Prepares to compute the outputs from the inputs, for the sizes in `dims`. 0 threads are all. */
pb_status pb_plan_create(pb_graph* graph, pb_var* const* inputs, int input_count,
                         pb_var* const* outputs, int output_count, const char* dims, int threads,
                         pb_plan** plan);
/* Reads and writes the arrays in place. Each must have its variable's dtype and shape. With the
 * same arrays as the last time, it allocates nothing. */
pb_status pb_plan_run(pb_plan* plan, const pb_array* inputs, int input_count,
                      const pb_array* outputs, int output_count);
void pb_plan_free(pb_plan* plan);

typedef struct pb_trainer pb_trainer;

/* Trains the graph's parameters in place. `loss` names a variable, or is "cross-entropy",
 * "binary-cross-entropy", "next-token", "mse" or "mae" between the first output and a target.
 * `optimizer` is a name such as "adam", with settings such as {"learning_rate": 0.01}. */
pb_status pb_trainer_create(pb_graph* graph, const char* loss, const char* optimizer,
                            const char* settings, int threads, pb_trainer** trainer);
/* One update. The batch has the inputs that the loss needs, in their order, and then any target.
 * `loss` gets the loss before the update, unless it is NULL. */
pb_status pb_trainer_step(pb_trainer* trainer, const pb_array* batch, int count, double* loss);
/* Steps through such data in shuffled batches, and gives the last epoch's mean loss. */
pb_status pb_trainer_fit(pb_trainer* trainer, const pb_array* data, int count, int64_t batch_size,
                         int64_t epochs, double* loss);
/* All that training goes on from, in one file. */
pb_status pb_trainer_save(const pb_trainer* trainer, const char* path);
pb_status pb_trainer_load(pb_trainer* trainer, const char* path);
void pb_trainer_free(pb_trainer* trainer);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
