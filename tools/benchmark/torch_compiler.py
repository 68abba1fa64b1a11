"""torch.compile, as the peers on the CPU and on the GPU use it."""

from collections.abc import Callable
from typing import cast

import torch
import torch._dynamo
import torch._inductor.config
from torch import Tensor, nn

Step = Callable[[Tensor], Tensor]


def split(module: nn.Module) -> tuple[nn.Module, Step | None]:
    """The part that has fixed shapes, and so can be compiled, and whatever follows it."""
    return (module.dense, module.finish) if hasattr(module, "finish") else (module, None)


def compile_frozen(
    module: nn.Module, example: Tensor, before_first_run: Callable[[], None] = lambda: None
) -> Step:
    """Compiles now, and runs once. Freezing folds batch norms and packs the weights."""
    # The tracer reads this setting and not the option, and would leave the weights as inputs.
    torch._inductor.config.freezing = True
    compiled = torch.compile(module, dynamic=False, fullgraph=True, options={"freezing": True})

    def on_compile_end(*_details: object) -> None:
        before_first_run()

    torch._dynamo.callback_handler.register_end_callback(on_compile_end)
    try:
        compiled(example)
    finally:
        torch._dynamo.callback_handler.remove_end_callback(on_compile_end)
    return cast(Step, compiled)
