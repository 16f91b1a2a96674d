"""How far an address is from the schools and playgrounds around it."""
