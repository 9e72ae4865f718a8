"""SigLIP's two networks, in integers, from weights in the layout of `transformers`."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from ortho_recognition.recognition.encoders.graph import Graph

PATCH, WIDTH, HEADS, BLOCKS, TRAINED_GRID, TOKENS = 16, 768, 12, 12, 14, 64
HALF_BRIGHT = 127.5  # pixels go in from -1 to 1


def picture_tower(graph: "Graph") -> str:
    """From any N patches and their places to (1, WIDTH)."""
    name = "vision_model.embeddings"
    patches = graph.as_floats(graph.input("patches", np.uint8, ["patches", PATCH * PATCH * 3]))
    kernel = graph.tensor(f"{name}.patch_embedding.weight").transpose(0, 2, 3, 1).reshape(WIDTH, -1)
    bias = graph.tensor(f"{name}.patch_embedding.bias") - kernel.sum(axis=1)
    x = graph.node("Gemm", patches, kernel / HALF_BRIGHT, bias, transB=1)
    table = graph.tensor(f"{name}.position_embedding.weight").reshape(TRAINED_GRID, TRAINED_GRID, WIDTH)
    x = _blocks(graph, graph.node("Add", x, graph.positions(table)), "vision_model")
    pooled = _attention_pool(graph, graph.normalised(x, "vision_model.post_layernorm"), "vision_model.head")
    return _with_mlp(graph, pooled, "vision_model.head.layernorm", "vision_model.head.mlp")


def text_tower(graph: "Graph") -> str:
    """From TOKENS ids to (1, WIDTH)."""
    name = "text_model.embeddings"
    x = graph.looked_up(graph.tensor(f"{name}.token_embedding.weight"), graph.input("tokens", np.int64, [TOKENS]))
    x = _blocks(graph, graph.node("Add", x, graph.tensor(f"{name}.position_embedding.weight")), "text_model")
    last = graph.node("Gather", x, np.array([TOKENS - 1]))
    return graph.linear(graph.normalised(last, "text_model.final_layer_norm"), "text_model.head")


def _blocks(graph: "Graph", x: str, tower: str) -> str:
    for block in range(BLOCKS):
        name = f"{tower}.encoder.layers.{block}"
        projections = (f"{name}.self_attn.{part}_proj" for part in "qkv")
        packed = graph.normalised_linear(x, f"{name}.layer_norm1", *projections, fine=True)
        attended = _linear(graph, graph.attention(packed, WIDTH, HEADS), f"{name}.self_attn.out_proj")
        x = _with_mlp(graph, graph.node("Add", x, attended), f"{name}.layer_norm2", f"{name}.mlp")
    return x


def _with_mlp(graph: "Graph", x: str, norm: str, mlp: str) -> str:
    hidden = graph.node("Gelu", graph.normalised_linear(x, norm, f"{mlp}.fc1", fine=True), approximate="tanh")
    return graph.node("Add", x, _linear(graph, hidden, f"{mlp}.fc2"))


def _linear(graph: "Graph", x: str, name: str) -> str:
    return graph.fine_linear(x, graph.tensor(f"{name}.weight"), graph.tensor(f"{name}.bias"))


def _attention_pool(graph: "Graph", x: str, head: str) -> str:
    """The one query is fixed, so it folds into the keys, and each head needs the value of its own mean patch only."""
    query, key, value = graph.tensor(f"{head}.attention.in_proj_weight").reshape(3, HEADS, -1, WIDTH)
    query_bias, _, value_bias = graph.tensor(f"{head}.attention.in_proj_bias").reshape(3, HEADS, 1, -1)
    asked = (query @ graph.tensor(f"{head}.probe").ravel())[:, None] + query_bias
    scores = graph.node("Gemm", (asked @ key)[:, 0] * (WIDTH / HEADS) ** -0.5, x, transB=1)
    means = graph.node("Unsqueeze", graph.node("MatMul", graph.node("Softmax", scores), x), np.array([1]))
    values = graph.node("Add", graph.node("MatMul", means, value.transpose(0, 2, 1)), value_bias)
    return graph.linear(graph.node("Reshape", values, np.array([1, WIDTH])), f"{head}.attention.out_proj")
