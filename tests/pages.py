"""Running the examples in the docs."""

import re
import sys
import types


def example(heading, page, **names):
    """Run the first block of code under a heading, and give what it defines."""
    code = re.search(rf"^## {heading}\n.*?```python\n(.*?)```", page, re.S | re.M)[1]
    module = sys.modules["example"] = types.ModuleType("example")
    vars(module).update(names)
    exec(code, vars(module))
    return module
