"""Pipelines, and their syntax: `a,b{key=value,other=value},builtin.module(cse)`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeAlias

from hloeval.common.errors import UserError, unknown_name
from hloeval.common.sizes import parse_size
from hloeval.passes import expand, registry
from hloeval.passes.core.driver import Setup
from hloeval.passes.core.patterns import Pass, Pattern
from hloeval.passes.native import end_of_native, native_passes
from hloeval.passes.registry import canonical
from hloeval.passes.settings import Settings

Options: TypeAlias = Mapping[str, Mapping[str, object]]
PipelineLike: TypeAlias = "str | Pattern | Pass | Pipeline | Sequence[PipelineLike]"

_STAGE = re.compile(r"\s*([\w-]+)\s*(?:\{([^{}]*)\}\s*)?(,|\Z)")
_SEPARATOR = re.compile(r"\s*(,|\Z)")


@dataclass(frozen=True)
class Stage:
    """A pass or a named pipeline, with the options written beside it; or an MLIR pipeline."""

    name: str
    options: tuple[tuple[str, object], ...] = ()
    given: Pass | None = None
    """A pass that was given as an object. It runs as itself, whatever now has its name."""

    @property
    def is_native(self) -> bool:
        return self.name.endswith(")")

    @property
    def passes(self) -> list[Pass]:
        if self.given is not None:
            return [self.given]
        if self.is_native:
            return list(native_passes(self.name))
        return [registry.find_pass(n) for n in registry.pipelines().get(self.name, [self.name])]

    def __str__(self) -> str:
        written = ",".join(f"{key}={_show(value)}" for key, value in self.options)
        return f"{self.name}{{{written}}}" if written else self.name


@dataclass(frozen=True)
class Pipeline:
    stages: tuple[Stage, ...]
    options: tuple[tuple[str, tuple[tuple[str, object], ...]], ...] = ()
    """From the configuration, by pass."""

    @property
    def pass_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(own.name for stage in self.stages for own in stage.passes))

    @property
    def patterns(self) -> tuple[Pattern, ...]:
        passes = (own for stage in self.stages for own in stage.passes)
        return tuple(dict.fromkeys(found for own in passes for found in own.patterns))

    @property
    def module_passes(self) -> tuple[Pass, ...]:
        passes = (own for stage in self.stages for own in stage.passes)
        return tuple(dict.fromkeys(own for own in passes if own.edit is not None))

    @property
    def pattern_names(self) -> tuple[str, ...]:
        """What can fire. A module pass counts as one pattern."""
        names = [found.name for found in self.patterns]
        return tuple(dict.fromkeys([*names, *(own.name for own in self.module_passes)]))

    def one_by_one(self) -> tuple[Stage, ...]:
        """The stages, but a stage for each pass of an MLIR pipeline."""
        split = (
            [Stage(own.summary) for own in stage.passes] if stage.is_native else [stage]
            for stage in self.stages
        )
        return tuple(stage for stages in split for stage in stages)

    def setup_of(self, own: Pass, stage: Stage, settings: Settings) -> Setup:
        """--force reaches a lowering pass only by its own name, since it undoes the others."""
        options = self.options_of(own, stage, settings)
        if settings.force and own.is_lowering and len(stage.passes) > 1:
            settings = replace(settings, force=False, disabled=settings.disabled | expand.INVERSES)
        return Setup(options, settings)

    def options_of(self, own: Pass, stage: Stage, settings: Settings) -> Any:
        """The settings' options, under the configuration's, under those of the stage."""
        values: dict[str, object] = {}
        if own in registry.passes():  # options go by name, and so not to a namesake
            values |= _checked(settings.options).get(own.name, {})
            values |= dict(dict(self.options).get(own.name, ()))
        if own in stage.passes:
            values |= {key: value for key, value in stage.options if key in _defaults([own])}
        return own.options(**values)

    def __str__(self) -> str:
        return ",".join(map(str, self.stages))


def as_pipeline(pipeline: PipelineLike) -> Pipeline:
    """A spec, a pattern, a pass, or a list of those, which run one after the other."""
    if isinstance(pipeline, Pipeline):
        return pipeline
    if isinstance(pipeline, str):
        return parse_pipeline(pipeline)
    if isinstance(pipeline, Pattern | Pass):
        given = pipeline.as_pass() if isinstance(pipeline, Pattern) else pipeline
        return Pipeline((Stage(given.name, given=given),))
    if isinstance(pipeline, list | tuple) and pipeline:
        return Pipeline(tuple(stage for part in pipeline for stage in as_pipeline(part).stages))
    hint = (
        " A function needs the decorator @pattern, @rule or @module_pass."
        if callable(pipeline)
        else ""
    )
    raise UserError(
        f"a pipeline is a string, a pattern, a pass, or a list of those, not {pipeline!r}.{hint}"
    )


def parse_pipeline(spec: str, options: Options | None = None) -> Pipeline:
    stages: list[Stage] = []
    position = 0
    while True:
        end = end_of_native(spec, position)
        found = _STAGE.match(spec, position) if end is None else _SEPARATOR.match(spec, end)
        if found is None:
            raise UserError(
                f"the pipeline {spec!r} cannot be read at character {(end or position) + 1}. "
                "Write it as a,b{key=value}."
            )
        if end is None:
            stages.append(_stage(found[1], found[2] or ""))
        else:
            stages.append(Stage(" ".join(spec[position:end].split())))
            native_passes(stages[-1].name)  # a misspelt pass is refused now
        position = found.end()
        if not found[0].endswith(","):
            configured = _checked(options or {}).items()
            return Pipeline(tuple(stages), tuple((k, tuple(v.items())) for k, v in configured))


def check_settings(settings: Settings, pipeline: Pipeline | None = None) -> None:
    """Raise UserError for a pass, pattern or option that does not exist."""
    patterns = {found.name for own in registry.passes() for found in own.patterns}
    patterns.update(own.name for own in registry.passes() if own.edit is not None)
    patterns.update(map(canonical, pipeline.pattern_names if pipeline else ()))
    for name in sorted(settings.disabled):
        if canonical(name) not in patterns:
            raise unknown_name("pattern", name, patterns)
    printable = {"all", *map(canonical, pipeline.pass_names if pipeline else ())}
    for name in sorted(settings.print_ir_after):
        if canonical(name) not in printable:
            registry.find_pass(name)
    _checked(settings.options)


def _stage(name: str, written: str) -> Stage:
    is_pipeline = canonical(name) in registry.pipelines()
    stage = Stage(canonical(name) if is_pipeline else registry.find_pass(name).name)
    given: dict[str, object] = {}
    for item in re.sub(r"\s*=\s*", "=", written).replace(",", " ").split():
        key, equals, value = item.partition("=")
        given[key] = value if equals else True
    return Stage(stage.name, tuple(sorted(_typed(stage.name, stage.passes, given).items())))


def _checked(options: Options) -> dict[str, dict[str, object]]:
    found = ((registry.find_pass(name), given) for name, given in options.items())
    return {own.name: _typed(own.name, [own], given) for own, given in found}


def _defaults(passes: list[Pass]) -> dict[str, object]:
    return {field.name: field.default for own in passes for field in fields(own.options)}


def _typed(owner: str, passes: list[Pass], given: Mapping[str, object]) -> dict[str, object]:
    defaults, typed = _defaults(passes), {}
    for key, value in given.items():
        if canonical(key) not in defaults:
            raise unknown_name(f"option of {owner}", key, defaults)
        default = defaults[canonical(key)]
        try:
            typed[canonical(key)] = _convert(value, type(default))
        except ValueError:
            raise UserError(
                f"the option {key} of {owner} cannot be {value!r}. "
                f"It takes a value such as {_show(default)}."
            ) from None
    for own in passes:
        try:
            own.options(**{key: typed[key] for key in _defaults([own]) if key in typed})
        except ValueError as error:
            raise UserError(f"pass {own.name}: {error}") from None
    return typed


def _convert(value: object, kind: type) -> object:
    if type(value) is kind:
        return value
    text = _show(value)
    if kind is bool and text.lower() in ("true", "false", "1", "0"):
        return text.lower() in ("true", "1")
    if kind is int and (count := parse_size(text)) == int(count):
        return int(count)
    if kind is float:
        return float(text)
    raise ValueError(text)


def _show(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
