"""No kernel takes a name that OpenCL C keeps for itself. Some drivers let that pass, others not."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
KERNELS = sorted(
    [*ROOT.glob("cl/**/*.cl"), *ROOT.glob("cl/**/*.h"), *ROOT.glob("examples/**/*.cl")]
)

# Sections 6.1.4 and 6.1.9 of OpenCL 1.2, and the keywords that 2.0 added.
RESERVED = re.compile(
    r"(quad|bool)(2|3|4|8|16)|quad|ulonglong\d*|(float|double)\d+x\d+"
    r"|complex|imaginary|generic|pipe|uniform"
)
# Section 6.12, but for those with a prefix such as get_, native_ or convert_.
BUILT_IN = re.compile(
    r"a?(sin|cos|tan)(h|pi)?|atan2(pi)?|sincos|exp(2|10|m1)?|log(2|10|1p|b)?|[lt]gamma|erfc?"
    r"|cbrt|r?sqrt|rootn|pow[nr]?|hypot|ceil|floor|rint|round|trunc|fract|modf|frexp|ldexp|ilogb"
    r"|copysign|f?abs|abs_diff|fdim|fma|f?max|f?min|maxmag|minmag|fmod|remainder|remquo|nan"
    r"|nextafter|(add|sub|mad)_sat|r?hadd|clz|ctz|mad|(mad|mul)(24|_hi)|rotate|upsample|popcount"
    r"|clamp|degrees|radians|mix|step|smoothstep|sign|signbit|cross|dot"
    r"|(fast_)?(distance|length|normalize)|is(not)?equal|is(greater|less)(equal)?|islessgreater"
    r"|isfinite|isinf|isnan|isnormal|is(un)?ordered|any|all|select|bitselect|shuffle2?"
    r"|barrier|(read_|write_)?mem_fence|prefetch|printf|vec_step"
)


def misused_names(source: str) -> set[str]:
    code = re.sub(r'//.*|"(?:\\.|[^"\\])*"', "", source)
    defined = re.findall(r"(?:INLINE \w+\*?|#define|void) (\w+)", code)
    # A macro may stand for a built-in.
    not_called = re.findall(r"\b(\w+)\b(?!\()", re.sub(r"(?m)^(#define \w+) \w+$", r"\1", code))
    taken = {name for name in defined + not_called if BUILT_IN.fullmatch(name)}
    return taken | {name for name in re.findall(r"\w+", code) if RESERVED.fullmatch(name)}


def test_no_kernel_takes_a_name_of_the_language() -> None:
    assert KERNELS
    found = {path.name: misused_names(path.read_text()) for path in KERNELS}
    assert not {name: names for name, names in found.items() if names}


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("for (int quad = 0; quad < step; ++quad) continue;", {"quad", "step"}),
        ("INLINE void mix(int a) {}", {"mix"}),
        ("x = mix(a, b, c);  // A quad.", set()),
    ],
)
def test_such_names_are_found(source: str, names: set[str]) -> None:
    assert misused_names(source) == names
