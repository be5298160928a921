"""The values that an argument may take, as `Input`, comments and pyproject.toml state them."""

import math
import re
from dataclasses import dataclass, replace

from hloeval.common.dtypes import DType, integer_limits, kind_of
from hloeval.common.errors import UserError
from hloeval.programs.subject import Domain, Subject

_NUMBER = r"[-+]?(?:inf|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"
_RULE = re.compile(
    rf"(?P<positive>positive)|below (?P<below>\d{{1,20}})"
    rf"|between (?P<low>{_NUMBER})(?: and |, ?| )(?P<high>{_NUMBER})"
)


@dataclass(frozen=True)
class DomainRule:
    """A domain for an argument whose type is not known yet."""

    argument: str
    """Its position, its name without the %, or * for each argument that can have the domain."""
    origin: str
    """Where the rule stands, for messages."""
    positive: bool = False
    below: int | None = None
    between: tuple[float, float] | None = None

    @property
    def words(self) -> str:
        if self.between:
            return f"between {self.between[0]} and {self.between[1]}"
        return "positive" if self.positive else f"below {self.below}"


def parse_rule(argument: str, words: str, origin: str) -> DomainRule:
    if not (found := _RULE.fullmatch(" ".join(words.lower().split()))):
        raise UserError(
            f"{words!r} is no domain. Write `positive`, `below 10` or `between 0.5 and 1.5`."
        )
    between = (_number(found["low"]), _number(found["high"])) if found["low"] else None
    if between and between[0] > between[1]:
        raise UserError(f"no value lies {words}. Give the lower bound first.")
    below = int(found["below"]) if found["below"] else None
    return DomainRule(argument.removeprefix("%"), origin, bool(found["positive"]), below, between)


def _number(text: str) -> float:
    """An integer stays one: a float does not hold every 64-bit integer."""
    return int(text) if re.fullmatch(r"[-+]?\d{1,20}", text) else float(text)


def with_domains(subject: Subject, rules: tuple[DomainRule, ...], names: list[str]) -> Subject:
    """`names` are those of the arguments. Of two rules for one argument, the later holds."""
    arguments, notices = list(subject.arguments), list(subject.notices)
    positions = {name: k for k, name in enumerate(names[: len(arguments)])}
    positions |= {str(k): k for k in range(len(arguments))}
    for rule in rules:
        if rule.argument == "*":
            chosen = [k for k, each in enumerate(arguments) if _fits(each.type.dtype, rule.below)]
        elif rule.argument in positions:
            chosen = [positions[rule.argument]]
        else:  # the rule may be meant for another function of the file
            chosen = []
            notices.append(f"{rule.origin}: there is no argument {rule.argument} for that domain")
        for k in chosen:
            try:
                domain = domain_of(arguments[k].type.dtype, rule.positive, rule.below, rule.between)
            except UserError as error:
                raise UserError(f"{rule.origin}: argument {k}: {error}") from None
            arguments[k] = replace(arguments[k], domain=domain)
    return replace(subject, arguments=tuple(arguments), notices=tuple(notices))


def _fits(dtype: DType, below: int | None) -> bool:
    kind = kind_of(dtype)
    return kind not in ("bool", "complex") and (below is None or kind != "float")


def domain_of(
    dtype: DType, positive: bool, below: int | None, between: tuple[float, float] | None
) -> Domain | None:
    given = positive + (below is not None) + (between is not None)
    if not given:
        return None
    if given > 1 or not _fits(dtype, below):
        raise UserError(
            f"an input of {dtype} cannot have that domain. "
            "Give one of `positive` and `between` for real numbers, or `below` for integers."
        )
    is_float = kind_of(dtype) == "float"
    if positive:
        return Domain(0, positive=True) if is_float else Domain(1)
    low, high = between if between is not None else (0, (below or 0) - 1)
    if not is_float and -math.inf < high and low < math.inf:
        least, most = integer_limits(dtype)
        low, high = math.ceil(max(low, least)), math.floor(min(high, most))
    if not low <= high or high == -math.inf or low == math.inf:
        raise UserError(f"no value of {dtype} lies in the input's domain. Widen it.")
    return Domain(None if low == -math.inf else low, None if high == math.inf else high)
