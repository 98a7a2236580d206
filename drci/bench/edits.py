"""Compares two versions of a Python file, to find the functions that differ. Pure."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Function:
    """Locates a function or a method in one version of a file. Functions nested in it count as part of it."""

    name: str  # dotted, if it lies in a class
    lines: range


@dataclass(frozen=True, slots=True)
class Edit:
    """Says how a Python file differs between the sides. Comments, docstrings and layout make no difference."""

    functions: tuple[tuple[Function, ...], ...] = (
        (),
        (),
    )  # the edited, added or removed ones, on the base and the head
    beyond_functions: bool = False  # something else differs, such as a constant, which any code might use


@dataclass
class _Outline:
    places: list[Function] = field(default_factory=list)
    code: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # each function's, by its name
    statements: list[tuple[set[str], str]] = field(default_factory=list)  # the names that each defines, and its code

    @property
    def names(self) -> set[str]:
        defined = {name for names, _ in self.statements for name in names}
        return defined | {name.partition(".")[0] for name in self.code}

    def shared_statements(self, other: "_Outline") -> list[str]:
        """Leaves out the definitions of names that `other` lacks, since only edited code can be using those."""
        known = other.names
        return [code for names, code in self.statements if not names or names & known]


def compare_sources(base: bytes, head: bytes) -> Edit:
    """A file that one side lacks is given as empty."""
    try:
        old, new = outlines = _outline(base), _outline(head)
    except (SyntaxError, ValueError, RecursionError):
        return Edit(beyond_functions=True)
    edited = {name for name in (*old.code, *new.code) if old.code.get(name) != new.code.get(name)}
    functions = tuple(tuple(place for place in outline.places if place.name in edited) for outline in outlines)
    return Edit(functions, old.shared_statements(new) != new.shared_statements(old))


def _outline(source: bytes) -> _Outline:
    with warnings.catch_warnings(action="ignore"):
        module = ast.parse(source)
    for node in ast.walk(module):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _does_nothing(statement)]
    outline = _Outline()
    _take_out_functions(module, "", outline)
    for statement in module.body:
        outline.statements += ((names, code) for names, code in _definitions(statement) if names != {"__all__"})
    return outline


def _does_nothing(statement: ast.AST) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or isinstance(statement, ast.Pass)


def _take_out_functions(parent: ast.AST, prefix: str, outline: _Outline) -> None:
    for children in (value for _, value in ast.iter_fields(parent) if isinstance(value, list)):
        for node in list(children):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                first = min(part.lineno for part in (node, *node.decorator_list))
                outline.places.append(Function(prefix + node.name, range(first, (node.end_lineno or first) + 1)))
                outline.code[prefix + node.name].append(ast.dump(node))
                children.remove(node)
            elif isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case):
                _take_out_functions(
                    node, f"{prefix}{node.name}." if isinstance(node, ast.ClassDef) else prefix, outline
                )


def _definitions(statement: ast.stmt) -> Iterator[tuple[set[str], str]]:
    """Yields the names that a statement defines, with its code. It has none if it may do more than define them."""
    match statement:
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            origin = getattr(statement, "level", 0), getattr(statement, "module", "")
            for alias in aliases:
                yield {alias.asname or alias.name} - {"*"}, f"{origin} {ast.dump(alias)}"
        case ast.ClassDef(name=name) | ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
            yield {name}, ast.dump(statement)
        case _:
            yield set(), ast.dump(statement)
