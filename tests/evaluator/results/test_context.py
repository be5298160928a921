from hloeval.evaluator.results.context import cpu_name_in


def arm(*parts):
    core = "model name\t: ARMv8 Processor\nCPU implementer\t: 0x41\nCPU part\t: {}\n\n"
    return cpu_name_in("".join(map(core.format, parts)))


def test_processors_are_told_apart():
    assert len({arm("0xd0c"), arm("0xd40"), arm("0xd0c", "0xd40")}) == 3
    assert arm("0xd0c") == arm("0xd0c", "0xd0c") == "Arm implementer 0x41 part 0xd0c"
    assert cpu_name_in("model\t: 1\nmodel name\t: AMD EPYC 7B13\n") == "AMD EPYC 7B13"
