"""The JSON API: thin routes over the functions that pages call, and the tokens that open them."""
