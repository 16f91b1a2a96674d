"""Documents to hand over: the weekly pack, the dossier on an address, and its distance from schools."""
