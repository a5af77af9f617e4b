/* Trains a small network on y = (a b, a - b), and takes its Jacobian, through the C API.
 *
 *   cc jacobian.c $(pkg-config --cflags --libs pullback) && ./a.out
 */
#include <pullback/pullback.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 15, ROWS = SIDE * SIDE };

static void check(pb_status status) {
  if (status == PB_OK) return;
  fprintf(stderr, "%s\n", pb_last_error());
  exit(1);
}

static pb_var* layer(pb_graph* graph, pb_var* x, const char* name, int outputs, int inputs) {
  char full_name[32], shape[32];
  pb_var* operands[3] = {x, NULL, NULL};
  snprintf(full_name, sizeof full_name, "%s/weight", name);
  snprintf(shape, sizeof shape, "[%d, %d]", outputs, inputs);
  check(
      pb_parameter_init(graph, full_name, PB_FLOAT64, shape, "xavier_normal", NULL, &operands[1]));
  snprintf(full_name, sizeof full_name, "%s/bias", name);
  snprintf(shape, sizeof shape, "[%d]", outputs);
  check(pb_parameter_init(graph, full_name, PB_FLOAT64, shape, "normal", "{\"std\": 0.5}",
                          &operands[2]));
  check(pb_apply(graph, "linear", operands, 3, NULL, &x, 1));
  return x;
}

static void train(pb_graph* graph) {
  double points[ROWS][2], targets[ROWS][2], loss;
  for (int row = 0; row < ROWS; ++row) {
    const int across = row % SIDE, down = row / SIDE;
    const double a = 2.0 * across / (SIDE - 1) - 1, b = 2.0 * down / (SIDE - 1) - 1;
    points[row][0] = a;
    points[row][1] = b;
    targets[row][0] = a * b;
    targets[row][1] = a - b;
  }
  const int64_t shape[] = {ROWS, 2};
  const pb_array data[] = {{points, PB_FLOAT64, 2, shape}, {targets, PB_FLOAT64, 2, shape}};
  pb_trainer* trainer;
  check(pb_trainer_create(graph, "mse", "lbfgs", NULL, 0, &trainer));
  check(pb_trainer_fit(trainer, data, 2, ROWS, 300, &loss));
  pb_trainer_free(trainer);
}

int main(void) {
  pb_graph* graph;
  pb_var *x, *y, *derivatives;
  check(pb_graph_create(0, &graph));
  check(pb_input(graph, "x", PB_FLOAT64, "[\"batch\", 2]", &x));
  y = layer(graph, x, "hidden", 16, 2);
  check(pb_apply(graph, "tanh", &y, 1, NULL, &y, 1));
  y = layer(graph, y, "output", 2, 16);
  check(pb_graph_set_outputs(graph, &y, 1));
  train(graph);

  /* The Jacobian has the axes of y and then those of x. */
  double point[2] = {0.5, -0.25}, jacobian[2][2];
  const int64_t shape[] = {1, 2, 1, 2};
  const pb_array input = {point, PB_FLOAT64, 2, shape}, output = {jacobian, PB_FLOAT64, 4, shape};
  pb_plan* plan;
  check(pb_jacobian(y, x, &derivatives));
  check(pb_plan_create(graph, &x, 1, &derivatives, 1, "{\"batch\": 1}", 0, &plan));
  check(pb_plan_run(plan, &input, 1, &output, 1));
  pb_plan_free(plan);
  pb_graph_free(graph);

  const double exact[2][2] = {{point[1], point[0]}, {1, -1}};
  int is_close = 1;
  for (int i = 0; i < 2; ++i) {
    for (int j = 0; j < 2; ++j) {
      const double error = jacobian[i][j] - exact[i][j];
      printf("dy%d/dx%d = %6.3f, exactly %6.3f\n", i, j, jacobian[i][j], exact[i][j]);
      is_close = is_close && -0.02 < error && error < 0.02;
    }
  }
  return is_close ? 0 : 1;
}
