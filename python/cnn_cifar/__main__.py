"""The cnn_cifar command: fetches a model that is named, and hands over to the native program."""

import signal
import sys
from contextlib import redirect_stdout
from pathlib import Path

from cnn_cifar import _core, _pretrained, _system

BAD_INPUT = 2


def tell(message: object) -> None:
    print(f"cnn_cifar: {message}", file=sys.stderr, flush=True)


def with_model_file(arguments: list[str]) -> list[str]:
    """`--model hf:NAME` and `--model=hf:NAME` get the path of the model's ONNX file."""
    if {"-h", "--help"} & set(arguments):
        return arguments
    changed = list(arguments)
    for index, argument in enumerate(arguments):
        option = "--model=" if argument.startswith("--model=") else ""
        name = argument.removeprefix(option)
        if name.startswith(_pretrained.PREFIX) and (option or "--model" in arguments[:index][-1:]):
            with redirect_stdout(sys.stderr):  # The exporters print, and --json must stay JSON.
                changed[index] = option + str(_pretrained.find_model(name, tell))
    return changed


def main() -> None:
    program = Path(_core.__file__).parent / "bin" / "cnn_cifar"
    # As an exception, a kill too leaves no half of a model in the cache.
    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        arguments = with_model_file(sys.argv[1:])
    except _core.InputError as error:
        tell(error)
        sys.exit(BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    _system.become(program, arguments)


if __name__ == "__main__":
    main()
