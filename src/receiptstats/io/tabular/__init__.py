"""Tables as programs and people save them."""
