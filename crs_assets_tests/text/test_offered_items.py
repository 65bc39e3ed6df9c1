"""What a reply offers, which the chat and every other user of the reader take alike."""

import pytest

from crs_assets_tests.support.wishes import reader_of_rows

KITCHEN = reader_of_rows(
    ("category",), ("Stand Mixer", "Appliances"), ("Whirl Pro", "Stand Mixer"), ("Oak Pan", "Pans")
)


@pytest.mark.parametrize(
    ("reply", "offered"),
    [
        ({"content": 'Try "Oak Pan" or "Whirl Pro".'}, ("3", "2")),
        ({"content": 'These fit "Stand Mixer": try "Whirl Pro".'}, ("2",)),
        ({"content": 'Not "Oak Pan".', "items": [2, "2", "nothing", "1"]}, ("2", "1")),
        ({"content": 'Do you like "Oak Pan"?', "items": []}, ()),
    ],
)
def test_a_reply_offers_its_items_or_else_the_titles_that_are_no_value(reply, offered):
    assert KITCHEN.after([{"role": "assistant", **reply}]).offered == offered
