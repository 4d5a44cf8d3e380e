import re

from tests.conftest import ROOT


def test_the_examples_of_the_evaluation_page_run():
    page = (ROOT / "docs/evaluation.md").read_text(encoding="utf-8")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["scores"].sizes["endmember"] == 5
    assert set(names["comparison"].summary["method"]) == {"vca", "smooth"}
