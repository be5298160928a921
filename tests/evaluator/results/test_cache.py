import os

import numpy as np

from hloeval.evaluator.results import cache
from hloeval.evaluator.results.cache import Cache, key_of
from hloeval.evaluator.results.context import cache_folder
from hloeval.programs.subject import Domain


def test_keys_tell_apart_what_prints_alike(tmp_path):
    zeros, file = np.zeros(5000, "f"), tmp_path / "inputs"
    other = zeros.copy()
    other[2500] = -0.0
    values = [
        *(zeros, other, zeros.view("i"), zeros.reshape(2, -1)),
        *(1, 1.0, True, "1", None, "None", ["a", "b"], ["ab"], [["a"], "b"], [["a", "b"]]),
        *(Domain(0, None), Domain(None, 0), {"a": 1}, {"a": 2}, file),
    ]
    keys = list(map(key_of, values))
    file.write_text("new")
    assert len({*keys, key_of(file)}) == len(values) + 1
    assert key_of({8, 0}, {"a": 1, "b": 2}) == key_of({0, 8}, {"b": 2, "a": 1})


def test_keys_change_with_the_installation(monkeypatch):
    monkeypatch.setattr(cache, "_installation", cache._installation.__wrapped__)
    keys = {key_of()}
    for name in ("versions", "hardware", "_instruction_sets", "_own_code"):
        monkeypatch.setattr(cache, name, lambda: {"another": "one"})
        keys.add(key_of())
    assert len(keys) == 5


def test_an_entry_is_served_only_whole_and_under_its_own_key(tmp_path, monkeypatch):
    monkeypatch.setenv("HLOEVAL_CACHE", str(tmp_path))
    numbers, path = Cache("numbers", list[int]), tmp_path / "numbers" / "a"
    numbers.save("a", [123])
    assert numbers.load("a") == [123]
    assert Cache("numbers", str).load("a") is None
    path.with_name("b").write_bytes(path.read_bytes())
    path.write_bytes(path.read_bytes().replace(b"[123]", b"[124]"))
    assert [numbers.load(key) for key in "abc"] == [None] * 3


def test_the_oldest_entries_make_room(tmp_path, monkeypatch):
    monkeypatch.setenv("HLOEVAL_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_MOST_BYTES", 200)
    words = Cache("words", str)
    for age, key in enumerate("abc"):
        words.save(key, "word")
        os.utime(tmp_path / "words" / key, (age, age))
    assert [words.load(key) for key in "abc"] == [None, "word", "word"]


def test_the_folder_is_the_users_unless_one_is_named(tmp_path, monkeypatch):
    monkeypatch.delenv("HLOEVAL_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache_folder() == tmp_path / "hloeval"
