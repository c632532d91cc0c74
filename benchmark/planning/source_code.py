"""Reads the code that a class or function can reach, so that an edit to it is noticed and nothing else is.

It follows the names that each function uses to the functions, classes and constants behind them, and stops at
libraries. Comments, docstrings, annotations and layout are left out.
"""

import ast
import functools
import importlib.util
import inspect
import linecache
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from importlib import metadata
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from seabench.storage.run import digest

_Function = ast.FunctionDef | ast.Lambda
_CONSTANTS = (type(None), bool, int, float, complex, str, bytes, range, slice)
_IDLE_FIELDS = {"annotation", "returns", "type_comment", "type_params", "kind", "ctx", "is_lazy"}
_IDLE_MEMBERS = {"paper", "passes", "aliases", "model_config", "_abc_impl"}
"""Class attributes that change no result."""


def _outline(node: Any) -> Any:
    """A syntax tree as nested lists. Unlike `ast.dump`, this is the same under every version of Python."""
    if isinstance(node, list):
        return [_outline(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = [(name, value) for name, value in ast.iter_fields(node) if name not in _IDLE_FIELDS]
    return [type(node).__name__, *([name, _outline(value)] for name, value in fields if value not in (None, []))]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _working_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """As `ast.walk`, but without annotations and docstrings."""
    yield node
    for name, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and name not in _IDLE_FIELDS and not _is_docstring(child):
                yield from _working_nodes(child)


@functools.cache
def _analysed(definition: _Function) -> tuple[str, list[ast.AST]]:
    """A digest of the function's text, and the nodes in it that can lead elsewhere."""
    leading = ast.Name | ast.Attribute | ast.Constant | ast.Import | ast.ImportFrom
    return digest(_outline(definition)), [node for node in _working_nodes(definition) if isinstance(node, leading)]


@functools.lru_cache(maxsize=256)
def _functions_by_line(source: str) -> dict[int, list[_Function]]:
    found: dict[int, list[_Function]] = {}
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, _Function):
                first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
                found.setdefault(first, []).append(node)
    return found


@functools.cache
def _definitions(function: FunctionType) -> list[_Function]:
    """Cached, as the file may be edited later while this process still runs the old code."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    return _functions_by_line("".join(linecache.getlines(code.co_filename))).get(code.co_firstlineno, [])


def _is_library(module: str) -> bool:
    package = module.partition(".")[0]
    if package == "seabench":
        return module.startswith("seabench.backbones.runtime")  # it changes no result beyond rounding
    return package in sys.stdlib_module_names or _is_installed(getattr(sys.modules.get(package), "__file__", None))


@functools.cache
def _is_installed(file: str | None) -> bool:
    """Whether an installer put this module or package here. `pip install --target` may do that in any folder."""
    if not file:
        return False
    path = Path(file)
    if {"site-packages", "dist-packages"} & set(path.parts):
        return True
    folder = path.parents[1] if path.stem == "__init__" else path.parent
    distributions = metadata.distributions(path=[str(folder)])
    listed = path.relative_to(folder).as_posix()
    return any(f"\n{listed}," in f"\n{each.read_text('RECORD')}" for each in distributions)


class SourceCode:
    """All that `roots` can reach."""

    def __init__(self, *roots: Any) -> None:
        self.words: set[str] = set()
        """The strings and attribute names in it."""
        self._parts: list[Any] = []
        self._seen: dict[int, Any] = {}
        # A plug-in that is installed as a package is no library.
        self._packages = {root.__module__.partition(".")[0] for root in roots} - {"seabench"}
        self._read(roots)
        self.digest = digest(self._parts)[:16]

    def _follows(self, module: str | None) -> bool:
        return module is not None and (module.partition(".")[0] in self._packages or not _is_library(module))

    def _read(self, value: Any) -> None:
        if isinstance(value, _CONSTANTS):
            self._parts.append(repr(value))
            self.words.add(str(value))
        elif isinstance(value, tuple | list | set | frozenset):
            self._parts.append(len(value))
            for item in value if isinstance(value, tuple | list) else sorted(value, key=repr):
                self._read(item)
        elif id(value) not in self._seen:
            self._seen[id(value)] = value  # kept alive, so that no other object takes its id
            self._read_object(value)

    def _read_object(self, value: Any) -> None:
        if isinstance(value, Mapping):
            self._read(list(value.items()))
        elif isinstance(value, type):
            self._read_class(value)
        elif isinstance(value, ModuleType):
            self._parts.append(value.__name__ if not self._follows(value.__name__) else "")
        elif hasattr(value, "__wrapped__"):
            self._read(inspect.unwrap(value))
        elif isinstance(value, FunctionType) and self._follows(value.__module__):
            self._read_function(value)
        elif isinstance(value, property):
            self._read(value.fget)
        elif isinstance(value, functools.partial):
            self._read((value.func, value.args, value.keywords))
        elif hasattr(value, "tolist"):  # an array or a tensor
            self._read(value.tolist())
        elif self._follows(type(value).__module__):
            self._read((type(value), getattr(value, "__dict__", {})))
        else:
            self._parts.append(getattr(value, "__name__", ""))

    def _read_class(self, kind: type) -> None:
        if not self._follows(kind.__module__):
            self._parts.append(kind.__name__)
            return
        self._read([base for base in kind.__bases__ if base.__module__ != "typing"])
        generated = is_dataclass(kind) or issubclass(kind, tuple)
        for name, member in sorted(vars(kind).items()):
            if generated and name.startswith("_"):
                wanted = name in ("__post_init__", "__call__", "_field_defaults")
            elif name.startswith("__"):
                wanted = isinstance(member, FunctionType) and not name.startswith("__annotate")
            else:
                wanted = name not in _IDLE_MEMBERS
            if wanted:
                self._read((name, member))

    def _read_function(self, function: FunctionType) -> None:
        closure = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
        scope = function.__globals__ | {name: cell.cell_contents for name, cell in closure.items()}
        self._read((function.__defaults__, function.__kwdefaults__))
        if not (definitions := _definitions(function)):
            self._read_bytecode(function.__code__, scope)
        for definition in definitions:
            outline, nodes = _analysed(definition)
            self._parts.append(outline)
            for node in nodes:
                self._read_node(node, scope)

    def _read_node(self, node: ast.AST, scope: dict[str, Any]) -> None:
        if isinstance(node, ast.Constant):
            self.words.add(str(node.value))
        elif isinstance(node, ast.Name | ast.Attribute):
            self.words.add(node.attr if isinstance(node, ast.Attribute) else "")
            self._read(self._resolved(node, scope))
        elif isinstance(node, ast.Import):
            for alias in node.names:
                scope[alias.asname or alias.name] = self._imported(alias.name)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            module = self._imported(node.module)
            scope |= {alias.asname or alias.name: getattr(module, alias.name, None) for alias in node.names}

    def _resolved(self, node: ast.AST, scope: dict[str, Any]) -> Any:
        """What `name` or `module.name` stands for, or None if it is no global."""
        if isinstance(node, ast.Name):
            return scope.get(node.id)
        if isinstance(node, ast.Attribute):
            owner = self._resolved(node.value, scope)
            if isinstance(owner, ModuleType) and self._follows(owner.__name__):
                return getattr(owner, node.attr, None)
        return None

    def _imported(self, module: str) -> ModuleType | None:
        """A module that a function imports for itself. A library is left unimported, as that can take seconds."""
        package = module.partition(".")[0]
        with suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(package)
            installed = package in sys.stdlib_module_names or (spec and _is_installed(spec.origin))
            if package in self._packages or (package != "seabench" and not installed):
                return importlib.import_module(module)
        return None

    def _read_bytecode(self, code: CodeType, scope: dict[str, Any]) -> None:
        """For code that has no file, as in `python -c`."""
        self._read((code.co_code, code.co_names, [scope.get(name) for name in (*code.co_names, *code.co_freevars)]))
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self._read_bytecode(constant, scope)
            else:
                self._read(constant)
