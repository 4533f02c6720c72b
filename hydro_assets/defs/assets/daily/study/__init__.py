"""The basin classification study. Its assets exist while hydro.toml has a [study] section."""
