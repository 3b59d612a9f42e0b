"""One function for each kind of value, from what a user gives to its stored form."""
