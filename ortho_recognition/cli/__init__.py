"""The `ortho` command. Modules import their heavy dependencies on use, so that it starts quickly."""
