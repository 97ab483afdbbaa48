"""The typed config: loading, validation and the generated reference."""
