import pytest

from twinsift.errors import InputError
from twinsift.io import load
from twinsift.settings import Settings


@pytest.fixture
def read():
    def read(data, reference=False, **given):
        settings = Settings().update(given)
        items = load(data, settings, reference=reference).items(settings)
        return {name: column.to_list() for name, column in items.columns().items()}

    return read


@pytest.fixture
def refusal(read):
    def refusal(data, **given):
        with pytest.raises(InputError) as caught:
            read(data, **given)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal
