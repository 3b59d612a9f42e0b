"""The threads, signals and reloading that drive an engine in real time."""
