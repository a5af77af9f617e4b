"""A new user's script, which scripts/trial runs in a new environment."""

import numpy as np
import pullback as pb

graph = pb.Graph()
x = graph.input("x", "float32", ["n", 2])
w = graph.parameter("w", "float32", [1, 2], pb.init.xavier_normal())
graph.set_outputs([pb.linear(x, w).named("y")])

points = np.random.default_rng(0).standard_normal((64, 2))
trainer = pb.Trainer(graph, pb.Loss.mse(), optimizer=pb.sgd(learning_rate=0.1))
trainer.fit({"x": points, "target": points @ [2, -3]}, epochs=50)
pb.save_model(graph, "trained.onnx")

model = pb.load_model("trained.onnx")
slopes = pb.Interpreter(model).run(pb.grad(model["y"], model["x"]), {"x": points[:1]})
print("Pullback", pb.__version__, "has learnt the slopes", slopes)
assert np.allclose(slopes, [[2, -3]], atol=1e-3)
