"""`hydro init` and `hydro add`: from options to a checked section of hydro.toml."""
