"""Which programs a module file holds."""

from hloeval.programs.ref import LoadOptions, ProgramRef


def module_refs(file: ProgramRef, options: LoadOptions) -> list[ProgramRef]:
    return [file]
