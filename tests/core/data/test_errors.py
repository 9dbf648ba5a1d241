import pytest

from rarscope.core import RarscopeError, analyze
from tests.core.builders import no_effect


def test_text_for_a_number_is_our_error():
    with pytest.raises(RarscopeError, match="cost is 'a'"):
        analyze(no_effect(), cost="a")
    with pytest.raises(RarscopeError, match="threshold is '1'"):
        analyze(no_effect()).select("delta", "1")
