import pytest

from drci.bench.edits import Edit, compare_sources

SOURCE = '''\
"""Gears."""
from math import pi
__all__ = ["Gear"]
TEETH = 12

class Gear:
    size = 1

    @staticmethod
    def turn():
        return pi

def oil():
    """Oils."""
    return TEETH
'''


def edit(old, new):
    assert old in SOURCE
    return compare_sources(SOURCE.encode(), SOURCE.replace(old, new).encode())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Gears.", "Cogs."),
        ('"""Oils."""', "# oils\n"),
        ("\n", "\r\n"),
        ('"""Gears', '\ufeff"""Gears'),
        ("import pi", "import e, pi\nimport os"),
        ('["Gear"]', '["Gear", "oil"]'),
        ("TEETH = 12", "TEETH = 12\nSPARE = 1"),
    ],
)
def test_prose_layout_and_unused_new_names_are_no_edit(old, new):
    assert edit(old, new) == Edit()


@pytest.mark.parametrize(
    ("old", "new", "on_base", "on_head"),
    [
        ("return pi", "return 2 * pi", ["Gear.turn"], ["Gear.turn"]),
        ("@staticmethod", "@classmethod", ["Gear.turn"], ["Gear.turn"]),
        ("def oil", "def grease", ["oil"], ["grease"]),
        ("def oil", "class Cog(Gear):\n    size = 2\n    def turn(): ...\ndef oil", [], ["Cog.turn"]),
    ],
)
def test_edited_functions_are_named_on_each_side(old, new, on_base, on_head):
    result = edit(old, new)
    assert [[function.name for function in side] for side in result.functions] == [on_base, on_head]
    assert not result.beyond_functions


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("12", "13"),
        ("size = 1", "size = 1\n    __hash__ = None"),
        ("from math", "from numpy"),
        ("class Gear:", "class Gear(dict):"),
        ("TEETH = 12", "TEETH = 12\nprint()"),
        ("return TEETH", "return TEETH\noil = print"),
        ("return pi", "return ("),
    ],
)
def test_anything_else_goes_beyond_functions(old, new):
    assert edit(old, new).beyond_functions
