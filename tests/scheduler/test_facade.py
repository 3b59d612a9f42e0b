import ast
import inspect

from whenabouts.scheduler import facade


def test_the_names_that_mypy_sees_are_the_ones_that_load():
    nodes = ast.walk(ast.parse(inspect.getsource(facade)))
    declared = {node.name for node in nodes if isinstance(node, ast.alias) and node.asname}
    assert declared == {name for names in facade._EXPORTS.values() for name in names}
    assert [name for name in declared if not hasattr(facade, name)] == []
